// The RMS norm and the layer norm, as PyTorch defines them. Over other axes than the last, they are also the group norm
// and the instance norm.
//
// They take float, double, __half and __nv_bfloat16, and write the input's type, or float from a 16-bit input. They
// compute in float, or in double for double, and round once. The error is at most 2e-5 (double: 1e-12) times the
// magnitudes of the terms. `y` may be `x`, with the same strides. Elements that `lengths` or a mask removes get 0.
// Options: weight, shift, epsilon, residual, line_outputs, batch_invariant. axisfold.cuh has the rules that all calls
// share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/norm.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// x / sqrt(mean(x * x) + epsilon) * weight + shift. `line_outputs` takes the reciprocal of that root.
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> rms_norm(Input x, Out y, const detail::view& layout, const axes& reduced,
                                     cudaStream_t stream = nullptr, const Options&... options) {
  return detail::report<Options...>(detail::try_norm<false>(x, y, layout, reduced, stream, options...));
}

/// (x - mean) / sqrt(variance + epsilon) * weight + shift, where the variance divides by the count. The bound on the
/// error holds however large the mean, and a constant line gives exactly the shift. `line_outputs` takes the mean, and
/// then the reciprocal of that root.
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> layer_norm(Input x, Out y, const detail::view& layout, const axes& reduced,
                                       cudaStream_t stream = nullptr, const Options&... options) {
  return detail::report<Options...>(detail::try_norm<true>(x, y, layout, reduced, stream, options...));
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(rms_norm)
AXISFOLD_REFUSE_WRAPPED_POINTERS(layer_norm)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
