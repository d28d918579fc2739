// cross_entropy: a softmax that also finds the terms of a loss, and whose store subtracts the wanted probabilities.
#pragma once

#include <axisfold/detail/calls/loss_terms.cuh>
#include <axisfold/detail/calls/softmax.cuh>
#include <axisfold/detail/contract/training_forms.hpp>
#include <axisfold/detail/operands/line_reader.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Stands for the target of a line whose loss and gradient are 0.
inline constexpr int64_t ignored_target = -2;

/// A line's loss, and what its gradient is made from. Each term has been multiplied by the line's weight and scale.
template <class Real>
struct line_gradient {
  int64_t target;
  probability<Real> softmax;
  Real off_each;  ///< Before its class's weight.
  Real off_target;
  Real loss;

  AXISFOLD_DEVICE operator Real() const { return loss; }
};

template <class T, class Real = real_of<T>>
struct loss_arguments {
  int64_t ignore_index;
  int64_t first_class;  ///< It is above 0 only in a shard.
  int64_t classes;
  class_weight_reader<T> class_weights;
  Real smoothing;
  line_scale<Real> scale;
  Real* losses;  ///< It is null unless the store is busy with the gradient.
  line_integers targets;
  line_reals weights;
  line_layout loss_places;
};

template <class Real>
struct both_probabilities {
  probability<Real> plain;
  log_probability<Real> logarithm;

  template <class Op>
  AXISFOLD_DEVICE static both_probabilities of(const Op& op, const typename Op::state& total) {
    return {probability<Real>::of(op, total), log_probability<Real>::of(op, total)};
  }
};

template <class T>
using loss_exponentials = exp_sum<T, both_probabilities<real_of<T>>>;

template <class T, smoothing_kind Smoothing>
using loss_terms = std::conditional_t<
    Smoothing == smoothing_kind::none, both<loss_exponentials<T>, target_pick<T>>,
    both<both<loss_exponentials<T>, target_pick<T>>, mean_logit<T, Smoothing == smoothing_kind::weighted>>>;

/// The operator for one line.
template <class T, smoothing_kind Smoothing>
struct line_loss : loss_terms<T, Smoothing> {
  using real = real_of<T>;

  const loss_arguments<T>* given;  ///< It stays in the kernel's argument.
  int64_t number;
  int64_t target;

  /// With a gradient, every thread that writes a part of it also writes the line's loss, with the same bits.
  [[nodiscard]] AXISFOLD_DEVICE line_gradient<real> finish(const typename loss_terms<T, Smoothing>::state& total,
                                                           int64_t count) const {
    const auto found = loss_terms<T, Smoothing>::finish(total, count);
    if constexpr (Smoothing == smoothing_kind::none) return finish_with(found.first, found.second, 0, 0, 0, 1);
    if constexpr (Smoothing != smoothing_kind::none) {
      const auto& mean = found.second;
      return finish_with(found.first.first, found.first.second, given->smoothing,
                         mean.half_gap_from(found.first.first.plain.half_pivot),
                         Smoothing == smoothing_kind::weighted ? mean.weight : 1, mean.count);
    }
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE line_gradient<real> finish_with(const both_probabilities<real>& softmax,
                                                                const typename target_pick<T>::state& picked,
                                                                real smoothing, real mean_half_gap, real mean_weight,
                                                                real count) const {
    const log_probability<real>& log_softmax = softmax.logarithm;
    const real on_target = (1 - smoothing) * picked.weight;
    const real on_all = smoothing > 0 ? std::fma(smoothing, mean_weight, on_target) : on_target;
    // The gaps are weighted before they are scaled, since either alone may overflow where the loss does not.
    real half_gaps = on_target * half_gap(picked.logit, log_softmax.half_pivot);
    if (smoothing > 0) half_gaps = std::fma(smoothing, mean_half_gap, half_gaps);
    const real loss =
        target == ignored_target ? 0 : std::fma(-half_gaps, log_softmax.twice_scale, on_all * log_softmax.log_sum);
    if (given->losses != nullptr) given->losses[given->loss_places.of_line(number)] = loss;

    const real weight = static_cast<real>(given->weights[number]) * given->scale.of_line(number, 1);
    probability<real> weighted = softmax.plain;
    weighted.reciprocal *= std::isnan(picked.logit) ? not_a_number<real> : weight * on_all;
    return {target, weighted, smoothing > 0 ? weight * smoothing / count : 0, weight * on_target, loss};
  }
};

template <class T, smoothing_kind Smoothing>
struct loss_operator : default_hooks<loss_operator<T, Smoothing>> {
  using real = real_of<T>;
  static constexpr bool uses_count = false;

  loss_exponentials<T> softmax;
  loss_arguments<T> given;

  static loss_operator of(const request& call, real* losses) {
    const settings& options = call.options;
    return {{},
            loss_exponentials<T>::of(options),
            {options.ignore_index,
             call.first_index(),
             call.input.length(),
             class_weight_reader<T>::of(options),
             static_cast<real>(options.label_smoothing),
             line_scale<real>(options),
             losses,
             {options.targets, call.input},
             {options.weights, call.input},
             line_layout(call.outputs[1])}};
  }

  [[nodiscard]] AXISFOLD_DEVICE line_loss<T, Smoothing> for_line(int64_t number) const {
    const int64_t named = given.targets[number];
    const uint64_t place = static_cast<uint64_t>(named) - static_cast<uint64_t>(given.first_class);
    const bool is_own = place < static_cast<uint64_t>(given.classes);
    const int64_t target = named == given.ignore_index ? ignored_target : is_own ? static_cast<int64_t>(place) : -1;
    const real weight = target < 0                            ? not_a_number<real>
                        : given.class_weights.data == nullptr ? 1
                                                              : given.class_weights[target];

    const auto plain = both_of(softmax.for_line(number), target_pick<T>{{}, target, weight});
    if constexpr (Smoothing == smoothing_kind::none) {
      return {plain, &given, number, target};
    } else {
      return {{{}, plain, {{}, given.class_weights, given.smoothing > 0}}, &given, number, target};
    }
  }
};

template <class T, class Out, smoothing_kind Smoothing, class Real = real_of<T>>
struct gradient_store : store_base {
  static constexpr bool maps = true;
  static constexpr bool uses_indices = true;
  static constexpr int output_bytes = sizeof(Out);
  using output = Out;

  Out* data;
  class_weight_reader<T> class_weights;

  AXISFOLD_DEVICE static Out filler() { return zeros<Out>(); }

  /// The gradient. The target's share comes off before the result is rounded.
  template <class Batch>
  AXISFOLD_DEVICE auto map(const line_gradient<Real>& line, const Batch& x, const places& at) const {
    if (line.target == ignored_target) return batch<output, Batch::size>{};
    auto gradients = plain_batch<Real, Batch::size>::of([&](int i) {
      const Real off = line.off_each * (Smoothing == smoothing_kind::weighted ? class_weights[at.index(i)] : 1);
      return line.softmax(to_real(x[i])) - (Smoothing == smoothing_kind::none ? 0 : off);
    });
    if_has_index<Batch::size>(line.target, at, [&](int i) { gradients.at[i] -= line.off_target; });
    return convert_batch<output, Batch::size>([&](int i) { return gradients[i]; });
  }
};

template <smoothing_kind Smoothing, class Reducer, class Input, class Loss>
failure enqueue(const loss_call<Smoothing>& /*call*/, const Reducer& lines, const Input& x, Loss* losses) {
  return lines.reduce(x, loss_operator<element_of<Input>, Smoothing>::of(lines, nullptr), line_store(losses));
}

template <smoothing_kind Smoothing, class Reducer, class Input, class Out, class Loss>
failure enqueue(const loss_and_gradient_call<Smoothing>& call, const Reducer& lines, const Input& x, Out* dx,
                Loss* losses) {
  using T = element_of<Input>;
  if (lines.input.length() > 0) {
    return lines.reduce(x, loss_operator<T, Smoothing>::of(lines, losses),
                        gradient_store<T, Out, Smoothing>{{}, dx, class_weight_reader<T>::of(lines.options)});
  }
  // Empty lines have no gradient to carry their losses.
  auto empty = lines.without_elements();
  empty.outputs[0] = lines.outputs[1];
  return enqueue(loss_call<Smoothing>{{call.name}}, empty, static_cast<const Loss*>(nullptr), losses);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
