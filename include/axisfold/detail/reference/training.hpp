// The reference's cross-entropy and backward calls.
#pragma once

#include <axisfold/detail/contract/training_forms.hpp>
#include <axisfold/detail/reference/operands.hpp>
#include <axisfold/detail/reference/softmax.hpp>
#include <axisfold/detail/reference/sums.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

template <class T>
double class_weight(const settings& options, int64_t index) {
  const untyped_values& given = options.class_weights;
  if (given.data == nullptr) return 1;
  return given.element_bytes == sizeof(float) ? static_cast<const float*>(given.data)[index]
                                              : number_of(static_cast<const T*>(given.data)[index]);
}

/// What gaps are taken from. It is a number even where all the logits are -inf.
inline double pivot_of(const log_sum& sum) { return std::fmax(sum.greatest, -DBL_MAX); }

/// What a loss needs of a line, beside its log_sum. A part has no room for long doubles, so this keeps means.
struct class_summary {
  double of_target = nan;
  double weight_of_target = nan;
  double mean_half_gap = 0;  ///< Below the greatest logit, each times its class's weight.
  double mean_weight = 0;
  double count = 0;

  template <class T>
  static class_summary of(const line<T>& values, const settings& options, double greatest, double target) {
    class_summary own;
    own.count = static_cast<double>(values.count());
    long double half_gaps = 0;
    long double weights = 0;
    for (int64_t i = 0; i < values.count(); ++i) {
      const double weight = class_weight<T>(options, values.index_of(i));
      if (static_cast<double>(values.index_of(i)) == target) own = {number_of(values[i]), weight, 0, 0, own.count};
      half_gaps += weight * (number_of(values[i]) / 2.0L - greatest / 2);
      weights += weight;
    }
    own.mean_half_gap = static_cast<double>(half_gaps / greater(own.count, 1.0));
    own.mean_weight = static_cast<double>(weights / greater(own.count, 1.0));
    return own;
  }
};

struct loss_summary {
  log_sum sum;
  class_summary classes;

  static loss_summary merged(const loss_summary& a, const loss_summary& b) {
    if (a.classes.count == 0 || b.classes.count == 0) return a.classes.count == 0 ? b : a;
    const log_sum sum = log_sum::merged(a.sum, b.sum);
    class_summary both = std::isnan(a.classes.weight_of_target) ? b.classes : a.classes;
    both = {both.of_target, both.weight_of_target, 0, 0, a.classes.count + b.classes.count};
    for (const loss_summary* each : {&a, &b}) {
      const double share = each->classes.count / both.count;
      both.mean_weight += share * each->classes.mean_weight;
      both.mean_half_gap += share * each->classes.mean_half_gap;
      both.mean_half_gap += share * each->classes.mean_weight * (pivot_of(each->sum) / 2 - pivot_of(sum) / 2);
    }
    return {sum, both};
  }
};

/// `dx` may be null.
template <smoothing_kind Smoothing, class T, class Out, class Loss>
void compute(const loss_and_gradient_call<Smoothing>& /*described*/, const request& call, const T* x, Out* dx,
             Loss* losses) {
  const settings& options = call.options;
  const double smoothing = options.label_smoothing;
  for_each_line(x, call, [&](const line<T>& values) {
    const double named = value_of_line<std::int32_t, int64_t>(options.targets, call, values.number);
    const bool is_ignored = named == static_cast<double>(options.ignore_index);
    const double target = named - static_cast<double>(call.first_index());
    const log_sum own(values);
    const loss_summary whole =
        over_ranks(call, values.number, loss_summary{own, class_summary::of(values, options, pivot_of(own), target)},
                   loss_summary::merged);
    const log_sum& sum = whole.sum;
    const class_summary& classes = whole.classes;

    // The gaps are weighted before they are scaled, since either alone may overflow where the loss does not.
    const double on_target = (1 - smoothing) * classes.weight_of_target;
    const double on_all = on_target + (smoothing > 0 ? smoothing * classes.mean_weight : 0);
    const double half_gaps = on_target * (classes.of_target / 2 - sum.greatest / 2) +
                             (smoothing > 0 ? smoothing * classes.mean_half_gap : 0);
    store_number(losses[values.number], is_ignored ? 0 : on_all * sum.of_rest - half_gaps * sum.scale * 2);
    if (dx == nullptr) return;

    const double weight =
        value_of_line<float, double>(options.weights, call, values.number) * scale_of(options, values.number);
    int64_t next = 0;
    for_each_output(values, call, dx, [&](const T* element, Out& output) {
      if (element == nullptr || is_ignored) return store_number(output, 0);
      const int64_t index = values.index_of(next++);
      const double wanted = (smoothing > 0 ? smoothing * class_weight<T>(options, index) / classes.count : 0) +
                            (static_cast<double>(index) == target ? on_target : 0);
      store_number(output, weight * (on_all * std::exp(sum.log_probability(number_of(*element))) - wanted));
    });
  });
}

template <smoothing_kind Smoothing, class T, class Loss>
void compute(const loss_call<Smoothing>& described, const request& call, const T* x, Loss* losses) {
  compute(loss_and_gradient_call<Smoothing>{{described.name}}, call, x, static_cast<Loss*>(nullptr), losses);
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
  if (call.is_idle()) return;
  for_each_line<true>(pairs, call, [&](const line<Pair>& values) {
    const double sum = over_ranks(call, values.number, gradient_sum(values, !Logarithmic));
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
