#include "elements.cuh"

namespace axisfold_torch::launch {

void topk(const call& on, int64_t k, bool greatest, void* value, int64_t* index) {
  for_ordered(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    const auto run = [&](auto... order) {
      af::topk(on.x.as<T>(), static_cast<T*>(value), index, on.x.layout, on.axes, k, on.stream, on.scratch, order...);
    };
    greatest ? run() : run(af::smallest);
  });
}

}  // namespace axisfold_torch::launch
