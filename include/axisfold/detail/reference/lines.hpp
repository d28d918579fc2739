// The reference's walk: nested loops that copy out one line at a time.
// The reference shares the checks of misuse with the device calls, and no arithmetic or indexing.
#pragma once

#include <axisfold/detail/calls/validate.hpp>
#include <axisfold/detail/reference/numbers.hpp>
#include <deque>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// An element's offset in the input, and in a dense tensor of the same shape.
struct place {
  int64_t input = 0;
  int64_t dense = 0;
};

/// Visits all coordinates of the reduced axes, or of the kept ones, in row-major order.
template <class Visit>
// NOLINTNEXTLINE(misc-no-recursion): one level for each axis.
void for_each_place(const domain& input, bool reduced, place at, const Visit& visit, int axis = 0) {
  while (axis < input.rank && input.reduced[axis] != reduced) ++axis;
  if (axis == input.rank) return visit(at);
  int64_t dense_stride = 1;
  for (int later = axis + 1; later < input.rank; ++later) dense_stride *= input.extents[later];
  for (int64_t i = 0; i < input.extents[axis]; ++i) {
    for_each_place(input, reduced, {at.input + i * input.strides[axis], at.dense + i * dense_stride}, visit, axis + 1);
  }
}

template <class T>
struct line {
  int64_t number = 0;
  place start;
  std::deque<T> elements;  ///< Only those that count.
  double scale = 1;        ///< NaN if it is not valid.

  [[nodiscard]] int64_t count() const { return static_cast<int64_t>(elements.size()); }
  const T& operator[](int64_t index) const { return elements[static_cast<std::size_t>(index)]; }
};

template <class T, class Visit>
void for_each_line(const T* x, const request& call, const Visit& visit) {
  const settings& options = call.options;
  line<T> next;
  for_each_place(call.input, false, {}, [&](place start) {
    int64_t length = call.input.length();
    if (const auto& given = options.lengths) {
      length = given->element_bytes == 4 ? static_cast<const std::int32_t*>(given->per_line)[next.number]
                                         : static_cast<const int64_t*>(given->per_line)[next.number];
    }
    next.start = start;
    next.scale = options.line_scales ? options.line_scales->per_line[next.number] : options.scale;
    if (!(next.scale > 0 && next.scale < inf)) next.scale = nan;
    next.elements.clear();
    for_each_place(call.input, true, start, [&](place at) {
      if (next.count() < length) next.elements.push_back(x[at.input]);
    });
    visit(next);
    ++next.number;
  });
}

/// Calls `visit(index, output)` for each of a line's places in the dense `y`, even those that do not count.
template <class T, class Out, class Visit>
void for_each_output(const line<T>& values, const request& call, Out* y, const Visit& visit) {
  int64_t index = 0;
  for_each_place(call.input, true, values.start, [&](place at) { visit(index++, y[at.dense]); });
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
