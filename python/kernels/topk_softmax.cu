#include "elements.cuh"

namespace axisfold_torch::launch {

void topk_softmax(const call& on, int64_t k, double scale, bool logarithmic, bool renormalizes, void* y,
                  int64_t* index) {
  for_real(on.x.type, [&](auto zero) {
    const auto* x = on.x.as<decltype(zero)>();
    auto* values = static_cast<decltype(zero)*>(y);
    const auto run = [&](const auto&... options) {
      logarithmic ? af::topk_log_softmax(x, values, index, on.x.layout, on.axes, k, on.stream, options...)
                  : af::topk_softmax(x, values, index, on.x.layout, on.axes, k, on.stream, options...);
    };
    renormalizes ? run(on.scratch, af::scale{scale}, af::renormalize) : run(on.scratch, af::scale{scale});
  });
}

}  // namespace axisfold_torch::launch
