// The softmax family.
//
// It takes float, double, __half and __nv_bfloat16, and writes the input's type, or float from a 16-bit input.
// Results are within 2e-5 relative for float, 1e-12 for double and one unit in the last place for 16 bits.
// Options: scale or line_scales, lengths, a strategy, workspace. axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/filtered_softmax.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// exp(x) over its line's sum, in the input's shape. `y` may be `x`, with the same strides.
/// A line with NaN or +inf, or of nothing but -inf, becomes all NaN.
///
/// With top_k, top_p or min_p it takes one axis, and writes the distribution that sample draws from: 0 for what they
/// remove, and the rest renormalized. A logit or a line scale of +inf then gives 1 at argmax's index.
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> softmax(Input x, Out y, const detail::view& layout, const axes& reduced,
                                    cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::softmax_with<Options...>(detail::calls::softmax), stream, options...)
      .run(layout, reduced, x, y);
}

/// The logarithm of softmax, without its underflow.
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> log_softmax(Input x, Out y, const detail::view& layout, const axes& reduced,
                                        cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::softmax_with<Options...>(detail::calls::log_softmax), stream, options...)
      .run(layout, reduced, x, y);
}

/// log(sum(exp(x))) of each line: NaN if it has a NaN, else +inf if it has +inf, and -inf if it is empty or all -inf.
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> logsumexp(Input x, Out value, const detail::view& layout, const axes& reduced,
                                      cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::logsumexp, stream, options...).run(layout, reduced, x, value);
}

/// Each line's argmax, and the log_softmax of that element, in one read.
template <class Input, class Index, class Out, class... Options, detail::if_operands<Input, Index, Out> = 0>
detail::outcome<Options...> argmax_logprob(Input x, Index index, Out logprob, const detail::view& layout,
                                           const axes& reduced, cudaStream_t stream = nullptr,
                                           const Options&... options) {
  return detail::device_call(detail::calls::argmax_logprob, stream, options...).run(layout, reduced, x, index, logprob);
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(softmax)
AXISFOLD_REFUSE_WRAPPED_POINTERS(log_softmax)
AXISFOLD_REFUSE_WRAPPED_POINTERS(logsumexp)
AXISFOLD_REFUSE_WRAPPED_POINTERS(argmax_logprob)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
