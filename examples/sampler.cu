// A greedy sampler's step inside a CUDA graph: each request's token, and its log-probability at that request's
// temperature, from one read of logits whose rows are padded.
#include <algorithm>
#include <axisfold/softmax.cuh>
#include <cmath>

#include "support.hpp"

namespace af = axisfold;

namespace {

constexpr int requests = 4;
constexpr std::int64_t vocabulary = 50257;
constexpr std::int64_t pitch = 50304;
constexpr float temperatures[requests] = {0.5F, 0.8F, 1, 1.5F};

int favourite_token(int step, int request) { return 1000 * step + 7 * request; }

/// Stands in for the model. The padding holds junk, which has no effect.
void write_logits(__nv_bfloat16* logits, int step) {
  for (int request = 0; request < requests; ++request) {
    __nv_bfloat16* row = logits + request * pitch;
    std::fill(row, row + vocabulary, __float2bfloat16(0));
    std::fill(row + vocabulary, row + pitch, __float2bfloat16(NAN));
    row[favourite_token(step, request)] = __float2bfloat16(10);
  }
}

}  // namespace

int main() {
  if (count_gpus() == 0) return skipped;
  const auto logits = managed_array<__nv_bfloat16>(requests * pitch);
  const auto inverse_temperatures = managed_array<float>(requests);
  const auto tokens = managed_array<int>(requests);
  const auto logprobs = managed_array<float>(requests);
  const auto scratch = device_array<char>(af::workspace_bytes());  // With it, the graph holds kernels alone.
  for (int request = 0; request < requests; ++request) inverse_temperatures[request] = 1 / temperatures[request];

  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t sample = nullptr;
  check(cudaStreamCreate(&stream));
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  af::argmax_logprob(logits.get(), tokens.get(), logprobs.get(), af::strided({requests, vocabulary}, {pitch, 1}), -1,
                     stream, af::line_scales{inverse_temperatures.get()},
                     af::workspace{scratch.get(), af::workspace_bytes()});
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&sample, graph, 0));

  bool right = true;
  for (int step = 0; step < 3; ++step) {
    write_logits(logits.get(), step);
    check(cudaGraphLaunch(sample, stream));
    check(cudaStreamSynchronize(stream));
    for (int request = 0; request < requests; ++request) {
      std::printf("step %d, request %d: token %4d, log-probability %.4f\n", step, request, tokens[request],
                  logprobs[request]);
      const double wanted = -std::log1p((vocabulary - 1) * std::exp(-10.0 / temperatures[request]));
      right &= tokens[request] == favourite_token(step, request) &&
               std::abs(logprobs[request] - wanted) <= 2e-5 * std::max(1.0, -wanted);
    }
  }
  check(cudaGraphExecDestroy(sample));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
