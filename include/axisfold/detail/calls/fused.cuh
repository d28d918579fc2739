// min_softmax and max_softmax: a softmax whose source takes the extremes as it reads.
#pragma once

#include <axisfold/detail/calls/amax.cuh>
#include <axisfold/detail/calls/softmax.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The planner may prefer two passes. `launched` then stays false.
template <class Reducer, class T, class Out>
failure fuse_in_one_kernel(const extreme_value<T>& extreme, const Reducer& call, const T* x, Out* y, bool& launched) {
  source_maker maker(call);
  const folded_source<T, extreme_value<T>> source{maker.source_of(x), extreme, call.input.extents[call.folded_axis],
                                                  call.input.strides[call.folded_axis]};
  return call.over(call.folded())
      .launch(source, maker.operands(), exp_sum_for<const T*, probability>::of(call.options),
              element_store(y, apply_result{}), &launched);
}

/// Writes the extremes into y, and then takes their softmax in place.
template <class Reducer, class Input, class Out>
failure fuse_in_two_passes(const extreme_value<element_of<Input>>& extreme, const Reducer& call, const Input& x,
                           Out* y) {
  const Reducer first = call.over(call.input.reducing(call.folded_axis)).without_repeats(x);
  AXISFOLD_TRY(first.reduce(x, extreme, line_store(y)));
  Reducer second = call.over(call.outputs[0]);
  second.options.chosen = nullptr;
  return enqueue(calls::softmax, second, static_cast<const Out*>(y), y);
}

/// A named strategy runs one kernel, unless the input is computed.
template <class Reducer, class Input, class Out>
failure enqueue(const fused_call& fused, const Reducer& call, const Input& x, Out* y) {
  constexpr bool may_take_two = Reducer::strategy != names_strategy::yes || !std::is_pointer_v<Input>;
  if constexpr (may_take_two && std::is_same_v<Input, const Out*>) {
    // Each element is then its own extreme, and the kernels are those of the second pass.
    if (call.input.extents[call.folded_axis] == 1) return enqueue(calls::softmax, call.over(call.folded()), x, y);
  }
  const auto extreme = extreme_value_of<element_of<Input>>(fused.wanted, false);
  bool launched = call.folded().size() == 0;  // NOLINT(misc-const-correctness): the next line may set it.
  if constexpr (std::is_pointer_v<Input>) AXISFOLD_TRY(fuse_in_one_kernel(extreme, call, x, y, launched));
  if constexpr (may_take_two) {
    if (!launched) return fuse_in_two_passes(extreme, call, x, y);
  }
  return {};
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
