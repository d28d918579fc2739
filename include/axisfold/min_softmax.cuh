// The fused calls: the extreme along one axis, then the softmax along another, with no intermediate tensor.
//
// Both axes number the input's axes, and differ. `y` is dense and row-major, with the input's shape less the reduced
// axis. Types and accuracy are softmax's. Options: scale, a strategy, workspace.
// axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/hide_macros.hpp>
#include <axisfold/detail/platform/require_cuda.cuh>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/ops/fused.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// softmax(amin(x, folded), normalized). A NaN reaches its whole softmax line and no other.
template <class T, class Out, class... Options>
detail::outcome<Options...> min_softmax(const T* x, Out* y, const detail::view& layout, reduce_axis folded,
                                        softmax_axis normalized, cudaStream_t stream = nullptr,
                                        const Options&... options) {
  return detail::device_call(detail::calls::min_softmax, stream, options...)
      .run(layout, detail::fused_axes{folded, normalized}, x, y);
}

/// min_softmax with the axes, and optionally the block size, as template arguments.
template <class T, int ReduceAxis, int SoftmaxAxis, int BlockSize = detail::any_block_size, class Out, class... Options>
detail::outcome<Options...> min_softmax(const T* x, Out* y, const detail::view& layout, cudaStream_t stream = nullptr,
                                        const Options&... options) {
  return axisfold::min_softmax(x, y, layout, reduce_axis{ReduceAxis}, softmax_axis{SoftmaxAxis}, stream, options...,
                               detail::block_size<BlockSize>{});
}

/// softmax(amax(x, folded), normalized).
template <class T, class Out, class... Options>
detail::outcome<Options...> max_softmax(const T* x, Out* y, const detail::view& layout, reduce_axis folded,
                                        softmax_axis normalized, cudaStream_t stream = nullptr,
                                        const Options&... options) {
  return detail::device_call(detail::calls::max_softmax, stream, options...)
      .run(layout, detail::fused_axes{folded, normalized}, x, y);
}

/// max_softmax with the axes, and optionally the block size, as template arguments.
template <class T, int ReduceAxis, int SoftmaxAxis, int BlockSize = detail::any_block_size, class Out, class... Options>
detail::outcome<Options...> max_softmax(const T* x, Out* y, const detail::view& layout, cudaStream_t stream = nullptr,
                                        const Options&... options) {
  return axisfold::max_softmax(x, y, layout, reduce_axis{ReduceAxis}, softmax_axis{SoftmaxAxis}, stream, options...,
                               detail::block_size<BlockSize>{});
}

// Both also take the tensors and maps of operands.hpp in the place of their pointers.
#define AXISFOLD_FUSED_OPERAND_FORMS(call)                                                                       \
  template <class Input, class Output, class... Options, detail::if_operands<Input, Output> = 0>                 \
  detail::outcome<Options...> call(Input x, Output y, const detail::view& layout, reduce_axis folded,            \
                                   softmax_axis normalized, cudaStream_t stream = nullptr,                       \
                                   const Options&... options) {                                                  \
    return detail::device_call(detail::calls::call, stream, options...)                                          \
        .run(layout, detail::fused_axes{folded, normalized}, x, y);                                              \
  }                                                                                                              \
  template <class T, int ReduceAxis, int SoftmaxAxis, int BlockSize = detail::any_block_size, class Input,       \
            class Output, class... Options, detail::if_operands<Input, Output> = 0>                              \
  detail::outcome<Options...> call(Input x, Output y, const detail::view& layout, cudaStream_t stream = nullptr, \
                                   const Options&... options) {                                                  \
    return axisfold::call(x, y, layout, reduce_axis{ReduceAxis}, softmax_axis{SoftmaxAxis}, stream, options...,  \
                          detail::block_size<BlockSize>{});                                                      \
  }                                                                                                              \
  AXISFOLD_REFUSE_WRAPPED_POINTERS(call)

AXISFOLD_FUSED_OPERAND_FORMS(min_softmax)
AXISFOLD_FUSED_OPERAND_FORMS(max_softmax)
#undef AXISFOLD_FUSED_OPERAND_FORMS

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
