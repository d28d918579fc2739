// The launches of cross_entropy. Several files instantiate them.
#pragma once

#include "elements.cuh"

namespace axisfold_torch::launch {

/// Calls `run(a zero of the element type, options...)` with as few options as the labels need, since each takes
/// registers.
template <class... Step, class Run>
void with_labels(const call& on, const labels& given, Run run) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    const auto run_weighted = [&](auto... others) {
      if (given.class_weights->type == element::f32) {
        run(zero, af::class_weights{given.class_weights->as<float>()}, others...);
      } else {
        run(zero, af::class_weights{given.class_weights->as<T>()}, others...);
      }
    };
    if (given.smoothing.share == 0) return given.class_weights ? run_weighted() : run(zero);
    if constexpr (sizeof...(Step) == 0) run(zero, given.smoothing);
    if constexpr (sizeof...(Step) != 0) run_weighted(given.smoothing);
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
