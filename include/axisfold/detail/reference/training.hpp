// The reference's cross-entropy and backward calls.
#pragma once

#include <axisfold/detail/contract/training_forms.hpp>
#include <axisfold/detail/reference/operands.hpp>
#include <axisfold/detail/reference/softmax.hpp>
#include <axisfold/detail/reference/sums.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

/// Its terms are weighted before they are scaled, since one alone may overflow where the loss does not.
template <class T>
double loss_of(const line<T>& values, const log_sum& sum, double of_target, double smoothing) {
  long double half_gaps = (1 - smoothing) * (of_target / 2.0L - sum.greatest / 2);
  if (smoothing > 0) {
    half_gaps += smoothing * add_up(values, 0, values.count(), {sum.greatest, 0, 0.5L / values.count()});
  }
  return static_cast<double>(sum.of_rest - half_gaps * sum.scale * 2);
}

/// `dx` may be null.
template <class T, class Out, class Loss>
void compute(const loss_and_gradient_call& /*described*/, const request& call, const T* x, Out* dx, Loss* losses) {
  const settings& options = call.options;
  const double smoothing = options.label_smoothing;
  for_each_line(x, call, [&](const line<T>& values) {
    const double target = value_of_line<std::int32_t, int64_t>(options.targets, call, values.number);
    const bool is_ignored = target == static_cast<double>(options.ignore_index);
    const log_sum sum(values);
    const T* of_target = nullptr;
    for (int64_t i = 0; i < values.count(); ++i) {
      if (static_cast<double>(values.index_of(i)) == target) of_target = &values[i];
    }
    const auto count = static_cast<double>(values.count());
    const double loss = of_target == nullptr ? nan : loss_of(values, sum, number_of(*of_target), smoothing);
    store_number(losses[values.number], is_ignored ? 0 : loss);
    if (dx == nullptr) return;

    const double weight =
        value_of_line<float, double>(options.weights, call, values.number) * scale_of(options, values.number);
    for_each_output(values, call, dx, [&](const T* element, Out& output) {
      if (element == nullptr || is_ignored) return store_number(output, 0);
      const double wanted = smoothing / count + (element == of_target ? 1 - smoothing : 0);
      store_number(output,
                   of_target == nullptr ? nan : weight * (std::exp(sum.log_probability(number_of(*element))) - wanted));
    });
  });
}

template <class T, class Loss>
void compute(const loss_call& /*described*/, const request& call, const T* x, Loss* losses) {
  compute(calls::cross_entropy_with_gradient, call, x, static_cast<Loss*>(nullptr), losses);
}

/// The sum of a line's incoming gradients, which a plain softmax weighs by its outputs.
template <class Pair>
double gradient_sum(const line<Pair>& values, bool is_weighted) {
  long double total = 0;
  for (const Pair& pair : values.elements) {
    total += static_cast<double>(number_of(pair.gradient)) * (is_weighted ? number_of(pair.output) : 1);
  }
  return static_cast<double>(total);
}

template <bool Logarithmic, class Pair, class Out>
void compute(const backward_call<Logarithmic>& /*described*/, const request& call, const Pair* pairs, Out* dx) {
  if (call.input.size() == 0) return;
  for_each_line<true>(pairs, call, [&](const line<Pair>& values) {
    const double sum = gradient_sum(values, !Logarithmic);
    for_each_output(values, call, dx, [&](const Pair* pair, Out& output) {
      if (pair == nullptr) return store_number(output, 0);
      const double y = number_of(pair->output);
      const double dy = number_of(pair->gradient);
      store_number(output, values.scale * (Logarithmic ? dy - std::exp(y) * sum : y * (dy - sum)));
    });
  });
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
