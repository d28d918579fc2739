// The launches of cross_entropy. Several files instantiate them.
#pragma once

#include "elements.cuh"

namespace axisfold_torch::launch {

/// Calls `run(a zero of the element type, options...)` with as few options as the labels need, since each takes
/// registers.
template <class... Step, class Run>
void with_labels(const call& on, const labels& given, Run run) {
  for_real(on.x.type, [&](auto zero) {
    const af::class_weights weights{static_cast<real_of<decltype(zero)>*>(given.class_weights)};
    if (given.smoothing.share == 0) return given.class_weights == nullptr ? run(zero) : run(zero, weights);
    if constexpr (sizeof...(Step) == 0) run(zero, given.smoothing);
    if constexpr (sizeof...(Step) != 0) run(zero, given.smoothing, weights);
  });
}

template <class... Step>
void cross_entropy(const call& on, const labels& given, void* losses, Step... step) {
  with_labels<Step...>(on, given, [&](auto zero, const auto&... options) {
    using T = decltype(zero);
    af::cross_entropy(on.x.as<T>(), given.targets, static_cast<real_of<T>*>(losses), on.x.layout, on.axes, on.stream,
                      on.scratch, given.ignored, step..., options...);
  });
}

template <class... Step>
void cross_entropy_gradient(const call& on, const labels& given, const array& weights, void* losses, const array& dx,
                            Step... step) {
  with_labels<Step...>(on, given, [&](auto zero, const auto&... options) {
    using T = decltype(zero);
    af::cross_entropy(on.x.as<T>(), given.targets, static_cast<real_of<T>*>(losses), on.x.layout, on.axes, on.stream,
                      on.scratch, given.ignored, af::gradient{dx.tensor<T>(), weights.tensor<real_of<T>>()}, step...,
                      options...);
  });
}

}  // namespace axisfold_torch::launch
