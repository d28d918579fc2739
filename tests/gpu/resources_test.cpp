// Errors, resets and memory. A hidden test, whose tag starts with a dot, needs a process of its own.
#include <malloc.h>

#include <axisfold/error.hpp>
#include <catch2/catch_test_macros.hpp>

#include "callers.hpp"

using namespace harness;

namespace {

std::size_t settled_free_bytes() {
  check(cudaDeviceSynchronize());
  return free_device_bytes();
}

std::vector<std::shared_ptr<void>> take_all_memory() {
  std::vector<std::shared_ptr<void>> taken;
  for (std::size_t size = settled_free_bytes(); size > 0; size /= 2) {
    for (void* memory = nullptr; size >= 4096 && cudaMalloc(&memory, size) == cudaSuccess;) {
      taken.emplace_back(memory, cudaFree);
    }
  }
  cudaGetLastError();
  return taken;
}

/// Its pieces can only meet in scratch.
experiment long_columns() { return {{op::logsumexp, type::f32, {1 << 22, 3}, {0}}, std::vector<double>(3 << 22, 1)}; }

}  // namespace

TEST_CASE("The caller's pending error stays pending, from the first call of the process on", "[.pending_error]") {
  verify_every_kind([](const call& it, const operands& memory) {
    int unused = 0;
    REQUIRE(cudaDeviceGetAttribute(&unused, cudaDevAttrWarpSize, 100) == cudaErrorInvalidDevice);
    run_on_device(it, memory);
    REQUIRE(cudaGetLastError() == cudaErrorInvalidDevice);
  });
}

TEST_CASE("Calls work after cudaDeviceReset", "[.reset]") {
  const experiment large_cluster({op::softmax, type::f32, {9, 393216}, {1}}, std::vector<double>(9 * 393216UL, 1));
  for (int round = 0; round < 2; ++round) {
    verify_every_kind(call_directly);
    verify(large_cluster);
    REQUIRE(verify(long_columns()).planned.scratch_bytes > 0);
    check(cudaDeviceReset());
  }
}

TEST_CASE("Without free memory a call works or throws cuda_error, and the next is sound", "[.no_memory]") {
  verify(long_columns(), [](const call& it, const operands& memory) {
    {
      const auto taken = take_all_memory();
      try {
        run_on_device(it, memory);
        return check(cudaDeviceSynchronize());
      } catch (const axisfold::cuda_error& error) {
        CHECK(error.code() == cudaErrorMemoryAllocation);
      }
    }
    run_on_device(it, memory);
  });
  verify_every_kind(call_directly);
}

TEST_CASE("A CUDA failure is a cuda_error", "[execution]") {
  verify(any_experiment(0), [](const call& it, const operands& memory) {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    CHECK_THROWS_AS(run_on_device(it, memory, cudaStreamLegacy), axisfold::cuda_error);  // It may not join a capture.
    cudaGraph_t graph = nullptr;
    cudaStreamEndCapture(stream, &graph);
    cudaGetLastError();
    check(cudaStreamDestroy(stream));
    run_on_device(it, memory);
  });
}

// Free memory is the whole GPU's, so another process that allocates meanwhile fails this.
TEST_CASE("100,000 mixed calls leave device and host memory flat", "[execution]") {
  const auto host_bytes = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  const auto round = [](int repeats) {
    const auto repeatedly = [&](const call& it, const operands& memory) {
      const auto stream = make_stream();
      for (int i = 0; i < repeats; ++i) run_on_device(it, memory, stream.get());
    };
    for (unsigned seed = 0; seed < 250; ++seed) perform(any_experiment(seed), repeatedly);
  };
  round(400);
  const std::size_t device_before = settled_free_bytes();
  const double host_before = host_bytes();
  round(400);
  CHECK(settled_free_bytes() >= device_before);
  CHECK(host_bytes() - host_before < 400'000);  // Four bytes a call.
}
