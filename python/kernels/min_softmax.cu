#include "elements.cuh"

namespace axisfold_torch::launch {

void min_softmax(const call& on, void* y) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    af::min_softmax(on.x.as<T>(), static_cast<T*>(y), on.x.layout, af::reduce_axis{on.axes[0]},
                    af::softmax_axis{on.axes[1]}, on.stream, on.scratch);
  });
}

}  // namespace axisfold_torch::launch
