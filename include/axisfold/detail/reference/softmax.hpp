// The reference's softmax family and fused calls.
#pragma once

#include <axisfold/detail/reference/ordered.hpp>
#include <vector>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

/// A line's greatest number, and the logarithm of its sum of exp(scale * (x - greatest)).
struct log_sum {
  double greatest = -inf;
  double scale;
  double of_rest;

  template <class T>
  explicit log_sum(const line<T>& values) : scale(values.scale) {
    for (const T& element : values.elements) {
      if (is_better<double>(number_of(element), greatest, direction::greatest)) greatest = number_of(element);
    }
    long double sum = 0;
    for (const T& element : values.elements) sum += std::exp(exponent(number_of(element)));
    of_rest = static_cast<double>(std::log(sum));
  }

  /// That of the whole line, where the call has a shard of it.
  template <class T>
  static log_sum of(const line<T>& values, const request& call) {
    return over_ranks(call, values.number, log_sum(values), merged);
  }

  static log_sum merged(log_sum a, log_sum b) {
    if (is_better(b.greatest, a.greatest, direction::greatest)) std::swap(a, b);
    if (b.greatest > -inf) a.of_rest += std::log1p(std::exp(a.exponent(b.greatest) + b.of_rest - a.of_rest));
    return a;
  }

  [[nodiscard]] double exponent(double number) const { return (number / 2 - greatest / 2) * scale * 2; }
  [[nodiscard]] double log_probability(double number) const { return exponent(number) - of_rest; }
  [[nodiscard]] double total() const { return scale * greatest + (std::isfinite(greatest) ? of_rest : 0); }
};

template <bool Logarithmic, class T, class Out>
void compute(const softmax_call<Logarithmic>& /*described*/, const request& call, const T* x, Out* y) {
  if (call.is_idle()) return;
  for_each_line<true>(x, call, [&](const line<T>& values) {
    const auto sum = log_sum::of(values, call);
    for_each_output(values, call, y, [&](const T* element, Out& output) {
      const double logarithm = element != nullptr ? sum.log_probability(number_of(*element)) : -inf;
      store_number(output, Logarithmic ? logarithm : std::exp(logarithm));
    });
  });
}

template <class T, class Out>
void compute(const logsumexp_call& /*described*/, const request& call, const T* x, Out* value) {
  for_each_line(x, call,
                [&](const line<T>& values) { store_number(value[values.number], log_sum::of(values, call).total()); });
}

template <class T, class Index, class Out>
void compute(const logprob_call& /*described*/, const request& call, const T* x, Index* index, Out* logprob) {
  for_each_line(x, call, [&](const line<T>& values) {
    const auto sum = log_sum::of(values, call);
    index[values.number] = static_cast<Index>(find_winner<sizeof sum>(values, direction::greatest, call).index);
    store_number(logprob[values.number], sum.log_probability(sum.greatest));
  });
}

template <class T, class Out>
void compute(const fused_call& described, const request& call, const T* x, Out* y) {
  std::vector<T> extremes(static_cast<std::size_t>(call.folded().size()));
  find_extremes(described.wanted, {{}, call.input.reducing(call.folded_axis)}, x, extremes.data());
  compute(calls::softmax, {call.options, call.folded().dense()}, extremes.data(), y);
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
