// The order-based calls: the greatest or least element of each line, its index, or both.
//
// They take float, double, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2, bool and the integers of 8 to 64
// bits. Outputs have the input's shape less the reduced axes, which must not be empty.
// axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/amax.cuh>
#include <axisfold/detail/calls/argmax.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// The index of each line's greatest element. Ties go to the lowest index, and the first NaN beats every number.
/// `index` is any integer of 8 to 64 bits that can count the line.
/// Options: skip_nan, last_tie, lengths, a strategy, workspace.
template <class Input, class Index, class... Options, detail::if_operands<Input, Index> = 0>
detail::outcome<Options...> argmax(Input x, Index index, const detail::view& layout, const axes& reduced,
                                   cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::argmax, stream, options...).run(layout, reduced, x, index);
}

/// As argmax, for the least element. The first NaN wins here too.
template <class Input, class Index, class... Options, detail::if_operands<Input, Index> = 0>
detail::outcome<Options...> argmin(Input x, Index index, const detail::view& layout, const axes& reduced,
                                   cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::argmin, stream, options...).run(layout, reduced, x, index);
}

/// argmax with the axis, and optionally the block size, as template arguments.
/// The block size is a multiple of 32 from 32 to 1024, and binds every reducing kernel of the call.
template <class T, int Axis, int BlockSize = detail::any_block_size, class Input, class Index, class... Options,
          detail::if_operands<Input, Index> = 0>
detail::outcome<Options...> argmax(Input x, Index index, const detail::view& layout, cudaStream_t stream = nullptr,
                                   const Options&... options) {
  return axisfold::argmax(x, index, layout, Axis, stream, options...,
                          detail::template_arguments<T, Input, BlockSize>());
}

/// argmin with the axis, and optionally the block size, as template arguments.
template <class T, int Axis, int BlockSize = detail::any_block_size, class Input, class Index, class... Options,
          detail::if_operands<Input, Index> = 0>
detail::outcome<Options...> argmin(Input x, Index index, const detail::view& layout, cudaStream_t stream = nullptr,
                                   const Options&... options) {
  return axisfold::argmin(x, index, layout, Axis, stream, options...,
                          detail::template_arguments<T, Input, BlockSize>());
}

/// Each line's greatest element, or NaN if it has one. Of -0 and +0, either may be returned.
/// Options: skip_nan, lengths, a strategy, workspace.
template <class Input, class Value, class... Options, detail::if_operands<Input, Value> = 0>
detail::outcome<Options...> amax(Input x, Value value, const detail::view& layout, const axes& reduced,
                                 cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::amax, stream, options...).run(layout, reduced, x, value);
}

/// As amax, for the least element.
template <class Input, class Value, class... Options, detail::if_operands<Input, Value> = 0>
detail::outcome<Options...> amin(Input x, Value value, const detail::view& layout, const axes& reduced,
                                 cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::amin, stream, options...).run(layout, reduced, x, value);
}

/// amin and amax in one read, with their options.
template <class Input, class Least, class Greatest, class... Options, detail::if_operands<Input, Least, Greatest> = 0>
detail::outcome<Options...> aminmax(Input x, Least least, Greatest greatest, const detail::view& layout,
                                    const axes& reduced, cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::aminmax, stream, options...).run(layout, reduced, x, least, greatest);
}

/// argmax, and the element at that index, bit for bit.
template <class Input, class Value, class Index, class... Options, detail::if_operands<Input, Value, Index> = 0>
detail::outcome<Options...> max_with_index(Input x, Value value, Index index, const detail::view& layout,
                                           const axes& reduced, cudaStream_t stream = nullptr,
                                           const Options&... options) {
  return detail::device_call(detail::calls::max_with_index, stream, options...).run(layout, reduced, x, value, index);
}

/// argmin, and the element at that index, bit for bit.
template <class Input, class Value, class Index, class... Options, detail::if_operands<Input, Value, Index> = 0>
detail::outcome<Options...> min_with_index(Input x, Value value, Index index, const detail::view& layout,
                                           const axes& reduced, cudaStream_t stream = nullptr,
                                           const Options&... options) {
  return detail::device_call(detail::calls::min_with_index, stream, options...).run(layout, reduced, x, value, index);
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(argmax)
AXISFOLD_REFUSE_WRAPPED_POINTERS(argmin)
AXISFOLD_REFUSE_WRAPPED_POINTERS(amax)
AXISFOLD_REFUSE_WRAPPED_POINTERS(amin)
AXISFOLD_REFUSE_WRAPPED_POINTERS(aminmax)
AXISFOLD_REFUSE_WRAPPED_POINTERS(max_with_index)
AXISFOLD_REFUSE_WRAPPED_POINTERS(min_with_index)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
