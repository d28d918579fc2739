// The fused calls: the extreme along one axis, then the softmax along another, with no intermediate tensor.
//
// Both axes number the input's axes, and differ. `y` is dense and row-major, with the input's shape less the reduced
// axis. Types and accuracy are softmax's. Options: scale, a strategy, workspace.
// axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/fused.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// softmax(amin(x, folded), normalized). A NaN reaches its whole softmax line and no other.
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> min_softmax(Input x, Out y, const detail::view& layout, reduce_axis folded,
                                        softmax_axis normalized, cudaStream_t stream = nullptr,
                                        const Options&... options) {
  return detail::device_call(detail::calls::min_softmax, stream, options...)
      .run(layout, detail::fused_axes{folded, normalized}, x, y);
}

/// min_softmax with the axes, and optionally the block size, as template arguments.
template <class T, int ReduceAxis, int SoftmaxAxis, int BlockSize = detail::any_block_size, class Input, class Out,
          class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> min_softmax(Input x, Out y, const detail::view& layout, cudaStream_t stream = nullptr,
                                        const Options&... options) {
  return axisfold::min_softmax(x, y, layout, reduce_axis{ReduceAxis}, softmax_axis{SoftmaxAxis}, stream, options...,
                               detail::template_arguments<T, Input, BlockSize>());
}

/// softmax(amax(x, folded), normalized).
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> max_softmax(Input x, Out y, const detail::view& layout, reduce_axis folded,
                                        softmax_axis normalized, cudaStream_t stream = nullptr,
                                        const Options&... options) {
  return detail::device_call(detail::calls::max_softmax, stream, options...)
      .run(layout, detail::fused_axes{folded, normalized}, x, y);
}

/// max_softmax with the axes, and optionally the block size, as template arguments.
template <class T, int ReduceAxis, int SoftmaxAxis, int BlockSize = detail::any_block_size, class Input, class Out,
          class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> max_softmax(Input x, Out y, const detail::view& layout, cudaStream_t stream = nullptr,
                                        const Options&... options) {
  return axisfold::max_softmax(x, y, layout, reduce_axis{ReduceAxis}, softmax_axis{SoftmaxAxis}, stream, options...,
                               detail::template_arguments<T, Input, BlockSize>());
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(min_softmax)
AXISFOLD_REFUSE_WRAPPED_POINTERS(max_softmax)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
