// Segmentation labels from channels-last scores, where 19 classes are padded to 24 channels. Nothing is copied.
#include <axisfold/argminmax.cuh>

#include "support.hpp"

namespace af = axisfold;

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t height = 8;
  constexpr std::size_t width = 40;
  constexpr std::size_t classes = 19;
  constexpr std::size_t channels = 24;
  const auto scores = managed_array<__half>(height * width * channels);
  const auto labels = managed_array<int>(height * width);

  // Stands in for the network: diagonal bands of classes, and padding that would win if it counted.
  const auto band = [](std::size_t pixel) { return (pixel / width + pixel % width) / 3 % classes; };
  for (std::size_t i = 0; i < height * width * channels; ++i) {
    const std::size_t channel = i % channels;
    scores[i] = __float2half(channel >= classes ? 99.0F : static_cast<float>(channel == band(i / channels)));
  }

  af::argmax(scores.get(), labels.get(), af::strided({height, width, classes}, {width * channels, channels, 1}), -1);

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t pixel = 0; pixel < height * width; ++pixel) {
    std::printf("%c%s", 'a' + labels[pixel], (pixel + 1) % width == 0 ? "\n" : "");
    right &= labels[pixel] == static_cast<int>(band(pixel));
  }
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
