#include "elements.cuh"

namespace axisfold_torch::launch {

void cross_entropy_gradient(const call& on, const labels& given, const array& weights, void* losses, void* dx) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    af::cross_entropy(on.x.as<T>(), given.targets, static_cast<real_of<T>*>(losses), on.x.layout, on.axes, on.stream,
                      on.scratch, given.ignored, given.smoothing,
                      af::gradient{static_cast<T*>(dx), weights.tensor<real_of<T>>()});
  });
}

}  // namespace axisfold_torch::launch
