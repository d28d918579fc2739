// A layer norm over the channels of an NCHW tensor, in place and in one read, from an operator of our own.
#include <axisfold/reduce.cuh>
#include <cmath>

#include "support.hpp"

namespace {

/// Welford's running mean and squared deviations, in the form that merges two parts.
struct welford {
  struct state {
    float count, mean, squares;
  };
  struct result {
    float mean, inverse_deviation;
  };

  __device__ static state identity() { return {0, 0, 0}; }
  __device__ static state lift(float x, std::int64_t /*index*/) { return {1, x, 0}; }

  __device__ static state combine(state a, state b) {
    const float share = __fdividef(b.count, fmaxf(a.count + b.count, 1));
    const float gap = b.mean - a.mean;
    return {a.count + b.count, a.mean + gap * share, a.squares + b.squares + gap * gap * share * a.count};
  }

  __device__ static result finish(state line, std::int64_t /*count*/) {
    return {line.mean, rsqrtf(line.squares / line.count + 1e-5F)};
  }
};

struct standardize {
  __device__ float operator()(welford::result line, float x) const { return (x - line.mean) * line.inverse_deviation; }
};

}  // namespace

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t channels = 96;
  constexpr std::size_t side = 56;
  constexpr std::size_t pixels = side * side;
  const auto x = managed_array<float>(channels * pixels);
  for (std::size_t i = 0; i < channels * pixels; ++i) x[i] = static_cast<float>(100 + i * i % 23);

  axisfold::reduce_map(x.get(), x.get(), {1, channels, side, side}, 1, welford{}, standardize{});

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    double mean = 0;
    double variance = 0;
    for (std::size_t i = pixel; i < channels * pixels; i += pixels) {
      mean += x[i] / channels;
      variance += x[i] * x[i] / channels;
    }
    if (pixel == 0) std::printf("The first pixel now has mean %.4f and variance %.4f.\n", mean, variance);
    right &= std::abs(mean) < 1e-4 && std::abs(variance - 1) < 1e-4;
  }
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
