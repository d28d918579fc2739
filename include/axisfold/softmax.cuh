// The softmax family.
//
// It takes float, double, __half and __nv_bfloat16, and writes the input's type, or float from a 16-bit input.
// Results are within 2e-5 relative for float, 1e-12 for double and one unit in the last place for 16 bits.
// Options: scale or line_scales, lengths, a strategy, workspace. axisfold.cuh has the rules that all calls share.
#pragma once

#include <axisfold/detail/hide_macros.hpp>
#include <axisfold/detail/platform/require_cuda.cuh>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/detail/softmax_calls.cuh>
#include <axisfold/detail/wrapped_pointers.hpp>

namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

/// exp(x) over its line's sum, dense and row-major in the input's shape. `y` may be `x` if that is dense.
/// A line with NaN or +inf, or of nothing but -inf, becomes all NaN.
template <class T, class Out, class... Options>
void softmax(const T* x, Out* y, const detail::view& layout, const axes& reduced, cudaStream_t stream = nullptr,
             const Options&... options) {
  detail::softmax_call<detail::probability>("softmax", x, y, layout, reduced, stream, options...);
}

/// The logarithm of softmax, without its underflow.
template <class T, class Out, class... Options>
void log_softmax(const T* x, Out* y, const detail::view& layout, const axes& reduced, cudaStream_t stream = nullptr,
                 const Options&... options) {
  detail::softmax_call<detail::log_probability>("log_softmax", x, y, layout, reduced, stream, options...);
}

/// log(sum(exp(x))) of each line: NaN if it has a NaN, else +inf if it has +inf, and -inf if it is empty or all -inf.
template <class T, class Out, class... Options>
void logsumexp(const T* x, Out* value, const detail::view& layout, const axes& reduced, cudaStream_t stream = nullptr,
               const Options&... options) {
  using namespace detail;
  if constexpr (takes_softmax<T, Out>()) {
    const settings given = softmax_options::gather(options...);
    const tensor input = check_logsumexp("logsumexp", x, value, layout, reduced, given);
    const logsumexp_sink<T, Out> sink{reinterpret_cast<bits_of<Out>*>(value)};
    detail::reduce<kernels_for<Options...>>(source_of(x, input), exp_sum<T>::of(given), sink, input, false, given,
                                            stream);
  }
}

/// Each line's argmax, and the log_softmax of that element, in one read.
template <class T, class Index, class Out, class... Options>
void argmax_logprob(const T* x, Index* index, Out* logprob, const detail::view& layout, const axes& reduced,
                    cudaStream_t stream = nullptr, const Options&... options) {
  using namespace detail;
  if constexpr (takes_softmax<T, Out>() && takes_index<Index>()) {
    const settings given = softmax_options::gather(options...);
    const tensor input = check_extremum("argmax_logprob", x, logprob, index, layout, reduced, given);
    const both<extremum<T>, exp_sum<T>> op{{order<T>::template of<T>(direction::greatest, given)},
                                           exp_sum<T>::of(given)};
    const logprob_sink<T, Out> sink{index_output(index), reinterpret_cast<bits_of<Out>*>(logprob)};
    detail::reduce<kernels_for<Options...>>(source_of(x, input), op, sink, input, true, given, stream);
  }
}

AXISFOLD_REFUSE_WRAPPED_POINTERS(softmax)
AXISFOLD_REFUSE_WRAPPED_POINTERS(log_softmax)
AXISFOLD_REFUSE_WRAPPED_POINTERS(logsumexp)
AXISFOLD_REFUSE_WRAPPED_POINTERS(argmax_logprob)

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
