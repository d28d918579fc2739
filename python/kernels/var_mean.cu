#include "elements.cuh"

namespace axisfold_torch::launch {

void var_mean(const call& on, double correction, void* variance, void* mean) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    af::var_mean(on.x.as<T>(), static_cast<T*>(variance), static_cast<T*>(mean), on.x.layout, on.axes, on.stream,
                 on.scratch, af::correction{correction});
  });
}

}  // namespace axisfold_torch::launch
