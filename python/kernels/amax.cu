#include "elements.cuh"

namespace axisfold_torch::launch {

void extreme(const call& on, bool greatest, void* value) {
  for_ordered(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    greatest ? af::amax(on.x.as<T>(), static_cast<T*>(value), on.x.layout, on.axes, on.stream, on.scratch)
             : af::amin(on.x.as<T>(), static_cast<T*>(value), on.x.layout, on.axes, on.stream, on.scratch);
  });
}

}  // namespace axisfold_torch::launch
