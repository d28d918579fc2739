// What the order-based calls share.
#pragma once

#include <axisfold/detail/ops/extremum_sink.cuh>
#include <axisfold/detail/reduction.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <kernel_set Kernels, class T, class Sink>
void reduce_by_order(direction wanted, const T* x, const Sink& sink, const tensor& input, bool indexed,
                     const settings& options, cudaStream_t stream) {
  const extremum<format_of<T>> op{order<format_of<T>>::template of<T>(wanted, options)};
  reduce<Kernels>(source_of(x, input), op, sink, input, indexed, options, stream);
}

/// Either output may be no_output.
template <class T, class Value, class Index, class... Options>
void extremum_call(const char* call, direction wanted, const T* x, Value* value, Index* index, const view& layout,
                   const axes& reduced, cudaStream_t stream, const Options&... given) {
  if constexpr (takes_ordered<T, Value>() && takes_index<Index>()) {
    const settings options = extremum_options<Index>::gather(given...);
    const tensor input = check_extremum(call, x, value, index, layout, reduced, options);
    const extremum_sink<format_of<T>> sink{index_output(index), reinterpret_cast<bits_of<T>*>(value)};
    reduce_by_order<kernels_for<Options...>>(wanted, x, sink, input, is_index<Index>, options, stream);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
