// Draws an index from the softmax of each line. axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/sample.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// The first kept element, in the order of indices, at which the cumulative probability exceeds the line's uniform.
///
/// `uniforms` has a float or a double in [0, 1] for each line, on the device, laid out as `lengths` or as a tensor that
/// broadcasts to the kept axes. The call takes one axis, and the element types of softmax. The logit is
/// `scale * (x + bias)`. The filters top_k, top_p and min_p apply in that order, and the best element always stays.
/// A line without a distribution gives -1: one that is empty, has a NaN or only -inf, or whose scale is NaN, 0 or
/// negative. Otherwise a line scale of +inf, or a logit of +inf, gives argmax's index.
template <class Input, class Uniforms, class Index, class... Options, detail::if_operands<Input, Uniforms> = 0>
detail::outcome<Options...> sample(Input x, Uniforms uniforms, Index index, const detail::view& layout,
                                   const axes& reduced, cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::sample, stream, options..., detail::line_uniforms(uniforms))
      .run(layout, reduced, x, index);
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(sample)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
