// The reference's walk: nested loops that copy out one line at a time.
// The reference shares the checks of misuse with the device calls, and no arithmetic or indexing.
#pragma once

#include <axisfold/detail/contract/validate.hpp>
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

/// Where a line is. With segments, it is a part of an axis.
struct stretch {
  int64_t number = 0;  ///< It is -1 for elements outside all segments.
  place start;         ///< That of index 0.
  int64_t begin = 0;
  int64_t end = 0;
};

template <class T>
struct line : stretch {
  std::deque<T> elements;       ///< Only those that count,
  std::deque<int64_t> indices;  ///< and where they are.
  double scale = 1;             ///< NaN if it is not valid.

  [[nodiscard]] int64_t count() const { return static_cast<int64_t>(elements.size()); }
  const T& operator[](int64_t i) const { return elements[static_cast<std::size_t>(i)]; }
  /// -1 stays -1.
  [[nodiscard]] int64_t index_of(int64_t i) const { return i < 0 ? -1 : indices[static_cast<std::size_t>(i)]; }
};

inline int64_t integer_at(const void* array, int element_bytes, int64_t i) {
  return element_bytes == 4 ? static_cast<const std::int32_t*>(array)[i] : static_cast<const int64_t*>(array)[i];
}

inline int64_t length_of(const request& call, int64_t number) {
  const auto& given = call.options.lengths;
  return given ? integer_at(given->per_line, given->element_bytes, number) : call.input.length();
}

/// NaN if it is not valid.
inline double scale_of(const settings& options, int64_t number) {
  const double scale = options.line_scales ? options.line_scales->per_line[number] : options.scale;
  return scale > 0 && scale < inf ? scale : nan;
}

/// Calls `visit(stretch)` for each line, and with `Maps` also for what is outside all segments.
template <bool Maps, class Visit>
void for_each_stretch(const request& call, const Visit& visit) {
  const auto& given = call.options.segments;
  const int64_t length = call.input.length();
  const int64_t inner = call.input.dense().strides[call.input.first_reduced_axis()];
  int64_t whole = 0;
  for_each_place(call.input, false, {}, [&](place start) {
    const int64_t number = whole++;
    if (!given) return visit(stretch{number, start, 0, length});
    const auto offset_of = [&](int64_t i) {
      return clamp<int64_t>(integer_at(given->offsets, given->element_bytes, i), 0, length);
    };
    for (int64_t i = 0; i < given->count; ++i) {
      visit(
          stretch{(number / inner * given->count + i) * inner + number % inner, start, offset_of(i), offset_of(i + 1)});
    }
    if (!Maps) return;
    visit(stretch{-1, start, 0, offset_of(0)});
    visit(stretch{-1, start, offset_of(given->count), length});
  });
}

/// Calls `visit(place, index)` for each of a stretch's elements.
template <class Visit>
void for_each_place_in(const stretch& part, const request& call, const Visit& visit) {
  int64_t index = 0;
  if (!call.options.segments) {
    return for_each_place(call.input, true, part.start, [&](place at) { visit(at, index++); });
  }
  const int axis = call.input.first_reduced_axis();
  const int64_t dense_stride = call.input.dense().strides[axis];
  for (index = part.begin; index < part.end; ++index) {
    visit(place{part.start.input + index * call.input.strides[axis], part.start.dense + index * dense_stride}, index);
  }
}

/// With a bias, `x` has been scaled already. A mask is dense. A call that `Maps` also gets lines without elements, for
/// the outputs outside all segments.
template <bool Maps = false, class T, class Visit>
void for_each_line(const T* x, const request& call, const Visit& visit) {
  const settings& options = call.options;
  line<T> next;
  for_each_stretch<Maps>(call, [&](const stretch& part) {
    static_cast<stretch&>(next) = part;
    next.elements.clear();
    next.indices.clear();
    if (part.number < 0) return visit(next);

    const int64_t length = length_of(call, part.number);
    next.scale = scale_of(options, part.number);
    if (options.bias && !std::isnan(next.scale)) next.scale = 1;
    for_each_place_in(part, call, [&](place at, int64_t index) {
      if (index < length && (!options.mask || static_cast<const unsigned char*>(options.mask->data)[at.dense] != 0)) {
        next.elements.push_back(x[at.input]);
        next.indices.push_back(index);
      }
    });
    visit(next);
  });
}

/// Calls `visit(element, its offset in a dense tensor)` for each of a line's places. The element is null if it does not
/// count.
template <class T, class Visit>
void for_each_element(const line<T>& values, const request& call, const Visit& visit) {
  int64_t next = 0;
  for_each_place_in(values, call, [&](place at, int64_t index) {
    const bool counts = next < values.count() && values.index_of(next) == index;
    visit(counts ? &values[next++] : nullptr, at.dense);
  });
}

/// The same with `visit(element, output)`, in the dense `y`.
template <class T, class Out, class Visit>
void for_each_output(const line<T>& values, const request& call, Out* y, const Visit& visit) {
  for_each_element(values, call, [&](const T* element, int64_t dense) { visit(element, y[dense]); });
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
