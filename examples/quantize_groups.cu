// Two more kinds of dynamic quantization: fp8 for each group of 128, whose scales are powers of two in column-major
// order, and int8 for each row, with a zero point.
#include <algorithm>
#include <axisfold/reduce.cuh>

#include "quantizers.cuh"
#include "support.hpp"

namespace af = axisfold;

namespace {

constexpr std::size_t rows = 20;
constexpr std::size_t groups = 6;
constexpr std::size_t group_size = 128;
constexpr std::size_t columns = groups * group_size;

bool quantizes_groups(const float* x) {
  const auto quantized = managed_array<__nv_fp8_e4m3>(rows * columns);
  const auto scales = managed_array<float>(groups * rows);

  const af::tensor column_major(scales.get(), af::strided({rows, groups}, {1, rows}));
  af::reduce_map(x, quantized.get(), {rows, groups, group_size}, 2, quantizers::power_of_two_scale{},
                 quantizers::to_fp8{}, nullptr, af::line_outputs(column_major, nullptr));

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t group = 0; group < rows * groups; ++group) {
    const float scale = scales[group % groups * rows + group / groups];
    float greatest = 0;
    for (std::size_t i = group * group_size; i < (group + 1) * group_size; ++i) {
      right &= static_cast<float>(quantized[i]) == static_cast<float>(__nv_fp8_e4m3(x[i] / scale));
      greatest = std::max(greatest, std::abs(x[i] / scale));
    }
    int exponent = 0;
    right &= std::frexp(scale, &exponent) == 0.5F && greatest > 224 && greatest <= 448;
  }
  return right;
}

bool quantizes_with_zero_point(const float* x) {
  const auto quantized = managed_array<std::int8_t>(rows * columns);
  const auto scales = managed_array<float>(rows);
  const auto zero_points = managed_array<int>(rows);

  const quantizers::range_with_zero_point range;
  af::reduce_map(x, quantized.get(), {rows, columns}, 1, range, range, nullptr,
                 af::line_outputs(scales.get(), zero_points.get(), nullptr));

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = row * columns; i < (row + 1) * columns; ++i) {
      right &= std::abs(static_cast<float>(quantized[i] - zero_points[row]) - x[i] / scales[row]) <= 0.501F;
    }
    const auto [least, greatest] = std::minmax_element(&quantized[row * columns], &quantized[row * columns] + columns);
    right &= *least == -128 && *greatest >= 126;
  }
  return right;
}

}  // namespace

int main() {
  if (count_gpus() == 0) return skipped;
  const auto x = managed_array<float>(rows * columns);
  for (std::size_t i = 0; i < rows * columns; ++i) {
    x[i] = (std::sin(static_cast<float>(i)) + 0.4F) * std::exp2(static_cast<float>(i % 1013) / 100);
  }
  const bool right = quantizes_groups(x.get()) && quantizes_with_zero_point(x.get());
  std::puts(right ? "Both quantizations are right." : "A quantization is wrong.");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
