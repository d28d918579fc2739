// Greedy decoding over a vocabulary that is sharded across all visible GPUs. They exchange 8 bytes a request, not the
// logits.
#include <nccl.h>

#include <axisfold/reference.hpp>
#include <axisfold/shards.cuh>
#include <random>
#include <vector>

#include "support.hpp"

namespace af = axisfold;
using std::int64_t;

namespace {

constexpr int64_t requests = 8;
constexpr int64_t vocabulary = 151936;

void check_nccl(ncclResult_t code) {
  if (code == ncclSuccess) return;
  std::fprintf(stderr, "NCCL failed: %s\n", ncclGetErrorString(code));
  std::exit(EXIT_FAILURE);
}

struct shard {
  int64_t first_token;
  int64_t width;
  cuda_array<float> logits = device_array<float>(requests * width);
  cuda_array<int64_t> keys = device_array<int64_t>(requests);
  cuda_array<int> tokens = device_array<int>(requests);
};

std::vector<shard> distribute(const std::vector<float>& logits, int gpus) {
  std::vector<shard> shards;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    check(cudaSetDevice(gpu));
    const int64_t first = vocabulary * gpu / gpus;
    shards.push_back({first, vocabulary * (gpu + 1) / gpus - first});
    const std::size_t row_bytes = shards.back().width * sizeof(float);
    check(cudaMemcpy2D(shards.back().logits.get(), row_bytes, &logits[first], vocabulary * sizeof(float), row_bytes,
                       requests, cudaMemcpyHostToDevice));
  }
  return shards;
}

/// Leaves the same tokens on every GPU. Each GPU's work goes to its default stream.
void decode(const std::vector<shard>& shards, const std::vector<ncclComm_t>& ranks) {
  const auto on_each_gpu = [&](auto step) {
    for (std::size_t gpu = 0; gpu < shards.size(); ++gpu) {
      check(cudaSetDevice(static_cast<int>(gpu)));
      step(shards[gpu], ranks[gpu]);
    }
  };
  on_each_gpu([](const shard& mine, ncclComm_t /*rank*/) {
    af::argmax_keys(mine.logits.get(), mine.keys.get(), {requests, mine.width}, 1, nullptr,
                    af::index_offset{mine.first_token});
  });
  check_nccl(ncclGroupStart());
  on_each_gpu([](const shard& mine, ncclComm_t rank) {
    check_nccl(ncclAllReduce(mine.keys.get(), mine.keys.get(), requests, ncclInt64, ncclMax, rank, nullptr));
  });
  check_nccl(ncclGroupEnd());
  on_each_gpu([](const shard& mine, ncclComm_t /*rank*/) {
    af::indices_from_keys(mine.keys.get(), mine.tokens.get(), requests);
  });
}

}  // namespace

int main() {
  const int gpus = count_gpus();
  if (gpus == 0) return skipped;
  std::vector<float> logits(requests * vocabulary);
  std::minstd_rand random(std::random_device{}());
  for (float& logit : logits) logit = static_cast<float>(random() % 20000);  // With ties between shards.
  std::vector<int> wanted(requests);
  af::reference::argmax(logits.data(), wanted.data(), {requests, vocabulary}, 1);

  std::vector<ncclComm_t> ranks(gpus);
  check_nccl(ncclCommInitAll(ranks.data(), gpus, nullptr));
  const std::vector<shard> shards = distribute(logits, gpus);
  decode(shards, ranks);

  bool right = true;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    std::vector<int> tokens(requests);
    check(cudaSetDevice(gpu));
    check(cudaMemcpy(tokens.data(), shards[gpu].tokens.get(), requests * sizeof(int), cudaMemcpyDeviceToHost));
    right &= tokens == wanted;
  }
  for (ncclComm_t rank : ranks) check_nccl(ncclCommDestroy(rank));
  std::printf("On %d GPU(s), the tokens %s the unsharded reference.\n", gpus, right ? "match" : "DIFFER FROM");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
