// The reference's arithmetic: nested loops, one line at a time, written to be read.
// It shares the checks of misuse with the device calls, and no comparison or indexing.
#pragma once

#include <axisfold/detail/host/validate.hpp>
#include <axisfold/detail/reference/numbers.hpp>
#include <vector>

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
void for_each_place(const tensor& input, bool reduced, place at, const Visit& visit, int axis = 0) {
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
  std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> elements;  ///< Without the masked ones.
  double scale = 1;                                                                    ///< NaN if it is not valid.
};

template <class T, class Visit>
void for_each_line(const T* x, const tensor& input, const settings& options, const Visit& visit) {
  line<T> it;
  for_each_place(input, false, {}, [&](place start) {
    int64_t length = input.length();
    if (const auto& given = options.lengths) {
      length = given->element_bytes == 4 ? static_cast<const std::int32_t*>(given->per_line)[it.number]
                                         : static_cast<const int64_t*>(given->per_line)[it.number];
    }
    it.start = start;
    it.scale = options.line_scales ? options.line_scales->per_line[it.number] : options.scale;
    if (!(it.scale > 0 && it.scale < inf)) it.scale = nan;
    it.elements.clear();
    for_each_place(input, true, start, [&](place at) {
      if (static_cast<int64_t>(it.elements.size()) < length) it.elements.push_back(x[at.input]);
    });
    visit(it);
    ++it.number;
  });
}

template <class Number>
bool is_better(Number a, Number b, direction wanted) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  }
  return wanted == direction::greatest ? a > b : a < b;
}

/// -1 if there is no candidate.
template <class T>
int64_t find_winner(const line<T>& it, direction wanted, const settings& options) {
  int64_t winner = -1;
  decltype(number_of(it.elements[0])) best{};
  for (std::size_t i = 0; i < it.elements.size(); ++i) {
    const auto number = number_of(it.elements[i]);
    if (options.skip_nan && std::isnan(static_cast<double>(number))) continue;
    if (winner < 0 || (options.last_tie ? !is_better(best, number, wanted) : is_better(number, best, wanted))) {
      winner = static_cast<int64_t>(i);
      best = number;
    }
  }
  return winner;
}

template <class T, class Value, class Index>
void extremum(direction wanted, const T* x, [[maybe_unused]] Value* value, [[maybe_unused]] Index* index,
              const tensor& input, const settings& options) {
  for_each_line(x, input, options, [&](const line<T>& it) {
    const int64_t winner = find_winner(it, wanted, options);
    if constexpr (!std::is_same_v<Index, unwanted>) index[it.number] = static_cast<Index>(winner);
    if constexpr (!std::is_same_v<Value, unwanted>) {
      if (winner < 0) return store_number(value[it.number], is_floating<T> ? nan : 0);
      value[it.number] = static_cast<T>(it.elements[static_cast<std::size_t>(winner)]);
    }
  });
}

/// Numbers the values of a type of at most 32 bits from worst to best.
template <class T>
int64_t merit(const T& element, direction wanted) {
  int64_t rising = 0;
  if constexpr (is_floating<T>) {
    const auto number = static_cast<float>(number_of(element));
    if (std::isnan(number)) return UINT32_MAX;
    const int64_t steps_from_zero = bit_cast<std::int32_t>(std::fabs(number));
    rising = (int64_t{1} << 31) + (number < 0 ? -steps_from_zero : steps_from_zero);
  } else {
    rising = int64_t{element} - int64_t{std::numeric_limits<T>::lowest()};
  }
  return wanted == direction::greatest ? rising : UINT32_MAX - rising;
}

inline constexpr int64_t indices_in_key = int64_t{1} << 31;

template <class T, class Key>
void keys(direction wanted, const T* x, Key* keys, const tensor& input, const settings& options) {
  for_each_line(x, input, options, [&](const line<T>& it) {
    const int64_t winner = find_winner(it, wanted, options);
    keys[it.number] = 0;
    if (winner < 0) return;
    const int64_t earliness = indices_in_key - 1 - (options.index_offset + winner);
    keys[it.number] = merit(it.elements[static_cast<std::size_t>(winner)], wanted) * indices_in_key + earliness;
  });
}

/// A line's greatest number, and the logarithm of its sum of exp(scale * (x - greatest)).
struct log_sum {
  double greatest = -inf;
  double scale;
  double of_rest;

  template <class T>
  explicit log_sum(const line<T>& it) : scale(it.scale) {
    for (const T& element : it.elements) {
      if (is_better<double>(number_of(element), greatest, direction::greatest)) greatest = number_of(element);
    }
    long double sum = 0;
    for (const T& element : it.elements) sum += std::exp(exponent(number_of(element)));
    of_rest = static_cast<double>(std::log(sum));
  }

  [[nodiscard]] double exponent(double number) const { return (number / 2 - greatest / 2) * scale * 2; }
  [[nodiscard]] double log_probability(double number) const { return exponent(number) - of_rest; }
  [[nodiscard]] double total() const { return scale * greatest + (std::isfinite(greatest) ? of_rest : 0); }
};

template <class T, class Out>
void softmax(bool logarithmic, const T* x, Out* y, const tensor& input, const settings& options) {
  if (input.size() == 0) return;
  for_each_line(x, input, options, [&](const line<T>& it) {
    const log_sum sum(it);
    std::size_t i = 0;
    for_each_place(input, true, it.start, [&](place at) {
      const double logarithm = i < it.elements.size() ? sum.log_probability(number_of(it.elements[i++])) : -inf;
      store_number(y[at.dense], logarithmic ? logarithm : std::exp(logarithm));
    });
  });
}

template <class T, class Out>
void logsumexp(const T* x, Out* value, const tensor& input, const settings& options) {
  for_each_line(x, input, options, [&](const line<T>& it) { store_number(value[it.number], log_sum(it).total()); });
}

template <class T, class Index, class Out>
void argmax_logprob(const T* x, Index* index, Out* logprob, const tensor& input, const settings& options) {
  for_each_line(x, input, options, [&](const line<T>& it) {
    const log_sum sum(it);
    index[it.number] = static_cast<Index>(find_winner(it, direction::greatest, options));
    store_number(logprob[it.number], sum.log_probability(sum.greatest));
  });
}

template <class T, class Out>
void fused(direction wanted, const T* x, Out* y, const fused_tensor& input, const settings& options) {
  std::vector<T> extremes(static_cast<std::size_t>(input.extremes().size()));
  extremum(wanted, x, extremes.data(), no_output, input.input.reducing(input.folded_axis), {});
  softmax(false, extremes.data(), y, input.extremes().dense(), options);
}

}  // namespace loops
}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
