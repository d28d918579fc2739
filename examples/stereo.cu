// Winner-takes-all stereo. It adds the cost volumes of four paths as it reads them, and writes each pixel's cheapest
// disparity into a pitched 16-bit image. The lambda needs nvcc's --extended-lambda; a struct would not.
#include <axisfold/argminmax.cuh>

#include "support.hpp"

namespace af = axisfold;

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t height = 12;
  constexpr std::size_t width = 50;
  constexpr std::size_t pitch = 64;
  constexpr std::size_t disparities = 128;
  constexpr std::size_t volume = height * width * disparities;
  constexpr std::uint16_t untouched = 999;
  const auto costs = managed_array<std::uint8_t>(4 * volume);
  const auto image = managed_array<std::uint16_t>(height * pitch);

  // Each path alone prefers a wrong disparity, but all four find the true one fairly cheap.
  const auto truth = [](std::size_t pixel) { return 4 + pixel * 7 % (disparities - 4); };
  for (std::size_t i = 0; i < 4 * volume; ++i) {
    const std::size_t disparity = i % disparities;
    costs[i] = disparity == i / volume ? 0 : disparity == truth(i % volume / disparities) ? 50 : 200;
  }
  for (std::size_t i = 0; i < height * pitch; ++i) image[i] = untouched;

  const auto add = [] __device__(int a, int b, int c, int d) -> int { return a + b + c + d; };
  const std::uint8_t* path = costs.get();
  af::argmin(af::map(add, path, path + volume, path + 2 * volume, path + 3 * volume),
             af::tensor(image.get(), af::strided({height, width}, {pitch, 1})), {height, width, disparities}, 2);

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t i = 0; i < height * pitch; ++i) {
    right &= image[i] == (i % pitch < width ? truth(i / pitch * width + i % pitch) : untouched);
  }
  std::puts(right ? "Each pixel has its disparity, and the padding is untouched." : "The image is wrong.");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
