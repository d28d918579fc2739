#include "elements.cuh"

namespace axisfold_torch::launch {

void min_softmax_to_float(const call& on, float* y) {
  const auto from = [&](const auto* x) {
    af::min_softmax(x, y, on.x.layout, af::reduce_axis{on.axes[0]}, af::softmax_axis{on.axes[1]}, on.stream,
                    on.scratch);
  };
  on.x.type == element::f16 ? from(on.x.as<__half>()) : from(on.x.as<__nv_bfloat16>());
}

}  // namespace axisfold_torch::launch
