#include "elements.cuh"

namespace axisfold_torch::launch {

void segment_reduce(const call& on, const af::segments& cuts, segment_reduction wanted, void* value) {
  for_real(on.x.type, [&](auto zero) {
    const auto* x = on.x.as<decltype(zero)>();
    auto* y = static_cast<decltype(zero)*>(value);
    if (wanted == segment_reduction::sum) af::sum(x, y, on.x.layout, on.axes, on.stream, on.scratch, cuts);
    if (wanted == segment_reduction::mean) af::mean(x, y, on.x.layout, on.axes, on.stream, on.scratch, cuts);
    if (wanted == segment_reduction::max) af::amax(x, y, on.x.layout, on.axes, on.stream, on.scratch, cuts);
    if (wanted == segment_reduction::min) af::amin(x, y, on.x.layout, on.axes, on.stream, on.scratch, cuts);
  });
}

void segment_softmax(const call& on, const af::segments& cuts, void* y) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    af::softmax(on.x.as<T>(), static_cast<T*>(y), on.x.layout, on.axes, on.stream, on.scratch, cuts);
  });
}

}  // namespace axisfold_torch::launch
