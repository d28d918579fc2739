// The softmax of attention scores with a sink for each head and a length for each query, and its logsumexp.
#include <axisfold/reduce.cuh>

#include "attention_sink.cuh"
#include "support.hpp"

namespace af = axisfold;

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t heads = 4;
  constexpr std::size_t tokens = 96;
  constexpr std::size_t rows = heads * tokens;
  const auto scores = managed_array<float>(rows * tokens);
  const auto weights = managed_array<float>(rows * tokens);
  const auto logsumexps = managed_array<float>(rows);
  const auto of_heads = managed_array<float>(heads);
  const auto lengths = managed_array<int>(tokens);
  for (std::size_t i = 0; i < rows * tokens; ++i) scores[i] = static_cast<float>(i * 37 % 101) / 2;
  for (std::size_t head = 0; head < heads; ++head) of_heads[head] = 0.5F + 3 * static_cast<float>(head);
  for (std::size_t query = 0; query < tokens; ++query) lengths[query] = static_cast<int>(query);

  af::reduce_map(af::map(sinks::scale_and_pad{0.125F}, scores.get(), af::tensor(of_heads.get(), {heads, 1, 1}),
                         af::tensor(lengths.get(), {tokens, 1}), af::coordinate{2}),
                 weights.get(), {heads, tokens, tokens}, 2, sinks::softmax{}, sinks::softmax{}, nullptr,
                 af::line_outputs(logsumexps.get(), nullptr, nullptr));

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t row = 0; row < rows; ++row) {
    const auto odds = [&](std::size_t key) {
      return key < row % tokens ? std::exp(scores[row * tokens + key] / 8.0) : 0;
    };
    double total = std::exp(double{of_heads[row / tokens]});
    for (std::size_t key = 0; key < tokens; ++key) total += odds(key);
    for (std::size_t key = 0; key < tokens; ++key) {
      right &= std::abs(weights[row * tokens + key] - odds(key) / total) <= 1e-5 * odds(key) / total;
    }
    right &= std::abs(logsumexps[row] - std::log(total)) <= 1e-5 * std::log(total);
  }
  std::puts(right ? "The weights are right, and the sinks have the rest." : "The weights are wrong.");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
