// Reductions with an operator of the caller's own, on the kernels that the built-in calls use.
//
//   struct inverse_rms {
//     using state = float;  // Trivially copyable, and at most 32 bytes.
//     __device__ state identity() const { return 0; }
//     __device__ state lift(float x, std::int64_t index) const { return x * x; }
//     __device__ state combine(state a, state b) const { return a + b; }  // Associative and commutative.
//     __device__ float finish(state s, std::int64_t count) const { return rsqrtf(s / count + 1e-5F); }  // Optional.
//   };
//
// `lift` sees each element exactly once, in its own type, with the index that argmax would give it. An operator may
// hold data, device pointers included. Elements and outputs are of any trivially copyable type. A result converts
// to an 8-bit float by rounding to the nearest, and to an integer by truncating. Both saturate. outputs.hpp has the
// ways to write several outputs, and axisfold.cuh the rules that all calls share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/callers_operator.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// Each line's result, converted to the output's type. An empty line gives finish(identity(), 0). `value` may be
/// `outputs(...)`.
template <class Input, class Out, class Op, class... Options, detail::if_operands_or_group<Input, Out> = 0>
detail::outcome<Options...> reduce(Input x, Out value, const detail::view& layout, const axes& reduced, const Op& op,
                                   cudaStream_t stream = nullptr, const Options&... options) {
  const auto run = detail::device_runner(layout, reduced, stream, options...);
  return detail::report<Options...>(detail::run_reduce(run, x, value, op));
}

/// function(its line's result, the element) for each element, in the input's shape. Lines that fit on chip are read
/// once. `y` may be `x`, with the same strides. Elements that `lengths` or a mask removes get 0.
///
/// `y` may be `outputs(...)`. The option `with` gives the function further operands, and `line_outputs` also writes
/// each line's result.
template <class Input, class Out, class Op, class Function, class... Options,
          detail::if_operands_or_group<Input, Out> = 0>
detail::outcome<Options...> reduce_map(Input x, Out y, const detail::view& layout, const axes& reduced, const Op& op,
                                       const Function& function, cudaStream_t stream = nullptr,
                                       const Options&... options) {
  const auto run = detail::device_runner(layout, reduced, stream, options...);
  return detail::report<Options...>(detail::run_reduce_map(run, x, y, layout, op, function, options...));
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(reduce)
AXISFOLD_REFUSE_WRAPPED_POINTERS(reduce_map)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
