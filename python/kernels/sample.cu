#include "elements.cuh"

namespace axisfold_torch::launch {

void sample(const call& on, const array& uniforms, const filters& given, int64_t* index) {
  for_real(on.x.type, [&](auto zero) {
    const auto with_scale = [&](auto scale) {
      const auto with_uniforms = [&](auto each) {
        af::sample(on.x.as<decltype(zero)>(), each, index, on.x.layout, on.axes, on.stream, on.scratch, scale,
                   given.top_k, given.top_p, given.min_p);
      };
      uniforms.type == element::f64 ? with_uniforms(uniforms.tensor<double>())
                                    : with_uniforms(uniforms.tensor<float>());
    };
    given.line_scales != nullptr ? with_scale(af::line_scales{given.line_scales}) : with_scale(af::scale{given.scale});
  });
}

}  // namespace axisfold_torch::launch
