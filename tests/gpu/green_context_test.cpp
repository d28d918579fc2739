// Green contexts, which have only some of a GPU's multiprocessors.
#include "harness/green_context.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "callers.hpp"

#if CUDA_VERSION >= 12050

using namespace harness;

TEST_CASE("Calls fit a green context, as the current one or as their stream's", "[.green_context]") {
  const experiment large_cluster({op::softmax, type::f32, {9, 393216}, {1}}, std::vector<double>(9 * 393216UL, 1));
  verify(large_cluster);

  const green_context green(16);
  CUstream stream = green.stream;
  CUcontext context = green.context;
  const bool is_current = GENERATE(false, true);
  const auto call_there = [&](const call& it, const operands& memory) {
    if (is_current) HARNESS_DRIVER(cuCtxPushCurrent, context);
    int unused = 0;
    REQUIRE(cudaDeviceGetAttribute(&unused, cudaDevAttrWarpSize, 100) == cudaErrorInvalidDevice);
    run_on_device(it, memory, stream);
    REQUIRE(cudaGetLastError() == cudaErrorInvalidDevice);
    check(cudaStreamSynchronize(stream));
    if (is_current) HARNESS_DRIVER(cuCtxPopCurrent, &context);
  };
  verify(large_cluster, call_there);
  verify_every_kind(call_there);
  verify(large_cluster);

  // A few long rows run as one wave, which has a block or a few for each multiprocessor.
  const experiment long_row({op::sum, type::f32, {1 << 24}, {0}}, std::vector<double>(1 << 24, 1));
  CHECK(verify(long_row, call_there).planned.blocks() <= 4 * int64_t{green.multiprocessors});
  CHECK(verify(long_row).planned.blocks() > int64_t{green.multiprocessors});
}

#endif
