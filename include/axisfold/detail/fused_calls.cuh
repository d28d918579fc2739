// The fused calls are a softmax whose source takes the extremes as it reads.
#pragma once

#include <axisfold/detail/extremum_calls.cuh>
#include <axisfold/detail/host/plan_fused.hpp>
#include <axisfold/detail/kernels/folded_source.cuh>
#include <axisfold/detail/softmax_calls.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
folded_source<T> folded_source_of(direction wanted, const T* x, const fused_tensor& fused) {
  return {reinterpret_cast<const bits_of<T>*>(x), running_extremes<T>(wanted), fused.input.extents[fused.folded_axis],
          fused.input.strides[fused.folded_axis]};
}

/// Returns false, and launches nothing, where the planner prefers two passes.
template <class T, class Out>
bool fuse_in_one_kernel(direction wanted, const T* x, Out* y, const fused_tensor& fused, const settings& options,
                        cudaStream_t stream) {
  if (!fused.input.is_dense()) return false;
  const auto source = folded_source_of(wanted, x, {fused.input.dense(), fused.folded_axis, fused.softmax_axis});
  const auto sink = softmax_sink<probability, T>(y);
  reduction<kernel_set::tiles, folded_source<T>, exp_sum<T>, std::decay_t<decltype(sink)>> softmax(
      source, exp_sum<T>::of(options), sink, simplify(fused.extremes().dense(), {false, true}), options, stream);
  const auto planned = plan_fused(softmax.description(), {source.length, source.pitch, source.alignment()});
  if (planned) softmax.run(*planned);
  return planned.has_value();
}

/// Writes the extremes into y, then takes their softmax in place.
template <class T, class Out>
void fuse_in_two_passes(direction wanted, const T* x, Out* y, const fused_tensor& fused, settings options,
                        cudaStream_t stream) {
  const extremum_sink<T, Out> sink{{}, reinterpret_cast<bits_of<Out>*>(y)};
  reduce_by_order<kernel_set::all>(wanted, x, sink, fused.input.reducing(fused.folded_axis), false, options, stream);
  options.chosen = nullptr;
  take_softmax<probability, kernel_set::all>(y, y, fused.extremes().dense(), options, stream);
}

template <class T, class Out, class... Options>
void fused_call(const char* call, direction wanted, const T* x, Out* y, const view& layout, reduce_axis folded,
                softmax_axis normalized, cudaStream_t stream, const Options&... given) {
  if constexpr (takes_softmax<T, Out>()) {
    const settings options = fused_options::gather(given...);
    const fused_tensor fused = check_fused(call, x, y, layout, folded, normalized, options);
    if (fused.extremes().size() == 0) return;

    if constexpr (names_strategy<Options...> || count_of<settings, Options...> > 0) {
      if (options.strategy != strategy_kind::fastest) {
        return reduce<kernel_set::general>(folded_source_of(wanted, x, fused), exp_sum<T>::of(options),
                                           softmax_sink<probability, T>(y), fused.extremes(), false, options, stream);
      }
    }
    if constexpr (!names_strategy<Options...>) {
      if constexpr (std::is_same_v<T, Out>) {
        // Each element is then its own extreme, and the kernels are those of the second pass.
        if (fused.input.extents[fused.folded_axis] == 1) {
          return take_softmax<probability, kernel_set::all>(x, y, fused.extremes(), options, stream);
        }
      }
      if (!fuse_in_one_kernel(wanted, x, y, fused, options, stream)) {
        fuse_in_two_passes(wanted, x, y, fused, options, stream);
      }
    }
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
