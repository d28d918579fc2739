#include "elements.cuh"

namespace axisfold_torch::launch {

void filtered_softmax(const call& on, const filters& given, bool logarithmic, void* y) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    const auto run = [&](const auto&... options) {
      logarithmic ? af::log_softmax(on.x.as<T>(), static_cast<T*>(y), on.x.layout, on.axes, on.stream, options...)
                  : af::softmax(on.x.as<T>(), static_cast<T*>(y), on.x.layout, on.axes, on.stream, options...);
    };
    run(on.scratch, af::scale{given.scale}, given.top_k, given.top_p, given.min_p);
  });
}

}  // namespace axisfold_torch::launch
