// The softmax of attention scores in one read, with a soft cap, ALiBi's penalty for distance, and a mask for padding.
#include <axisfold/softmax.cuh>
#include <cmath>

#include "support.hpp"

namespace af = axisfold;

namespace {

struct adjust {
  float cap;

  __host__ __device__ float operator()(float score, float slope, std::int64_t query, std::int64_t key) const {
    return cap * tanhf(score / cap) - slope * fabsf(static_cast<float>(query - key));
  }
};

}  // namespace

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t batch = 2;
  constexpr std::size_t heads = 4;
  constexpr std::size_t tokens = 96;
  constexpr std::size_t rows = batch * heads * tokens;
  const auto scores = managed_array<float>(rows * tokens);
  const auto weights = managed_array<float>(rows * tokens);
  const auto slopes = managed_array<float>(heads);
  const auto is_real = managed_array<bool>(batch * tokens);
  for (std::size_t i = 0; i < rows * tokens; ++i) scores[i] = static_cast<float>(i * 37 % 101) / 2;
  for (std::size_t head = 0; head < heads; ++head) slopes[head] = std::exp2(-2.0F * static_cast<float>(head + 1));
  for (std::size_t i = 0; i < batch * tokens; ++i) is_real[i] = i < tokens + 60;  // The second sequence is shorter.

  const adjust capped{30};
  af::softmax(
      af::map(capped, scores.get(), af::tensor(slopes.get(), {heads, 1, 1}), af::coordinate{2}, af::coordinate{3}),
      weights.get(), {batch, heads, tokens, tokens}, 3, nullptr, af::mask(is_real.get(), {batch, 1, 1, tokens}));

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto odds = [&](std::size_t key) {
      const float logit = capped(scores[row * tokens + key], slopes[row / tokens % heads],
                                 static_cast<std::int64_t>(row % tokens), static_cast<std::int64_t>(key));
      return is_real[row / tokens / heads * tokens + key] ? std::exp(double{logit}) : 0;
    };
    double total = 0;
    for (std::size_t key = 0; key < tokens; ++key) total += odds(key);
    for (std::size_t key = 0; key < tokens; ++key) {
      right &= std::abs(weights[row * tokens + key] - odds(key) / total) <= 1e-4 * odds(key) / total;
    }
  }
  std::puts(right ? "The weights are right, and padding has none." : "The weights are wrong.");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
