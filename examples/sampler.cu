// A language model's whole decoding step, as two calls inside a CUDA graph. It draws each request's token under a
// grammar, with that request's temperature, top-k and top-p, and finds the five most likely tokens.
#include <curand.h>

#include <algorithm>
#include <axisfold/sample.cuh>
#include <axisfold/topk.cuh>
#include <cmath>

#include "support.hpp"

namespace af = axisfold;

namespace {

constexpr std::int64_t requests = 4;
constexpr std::int64_t vocabulary = 128256;
constexpr std::int64_t pitch = 128384;
constexpr std::int64_t words = vocabulary / 32;
constexpr std::int64_t listed = 5;
constexpr int steps = 200;

struct request {
  float temperature;
  int top_k;
  float top_p;
  int reachable;  ///< How many of the favourites these settings can draw, for the check.
};
constexpr request settings[requests] = {{0, 0, 1, 1}, {1, 3, 1, 3}, {1, 50, 0.8F, 2}, {2, 4, 0.99F, 4}};

/// The token of that rank among those that the grammar allows, which are the even ones.
int favourite(std::int64_t line, int rank) { return static_cast<int>(30'000 * line) + 14 * rank; }

/// Stands in for the model. Odd tokens would win if they were allowed, and the padding holds junk.
void write_logits(__nv_bfloat16* row, std::int64_t line) {
  for (std::int64_t i = 0; i < pitch; ++i) row[i] = __float2bfloat16(i >= vocabulary ? NAN : i % 2 == 1 ? 99 : -60);
  for (int rank = 0; rank < listed; ++rank) row[favourite(line, rank)] = __float2bfloat16(static_cast<float>(-rank));
}

void check_curand(curandStatus_t code) { check(code == CURAND_STATUS_SUCCESS ? cudaSuccess : cudaErrorUnknown); }

}  // namespace

int main() {
  if (count_gpus() == 0) return skipped;
  const auto logits = managed_array<__nv_bfloat16>(requests * pitch);
  const auto grammar = managed_array<std::uint32_t>(requests * words);
  const auto inverse_temperatures = managed_array<float>(requests);
  const auto top_ks = managed_array<int>(requests);
  const auto top_ps = managed_array<float>(requests);
  const auto uniforms = device_array<float>(requests);
  const auto tokens = managed_array<int>(requests);
  const auto likely = managed_array<int>(requests * listed);
  const auto logprobs = managed_array<float>(requests * listed);
  std::fill_n(grammar.get(), requests * words, 0x55555555U);
  for (std::int64_t line = 0; line < requests; ++line) {
    write_logits(logits.get() + line * pitch, line);
    inverse_temperatures[line] = 1 / settings[line].temperature;  // Infinity is greedy.
    top_ks[line] = settings[line].top_k;
    top_ps[line] = settings[line].top_p;
  }

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t step = nullptr;
  const af::strided padded({requests, vocabulary}, {pitch, 1});
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  af::sample(logits.get(), uniforms.get(), tokens.get(), padded, -1, stream, af::bit_mask{grammar.get()},
             af::line_scales{inverse_temperatures.get()}, af::top_k{top_ks.get()}, af::top_p{top_ps.get()});
  af::topk_log_softmax(logits.get(), logprobs.get(), likely.get(), padded, -1, listed, stream,
                       af::bit_mask{grammar.get()});
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&step, graph, 0));

  // The generator runs outside the graph, which would otherwise replay the same uniforms.
  curandGenerator_t generator = nullptr;
  check_curand(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
  check_curand(curandSetStream(generator, stream));
  int drawn[requests][listed] = {};
  for (int i = 0; i < steps; ++i) {
    check_curand(curandGenerateUniform(generator, uniforms.get(), requests));
    check(cudaGraphLaunch(step, stream));
    check(cudaStreamSynchronize(stream));
    for (std::int64_t line = 0; line < requests; ++line) {
      for (int rank = 0; rank < listed; ++rank) drawn[line][rank] += tokens[line] == favourite(line, rank) ? 1 : 0;
    }
  }

  bool right = true;
  const double log_total = std::log((1 - std::exp(-5.0)) / (1 - std::exp(-1.0)));
  for (std::int64_t line = 0; line < requests; ++line) {
    int total = 0;
    for (int rank = 0; rank < listed; ++rank) {
      const std::int64_t at = line * listed + rank;
      std::printf("request %d: token %6d has log-probability %.4f, and was drawn %3d times\n", static_cast<int>(line),
                  likely[at], logprobs[at], drawn[line][rank]);
      right &= likely[at] == favourite(line, rank) && std::abs(rank + log_total + logprobs[at]) <= 2e-5 * (rank + 1) &&
               (drawn[line][rank] > 0) == (rank < settings[line].reachable);
      total += drawn[line][rank];
    }
    right &= total == steps;
  }
  check_curand(curandDestroyGenerator(generator));
  check(cudaGraphExecDestroy(step));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
