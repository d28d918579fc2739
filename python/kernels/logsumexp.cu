#include "elements.cuh"

namespace axisfold_torch::launch {

void logsumexp(const call& on, double scale, void* value) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    af::logsumexp(on.x.as<T>(), static_cast<T*>(value), on.x.layout, on.axes, on.stream, on.scratch, af::scale{scale});
  });
}

}  // namespace axisfold_torch::launch
