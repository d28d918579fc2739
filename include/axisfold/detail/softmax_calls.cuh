// What the calls that write a softmax share.
#pragma once

#include <axisfold/detail/ops/softmax_sinks.cuh>
#include <axisfold/detail/reduction.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <template <class> class Formula, class T, class Out>
mapping_sink<T, Out, Formula<T>> softmax_sink(Out* y) {
  return {reinterpret_cast<bits_of<Out>*>(y)};
}

template <template <class> class Formula, kernel_set Kernels, class T, class Out>
void take_softmax(const T* x, Out* y, const tensor& input, const settings& options, cudaStream_t stream) {
  reduce<Kernels>(source_of(x, input), exp_sum<T>::of(options), softmax_sink<Formula, T>(y), input, false, options,
                  stream);
}

template <template <class> class Formula, class T, class Out, class... Options>
void softmax_call(const char* call, const T* x, Out* y, const view& layout, const axes& reduced, cudaStream_t stream,
                  const Options&... given) {
  if constexpr (takes_softmax<T, Out>()) {
    const settings options = softmax_options::gather(given...);
    const tensor input = check_softmax(call, x, y, layout, reduced, options);
    take_softmax<Formula, kernels_for<Options...>>(x, y, input, options, stream);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
