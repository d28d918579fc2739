// min_softmax and max_softmax: a softmax whose source takes the extremes as it reads.
#pragma once

#include <axisfold/detail/kernels/folded_source.cuh>
#include <axisfold/detail/ops/amax.cuh>
#include <axisfold/detail/ops/softmax.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The fastest plans take a dense input only, and the planner may still prefer two passes. `launched` then stays false.
template <class Reducer, class T, class Out>
failure fuse_in_one_kernel(const extreme_value<T>& extreme, const Reducer& call, const T* x, Out* y, bool& launched) {
  const bool is_dense = call.input.is_dense();
  if (!is_dense && call.options.strategy == strategy_kind::fastest) return {};
  const domain input = is_dense ? call.input.dense() : call.input;
  const folded_source<T, extreme_value<T>> source{
      {}, x, extreme, input.extents[call.folded_axis], input.strides[call.folded_axis]};
  const domain extremes = call.options.strategy == strategy_kind::fastest ? call.folded().dense() : call.folded();
  return call.over(extremes).reduce(source, exp_sum<T, probability<real_of<T>>>::of(call.options),
                                    softmax_store<Out>{{}, y, {}}, operand_strides(extremes, true), &launched);
}

/// Writes the extremes into y, and then takes their softmax in place.
template <class Reducer, class T, class Out>
failure fuse_in_two_passes(const extreme_value<T>& extreme, const Reducer& call, const T* x, Out* y) {
  AXISFOLD_TRY(call.over(call.input.reducing(call.folded_axis)).reduce(x, extreme, line_store(y)));
  Reducer second = call.over(call.folded().dense());
  second.options.chosen = nullptr;
  return enqueue(calls::softmax, second, y, y);
}

template <names_strategy Strategy, class T, class Out>
failure enqueue(const fused_call& fused, const reducer<Strategy>& call, const T* x, Out* y) {
  if constexpr (Strategy != names_strategy::yes && std::is_same_v<T, Out>) {
    // Each element is then its own extreme, and the kernels are those of the second pass.
    if (call.input.extents[call.folded_axis] == 1) return enqueue(calls::softmax, call.over(call.folded()), x, y);
  }
  const auto extreme = extreme_value_of<T>(fused.wanted, false);
  bool launched = call.folded().size() == 0;
  AXISFOLD_TRY(fuse_in_one_kernel(extreme, call, x, y, launched));
  if constexpr (Strategy != names_strategy::yes) {
    if (!launched) return fuse_in_two_passes(extreme, call, x, y);
  }
  return {};
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
