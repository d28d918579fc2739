// The launch of sample. A file instantiates it with a bit mask, and another without.
#pragma once

#include "elements.cuh"

namespace axisfold_torch::launch {

template <class... Mask>
void sample(const call& on, const array& uniforms, const filters& given, int64_t* index, Mask... mask) {
  for_real(on.x.type, [&](auto zero) {
    const auto with_scale = [&](auto scale) {
      const auto with_uniforms = [&](auto each) {
        af::sample(on.x.as<decltype(zero)>(), each, index, on.x.layout, on.axes, on.stream, on.scratch, scale,
                   given.top_k, given.top_p, given.min_p, mask...);
      };
      uniforms.type == element::f64 ? with_uniforms(uniforms.tensor<double>())
                                    : with_uniforms(uniforms.tensor<float>());
    };
    given.line_scales != nullptr ? with_scale(af::line_scales{given.line_scales}) : with_scale(af::scale{given.scale});
  });
}

}  // namespace axisfold_torch::launch
