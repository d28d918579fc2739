// A language model's loss and a greedy decoding step, on a vocabulary that is split over three ranks. Each call has one
// all-gather of 64 bytes a token, and no logit leaves its GPU.
#include <algorithm>
#include <axisfold/interop/nccl.cuh>
#include <axisfold/reference.hpp>
#include <cmath>
#include <random>
#include <vector>

#include "ranks.hpp"

namespace af = axisfold;
using std::int64_t;

namespace {

constexpr int ranks = 3;
constexpr int64_t tokens = 8;
constexpr int64_t vocabulary = 50257;
constexpr af::label_smoothing smoothing{0.1};

/// What one GPU would give for the whole vocabulary. Every rank draws the same logits.
struct whole_model {
  std::vector<float> logits = std::vector<float>(tokens * vocabulary);
  std::vector<float> gradients = logits;
  std::vector<int> targets = std::vector<int>(tokens);
  std::vector<int> next_tokens = targets;
  std::vector<float> losses = std::vector<float>(tokens);
  std::vector<float> logprobs = losses;

  whole_model() {
    std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): the ranks have to agree.
    for (float& logit : logits) logit = static_cast<float>(random() % 8000) / 1000;  // With ties between ranks.
    for (int& target : targets) target = static_cast<int>(random() % vocabulary);
    af::reference::argmax_logprob(logits.data(), next_tokens.data(), logprobs.data(), {tokens, vocabulary}, 1);
    af::reference::cross_entropy(logits.data(), targets.data(), losses.data(), {tokens, vocabulary}, 1, smoothing,
                                 af::gradient{gradients.data()});
  }
};

bool are_close(const float* got, const float* wanted, int64_t count, float least_size) {
  return std::equal(got, got + count, wanted,
                    [&](float a, float b) { return std::abs(a - b) <= 4e-5F * std::max(std::abs(b), least_size); });
}

int run(int rank, ncclComm_t communicator) {
  const whole_model whole;
  const int64_t first = vocabulary * rank / ranks;
  const int64_t width = vocabulary * (rank + 1) / ranks - first;
  const auto logits = managed_array<float>(tokens * width);
  const auto targets = managed_array<int>(tokens);
  const auto next_tokens = managed_array<int>(tokens);
  const auto logprobs = managed_array<float>(tokens);
  const auto losses = managed_array<float>(tokens);
  const auto parts = device_array<char>(ranks * af::part_bytes(tokens));
  for (int64_t i = 0; i < tokens; ++i) std::copy_n(&whole.logits[i * vocabulary + first], width, &logits[i * width]);
  std::copy_n(whole.targets.data(), tokens, targets.get());

  // Tokens and targets count through the whole vocabulary. The gradient overwrites the rank's own logits.
  const af::all_gather split{af::shard{rank, ranks, first, parts.get()}, communicator};
  af::argmax_logprob(logits.get(), next_tokens.get(), logprobs.get(), {tokens, width}, 1, nullptr, split);
  af::cross_entropy(logits.get(), targets.get(), losses.get(), {tokens, width}, 1, nullptr, split, smoothing,
                    af::gradient{logits.get()});
  check(cudaDeviceSynchronize());
  check(ncclCommDestroy(communicator));

  bool right = std::equal(whole.next_tokens.begin(), whole.next_tokens.end(), next_tokens.get()) &&
               are_close(logprobs.get(), whole.logprobs.data(), tokens, 1) &&
               are_close(losses.get(), whole.losses.data(), tokens, 1);
  for (int64_t i = 0; i < tokens; ++i) {
    right &= are_close(&logits[i * width], &whole.gradients[i * vocabulary + first], width, 0.1F / vocabulary);
  }
  std::printf("Rank %d's tokens, losses and gradients %s one GPU's.\n", rank, right ? "match" : "DIFFER FROM");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

int main() { return run_ranks(ranks, run); }
