#include "elements.cuh"

namespace axisfold_torch::launch {

void index_of_extreme(const call& on, bool greatest, void* value, int64_t* index) {
  for_ordered(on.x.type, [&](auto zero) {
    const auto* x = on.x.as<decltype(zero)>();
    if (auto* values = static_cast<decltype(zero)*>(value)) {
      greatest ? af::max_with_index(x, values, index, on.x.layout, on.axes, on.stream, on.scratch)
               : af::min_with_index(x, values, index, on.x.layout, on.axes, on.stream, on.scratch);
    } else {
      greatest ? af::argmax(x, index, on.x.layout, on.axes, on.stream, on.scratch)
               : af::argmin(x, index, on.x.layout, on.axes, on.stream, on.scratch);
    }
  });
}

}  // namespace axisfold_torch::launch
