// softmax_backward and log_softmax_backward. Each is a sum over the line and a formula for each element, on pairs of an
// output y and its gradient dy that a map makes.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/calls/sum.cuh>
#include <axisfold/detail/contract/training_forms.hpp>
#include <axisfold/detail/device/exp_sum.cuh>
#include <axisfold/detail/operands/function_store.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Real>
struct backward_terms {
  Real sum;
  Real scale;
};

/// The sum of y * dy, or for a logarithm that of dy.
template <class Real, bool Logarithmic>
struct backward_sum : default_hooks<backward_sum<Real, Logarithmic>> {
  using summing = real_sum<Real>;
  using state = typename summing::state;
  static constexpr bool uses_indices = false;
  static constexpr bool uses_count = false;

  line_scale<Real> scales;
  Real scale = 1;

  [[nodiscard]] AXISFOLD_DEVICE backward_sum for_line(int64_t number) const {
    return {{}, scales, scales.of_line(number, not_a_number<Real>)};
  }

  AXISFOLD_DEVICE static state identity() { return summing::identity(); }
  AXISFOLD_DEVICE static state combine(state a, state b) { return summing::combine(a, b); }

  using accumulator = typename summing::accumulator;

  template <class Batch>
  AXISFOLD_DEVICE static auto as_term(const Batch& pairs) {
    return [&](Real factor) {
      return pairwise_sum<Batch::size>(
          [&](int i) { return to_real(pairs[i].gradient) * factor * (Logarithmic ? 1 : to_real(pairs[i].output)); });
    };
  }

  template <class Team>
  AXISFOLD_DEVICE static state combine_team(state mine, const Team& team) {
    return summing::combine_team(mine, team);
  }

  [[nodiscard]] AXISFOLD_DEVICE backward_terms<Real> finish(state total, int64_t /*count*/) const {
    return {total.times(1), scale};
  }
};

template <bool Logarithmic>
struct input_gradient {
  template <class Real, class Pair>
  AXISFOLD_DEVICE Real operator()(const backward_terms<Real>& line, const Pair& pair) const {
    const Real y = to_real(pair.output);
    const Real dy = to_real(pair.gradient);
    return line.scale *
           (Logarithmic ? dy - power_of_two(y * static_cast<Real>(log2_of_e)) * line.sum : y * (dy - line.sum));
  }
};

template <bool Logarithmic, class Reducer, class Input, class Out>
failure enqueue(const backward_call<Logarithmic>& /*call*/, const Reducer& lines, const Input& pairs, Out* dx) {
  using real = real_of<paired<element_of<Input>>>;
  return lines.reduce(pairs, backward_sum<real, Logarithmic>{{}, line_scale<real>(lines.options)},
                      element_store(dx, input_gradient<Logarithmic>{}));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
