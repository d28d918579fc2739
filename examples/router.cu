// A mixture-of-experts router: each token's eight best experts, with weights that add up to 1.
#include <axisfold/topk.cuh>
#include <cmath>

#include "support.hpp"

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr int tokens = 8192;
  constexpr int experts = 256;
  constexpr int chosen = 8;
  const auto scores = managed_array<float>(std::size_t{tokens} * experts);
  const auto weights = managed_array<float>(std::size_t{tokens} * chosen);
  const auto routes = managed_array<std::uint8_t>(std::size_t{tokens} * chosen);
  // A token likes the expert with its own number best, and each later one half as much.
  for (int i = 0; i < tokens * experts; ++i) {
    scores[i] = -std::log(2.0F) * static_cast<float>((i - i / experts) % experts);
  }

  axisfold::topk_softmax(scores.get(), weights.get(), routes.get(), {tokens, experts}, 1, chosen, nullptr,
                         axisfold::renormalize);
  check(cudaDeviceSynchronize());

  bool right = true;
  for (int i = 0; i < tokens * chosen; ++i) {
    const double wanted = (128 >> i % chosen) / 255.0;
    right &= routes[i] == (i / chosen + i % chosen) % experts && std::abs(weights[i] - wanted) <= 2e-5 * wanted;
  }
  for (int i = chosen; i < 2 * chosen; ++i) {
    std::printf("token 1 goes to expert %d with weight %.4f\n", routes[i], weights[i]);
  }
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
