// Sums, means and variances.
//
// They take float, double, __half and __nv_bfloat16, and write the input's type, or float from a 16-bit input. Outputs
// are dense and row-major, with the input's shape less the reduced axes. Results repeat bit for bit from run to run.
// Options: lengths, a strategy, workspace. axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/calls/moments.cuh>
#include <axisfold/detail/calls/sum.cuh>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// Each line's sum, within 2e-6 (double: 1e-14) of the sum of its magnitudes at any length. An empty line gives 0.
/// It also takes integers and bool, and adds them into int64_t, modulo 2^64.
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> sum(Input x, Out value, const detail::view& layout, const axes& reduced,
                                cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::sum, stream, options...).run(layout, reduced, x, value);
}

/// Each line's sum over its count. An empty line gives NaN.
template <class Input, class Out, class... Options, detail::if_operands<Input, Out> = 0>
detail::outcome<Options...> mean(Input x, Out value, const detail::view& layout, const axes& reduced,
                                 cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::mean, stream, options...).run(layout, reduced, x, value);
}

/// Each line's variance and mean, in one read. The variance is within 1e-4 (double: 1e-12) relative, however large the
/// mean. It divides by the count less the option `correction`, which is 1 by default, and is NaN unless that is
/// positive.
template <class Input, class Variance, class Mean, class... Options, detail::if_operands<Input, Variance, Mean> = 0>
detail::outcome<Options...> var_mean(Input x, Variance variance, Mean mean, const detail::view& layout,
                                     const axes& reduced, cudaStream_t stream = nullptr, const Options&... options) {
  return detail::device_call(detail::calls::var_mean, stream, options...).run(layout, reduced, x, variance, mean);
}

/// The variance alone.
template <class Input, class Variance, class... Options, detail::if_operands<Input, Variance> = 0>
detail::outcome<Options...> var_mean(Input x, Variance variance, std::nullptr_t /*mean*/, const detail::view& layout,
                                     const axes& reduced, cudaStream_t stream = nullptr, const Options&... options) {
  return axisfold::var_mean(x, variance, static_cast<detail::element_in<Variance>*>(nullptr), layout, reduced, stream,
                            options...);
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(sum)
AXISFOLD_REFUSE_WRAPPED_POINTERS(mean)
AXISFOLD_REFUSE_WRAPPED_POINTERS(var_mean)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
