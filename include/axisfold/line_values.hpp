// The options that take one number, or a number for each line. Plain C++.
//
// Numbers for each line are on the device. They are a pointer, laid out as `lengths`, or a tensor that broadcasts to
// the kept axes.
#pragma once

#include <axisfold/operands.hpp>

namespace axisfold {
namespace detail {

enum class number_kind : std::uint8_t { integer, real };

template <number_kind Kind>
struct line_values : option {
  template <class Number,
            std::enable_if_t<Kind == number_kind::real ? std::is_arithmetic_v<Number> : is_integer<Number>, int> = 0>
  explicit line_values(Number for_all_lines) : number(static_cast<double>(for_all_lines)) {}

  template <class T>
  explicit line_values(const T* per_line) : data(per_line), element_bytes(sizeof(T)) {
    static_assert(Kind != number_kind::integer || is_index<T>,
                  "axisfold: targets and top_k's counts are signed 32- or 64-bit integers");
    static_assert(Kind != number_kind::real || is_one_of<T, float, double>,
                  "axisfold: uniforms, weights, top_p and min_p are float or double");
  }

  template <class T>
  explicit line_values(const tensor<T>& per_line) : line_values(per_line.data) {
    layout = per_line.layout;
    has_layout = true;
  }

  double number = 0;
  const void* data = nullptr;
  int element_bytes = 0;  ///< It is 0 for one number.
  view layout;
  bool has_layout = false;
};

}  // namespace detail

/// sample: keeps topk's first k. A k that is not positive, or not below the extent, keeps all.
struct top_k : detail::line_values<detail::number_kind::integer> {
  using line_values::line_values;
};

/// sample: of what top_k left, keeps the fewest best elements whose probability reaches p. 1 keeps all.
struct top_p : detail::line_values<detail::number_kind::real> {
  using line_values::line_values;
};

/// sample: keeps the elements whose probability is at least p times the greatest.
struct min_p : detail::line_values<detail::number_kind::real> {
  using line_values::line_values;
};

/// cross_entropy: also writes the gradient of each line's loss, times that line's weight, in the input's shape.
/// The output is a pointer or a tensor, and may be the input.
template <class Output>
struct gradient : detail::option {
  explicit gradient(Output output) : output(output), weights(1) {}
  template <class Weights>
  gradient(Output output, const Weights& weights) : output(output), weights(weights) {}

  Output output;
  detail::line_values<detail::number_kind::real> weights;
};

}  // namespace axisfold
