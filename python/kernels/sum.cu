#include "elements.cuh"

namespace axisfold_torch::launch {

void sum(const call& on, bool averages, void* value) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    averages ? af::mean(on.x.as<T>(), static_cast<T*>(value), on.x.layout, on.axes, on.stream, on.scratch)
             : af::sum(on.x.as<T>(), static_cast<T*>(value), on.x.layout, on.axes, on.stream, on.scratch);
  });
}

void range(const call& on, void* least, void* greatest) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    af::aminmax(on.x.as<T>(), static_cast<T*>(least), static_cast<T*>(greatest), on.x.layout, on.axes, on.stream,
                on.scratch);
  });
}

}  // namespace axisfold_torch::launch
