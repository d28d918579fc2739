// A residual add, an RMS norm and fp8 quantization for each token, in one call that reads each tensor once. The
// residual is updated in place, and the scales are written beside the quantized tokens.
#include <algorithm>
#include <axisfold/reduce.cuh>
#include <vector>

#include "quantizers.cuh"
#include "support.hpp"

namespace af = axisfold;

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t tokens = 24;
  constexpr std::size_t hidden = 4096;
  const auto x = managed_array<__nv_bfloat16>(tokens * hidden);
  const auto residual = managed_array<__nv_bfloat16>(tokens * hidden);
  const auto weight = managed_array<__nv_bfloat16>(hidden);
  const auto quantized = managed_array<__nv_fp8_e4m3>(tokens * hidden);
  const auto scales = managed_array<float>(tokens);
  std::vector<float> sums(tokens * hidden);
  for (std::size_t i = 0; i < hidden; ++i) weight[i] = __float2bfloat16(0.5F + static_cast<float>(i % 7) / 4);
  for (std::size_t i = 0; i < tokens * hidden; ++i) {
    const float size = i < hidden ? 0 : std::sqrt(static_cast<float>(i));  // The first token is all zeros.
    x[i] = __float2bfloat16(size * std::sin(static_cast<float>(i)));
    residual[i] = __float2bfloat16(size * std::cos(static_cast<float>(3 * i)));
    sums[i] = __bfloat162float(__float2bfloat16(__bfloat162float(x[i]) + __bfloat162float(residual[i])));
  }

  const quantizers::normalize_to_e4m3 normalize{1e-6F};
  af::reduce_map(af::map(quantizers::add_residual{}, x.get(), residual.get(), af::tensor(weight.get(), {hidden})),
                 af::outputs(quantized.get(), residual.get()), {tokens, hidden}, 1, normalize, normalize, nullptr,
                 af::line_outputs(scales.get(), nullptr));

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t token = 0; token < tokens; ++token) {
    double squares = 0;
    for (std::size_t i = token * hidden; i < (token + 1) * hidden; ++i) squares += double{sums[i]} * sums[i];
    float greatest = 0;
    for (std::size_t i = token * hidden; i < (token + 1) * hidden; ++i) {
      const double normal = sums[i] / std::sqrt(squares / hidden + 1e-6) * __bfloat162float(weight[i % hidden]);
      const double wanted = normal / scales[token];
      const auto got = static_cast<float>(quantized[i]);
      // e4m3 has three bits after the point, and steps of 2^-9 near 0.
      right &=
          std::abs(got - wanted) <= std::max(std::abs(wanted) / 15.9, 1e-3) && __bfloat162float(residual[i]) == sums[i];
      greatest = std::max(greatest, std::abs(got));
    }
    right &= scales[token] > 0 && greatest == (token == 0 ? 0 : quantizers::largest_e4m3);
  }
  std::puts(right ? "The tokens, their scales and the residual are right." : "The quantization is wrong.");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
