// all_gather through NCCL. Each rank is a process that runs all these tests, in the same order.
#include <pthread.h>
#include <sys/mman.h>

#include <axisfold/interop/nccl.cuh>
#include <axisfold/reference.hpp>
#include <catch2/catch_session.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "../harness/gpu.hpp"
#include "../typed.hpp"
// The harness comes first, since the examples have a check() too.
#include "../../examples/ranks.hpp"

namespace af = axisfold;
using Catch::Matchers::ContainsSubstring;

namespace {

int rank = 0;
int ranks = 0;
ncclComm_t communicator = nullptr;
pthread_barrier_t* all_ranks = nullptr;

constexpr int64_t lines = 5;
constexpr int64_t length = 3000;

/// A softmax and an argmax of a matrix whose columns are split unevenly. With three ranks, the middle one has none.
class split_matrix {
 public:
  void fill(int seed) {
    for (std::size_t i = 0; i < whole_.size(); ++i) {
      whole_[i] = static_cast<float>((i + seed) * 2654435761U % 997) / 100;
    }
    harness::copy(x_.data(), whole_.data(), whole_.size() * sizeof(float));
    harness::check(cudaDeviceSynchronize());
  }

  template <class... Options>
  auto argmax(ncclComm_t through, const Options&... options) const {
    return af::argmax(x_.data() + first_, index_.data(), own_view(), 1, stream(), af::all_gather{mine(), through},
                      af::strategy::block_per_output, options...);
  }

  void enqueue() const {
    argmax(communicator);
    af::softmax(x_.data() + first_, y_.data(), own_view(), 1, stream(), af::all_gather{mine(), communicator});
  }

  void require_right() const {
    std::vector<int> winners(lines);
    std::vector<float> all(whole_.size());
    af::reference::argmax(whole_.data(), winners.data(), {lines, length}, 1);
    af::reference::softmax(whole_.data(), all.data(), {lines, length}, 1);
    std::vector<double> own(lines * width_);
    for (int64_t i = 0; i < lines * width_; ++i) own[i] = all[i / width_ * length + first_ + i % width_];
    harness::check(cudaStreamSynchronize(stream()));
    CHECK(index_.download() == winners);
    CHECK(harness::close(y_.download(), own));
  }

  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] af::shard mine() const { return {rank, ranks, first_, parts_.data()}; }

 private:
  [[nodiscard]] af::strided own_view() const { return {{lines, width_}, {length, 1}}; }

  int64_t first_ = rank == 0 ? 0 : 701;
  int64_t width_ = (rank == ranks - 1 ? length : 701) - first_;
  std::vector<float> whole_ = std::vector<float>(lines * length);
  harness::device_array<float> x_{whole_};
  harness::device_array<float> y_ = harness::output<float>(lines * width_);
  harness::device_array<int> index_ = harness::output<int>(lines);
  harness::device_array<char> parts_ = harness::output<char>(ranks * af::part_bytes(lines));
  harness::stream_owner stream_ = harness::make_stream();
};

}  // namespace

TEST_CASE("Every rank gets the whole line's results") {
  split_matrix it;
  it.fill(0);
  it.enqueue();
  it.require_right();
}

TEST_CASE("A graph of such calls gathers anew at each launch") {
  split_matrix it;
  const auto graph = harness::instantiate(harness::capture(it.stream(), [&] { it.enqueue(); }));
  for (const int seed : {1, 2, 3}) {
    it.fill(seed);
    harness::check(cudaGraphLaunch(graph.get(), it.stream()));
    it.require_right();
  }
}

TEST_CASE("A shard has to have its communicator's rank") {
  const split_matrix it;
  rank = (rank + 1) % ranks;
  CHECK_THROWS_WITH(it.argmax(communicator), ContainsSubstring("expected the communicator's rank"));
  rank = (rank + ranks - 1) % ranks;
}

TEST_CASE("An abort ends a call that waits for another rank, and later calls say what is wrong") {
  split_matrix it;
  it.fill(4);
  it.enqueue();
  it.require_right();
  pthread_barrier_wait(all_ranks);  // An abort would also end what the others have yet to receive of that.

  // Rank 0 stays away. The others wait until their transport sees that it is gone, which only a network does.
  ncclResult_t state = ncclSuccess;
  if (rank != 0) {
    const af::status started = it.argmax(communicator, af::nothrow);
    CHECK((started.ok() || started.code() == cudaErrorUnknown));
    for (int waits = 0; waits < 300 && state == ncclSuccess; ++waits, usleep(10'000)) {
      check(ncclCommGetAsyncError(communicator, &state));
    }
  }
  if (state != ncclSuccess) {
    CHECK_THROWS_AS(it.argmax(communicator), af::cuda_error);
    CHECK_THAT(it.argmax(communicator, af::nothrow).message(), ContainsSubstring(ncclGetErrorString(state)));
  }
  check(ncclCommAbort(std::exchange(communicator, nullptr)));
  CHECK(cudaStreamSynchronize(it.stream()) == cudaSuccess);
  CHECK_THROWS_WITH(it.argmax(communicator), ContainsSubstring("neither aborted nor destroyed"));
}

int main(int argc, char** argv) {
  all_ranks = static_cast<pthread_barrier_t*>(
      mmap(nullptr, sizeof *all_ranks, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  pthread_barrierattr_t across_processes;
  pthread_barrierattr_init(&across_processes);
  pthread_barrierattr_setpshared(&across_processes, PTHREAD_PROCESS_SHARED);
  for (const int count : {2, 3}) {
    pthread_barrier_init(all_ranks, &across_processes, count);
    const int outcome = run_ranks(count, [&](int own_rank, ncclComm_t joined) {
      rank = own_rank;
      ranks = count;
      communicator = joined;
      Catch::Session session;
      session.configData().runOrder = Catch::TestRunOrder::Declared;
      return session.run(argc, argv);
    });
    if (outcome != 0) return outcome == skipped && std::getenv("AXISFOLD_REQUIRE_GPU") != nullptr ? 1 : outcome;
  }
  return 0;
}
