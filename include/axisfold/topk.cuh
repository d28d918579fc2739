// The k best elements of each line.
//
// A call takes one axis, and a k from 0 to the lesser of its extent and 8192. The outputs have the input's shape with k
// in that axis' place. The winners are the first k of a stable sort: ties go to the lowest index, -0 equals +0, and NaN
// is the greatest. Where fewer than k elements are left, the other indices are -1.
// The input may be a tensor or a map, and each output a tensor. axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/topk.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// The winners' values and indices, the best first. It takes the element types of argmax, and `value` may be nullptr.
/// A missing winner has value NaN, or 0 for integers. Options: smallest, skip_nan.
template <class Input, class Value, class Index, class... Options, detail::if_operands<Input> = 0>
detail::outcome<Options...> topk(Input x, Value value, Index index, const detail::view& layout, const axes& reduced,
                                 detail::integer k, cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::topk, stream, options..., detail::winner_count{k.value})
      .run(layout, reduced, x, detail::with_type<Input, Options...>(value), index);
}

/// The winners' entries of the whole line's softmax, and 0 for a missing one. It takes the types of softmax.
/// Options: renormalize, scale or line_scales, batch_invariant.
template <class Input, class Output, class Index, class... Options, detail::if_operands<Input> = 0>
detail::outcome<Options...> topk_softmax(Input x, Output y, Index index, const detail::view& layout,
                                         const axes& reduced, detail::integer k, cudaStream_t stream = nullptr,
                                         const Options&... options) {
  return detail::device_call(detail::calls::topk_softmax, stream, options..., detail::winner_count{k.value})
      .run(layout, reduced, x, y, index);
}

/// The same for log_softmax, with -inf for a missing winner.
template <class Input, class Output, class Index, class... Options, detail::if_operands<Input> = 0>
detail::outcome<Options...> topk_log_softmax(Input x, Output y, Index index, const detail::view& layout,
                                             const axes& reduced, detail::integer k, cudaStream_t stream = nullptr,
                                             const Options&... options) {
  return detail::device_call(detail::calls::topk_log_softmax, stream, options..., detail::winner_count{k.value})
      .run(layout, reduced, x, y, index);
}

AXISFOLD_EACH_TOPK_CALL(AXISFOLD_REFUSE_WRAPPED_POINTERS)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
