// Errors, resets and memory. A hidden test, whose tag starts with a dot, needs a process of its own.
#include <malloc.h>

#include <axisfold/error.hpp>
#include <catch2/catch_test_macros.hpp>
#include <thread>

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

TEST_CASE("Without free memory a call takes a plan that needs no scratch, and leaves no error", "[.no_memory]") {
  const experiment long_row({op::logsumexp, type::f32, {1 << 24}, {0}}, std::vector<double>(1 << 24, 1));
  const auto stream = make_stream();
  for (const experiment& large : {long_row, long_columns()}) {
    for (const bool captured : {false, true}) {
      CAPTURE(to_string(large.what), captured);
      const outcome result = verify(large, [&](const call& it, const operands& memory) {
        call loading = it;  // CUDA itself needs memory to load a kernel.
        loading.options.set(axisfold::workspace{nullptr, 0});
        run_on_device(loading, memory);
        check(cudaMemset(memory.values, 0xFF, static_cast<std::size_t>(it.value_bytes())));

        auto taken = take_all_memory();
        const auto enqueue = [&] { run_on_device(it, memory, stream.get()); };
        const graph_owner graph = captured ? capture(stream.get(), enqueue) : (enqueue(), nullptr);
        CHECK(cudaGetLastError() == cudaSuccess);
        taken.clear();
        if (captured) check(cudaGraphLaunch(instantiate(graph).get(), stream.get()));
      });
      CHECK(result.planned.scratch_bytes == 0);
    }
  }
  CHECK(verify(long_row).planned.scratch_bytes > 0);
  verify_every_kind(call_directly);
}

TEST_CASE("A graph gives its scratch back", "[execution]") {
  const experiment columns({op::softmax, type::f32, {1 << 17, 128}, {0}}, std::vector<double>(1 << 24, 1));
  verify(columns, [](const call& it, const operands& memory) {
    const auto stream = make_stream();
    const auto capture_and_drop = [&] { capture(stream.get(), [&] { run_on_device(it, memory, stream.get()); }); };
    capture_and_drop();
    const int64_t scratch_bytes = it.options.chosen->scratch_bytes;
    REQUIRE(scratch_bytes > 100'000);
    const std::size_t before = settled_free_bytes();
    for (int64_t lent = 0; lent < 1 << 30; lent += scratch_bytes) capture_and_drop();
    CHECK(settled_free_bytes() + (128 << 20) > before);
    run_on_device(it, memory);
  });
}

TEST_CASE("The scratch of many graphs goes back to the device without another capture", "[execution]") {
  const experiment columns({op::softmax, type::f32, {1 << 17, 128}, {0}}, std::vector<double>(1 << 24, 1));
  verify(columns, [](const call& it, const operands& memory) {
    const auto stream = make_stream();
    run_on_device(it, memory);
    const int64_t scratch_bytes = it.options.chosen->scratch_bytes;
    REQUIRE(scratch_bytes > 100'000);
    const std::size_t before = settled_free_bytes();
    std::vector<graph_owner> graphs;
    for (int64_t lent = 0; lent < 1 << 29; lent += scratch_bytes) {
      graphs.push_back(capture(stream.get(), [&] { run_on_device(it, memory, stream.get()); }));
    }
    REQUIRE(settled_free_bytes() + (400 << 20) < before);
    graphs.clear();

    // CUDA reports the end of a graph from a thread of its own, a little later.
    const auto is_back = [&] { return settled_free_bytes() + (96 << 20) > before; };
    for (int attempt = 0; attempt < 100 && !is_back(); ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      perform({{op::argmax, type::f32, {2}, {0}}, {1, 2}});
    }
    CHECK(is_back());
    run_on_device(it, memory);
  });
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
