// Keypoints to a fraction of a pixel: the mean position under each heatmap's softmax, in one read.
#include <axisfold/reduce.cuh>
#include <cmath>

#include "support.hpp"

namespace {

struct soft_argmax {
  /// Sums of exp(score - top), alone and times each coordinate.
  struct state {
    float top, weight, column, row;
  };

  int width;

  __device__ static state identity() { return {-1e30F, 0, 0, 0}; }

  /// The index counts row-major over the reduced axes.
  [[nodiscard]] __device__ state lift(float score, std::int64_t index) const {
    const int row = static_cast<int>(index) / width;
    return {score, 1, static_cast<float>(static_cast<int>(index) - row * width), static_cast<float>(row)};
  }

  __device__ static state combine(state a, state b) {
    const float top = fmaxf(a.top, b.top);
    const float of_a = __expf(a.top - top);
    const float of_b = __expf(b.top - top);
    return {top, a.weight * of_a + b.weight * of_b, a.column * of_a + b.column * of_b, a.row * of_a + b.row * of_b};
  }

  __device__ static float2 finish(state all, std::int64_t /*count*/) {
    return {all.column / all.weight, all.row / all.weight};
  }
};

float2 true_position(std::size_t joint) {
  const auto step = static_cast<float>(joint);
  return {10.25F + 3.1F * step, 80.5F - 4.3F * step};
}

}  // namespace

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t joints = 17;
  constexpr std::size_t height = 96;
  constexpr std::size_t width = 72;
  const auto heatmaps = managed_array<float>(joints * height * width);
  const auto found = managed_array<float2>(joints);

  // Stands in for the network: the logarithm of a Gaussian around each joint.
  for (std::size_t i = 0; i < joints * height * width; ++i) {
    const float2 centre = true_position(i / (height * width));
    const float across = static_cast<float>(i % width) - centre.x;
    const float down = static_cast<float>(i / width % height) - centre.y;
    heatmaps[i] = -(across * across + down * down) / 8;
  }

  axisfold::reduce(heatmaps.get(), found.get(), {joints, height, width}, {1, 2}, soft_argmax{width});

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t joint = 0; joint < joints; ++joint) {
    std::printf("joint %2zu is at (%5.2f, %5.2f)\n", joint, found[joint].x, found[joint].y);
    right &= std::hypot(found[joint].x - true_position(joint).x, found[joint].y - true_position(joint).y) < 0.01F;
  }
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
