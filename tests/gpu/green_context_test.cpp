// Green contexts, which have only some of a GPU's multiprocessors. They came with CUDA 12.4, and their streams
// with 12.5.
#include <cuda.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "callers.hpp"

#if CUDA_VERSION >= 12050

using namespace harness;

namespace {

template <class... Parameters, class... Arguments>
void call_driver(const char* name, CUresult (* /*type*/)(Parameters...), Arguments... arguments) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableLegacyStream));
  if (function == nullptr) SKIP("the driver has no " << name);
  REQUIRE(reinterpret_cast<CUresult (*)(Parameters...)>(function)(arguments...) == CUDA_SUCCESS);
}

#define DRIVER(name, ...) call_driver(#name, static_cast<decltype(&(name))>(nullptr), __VA_ARGS__)

CUgreenCtx make_green_context(unsigned multiprocessors) {
  CUdevResource all{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
  DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &all, nullptr, 0U, multiprocessors);
  DRIVER(cuDevResourceGenerateDesc, &description, &part, 1U);
  DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  return green;
}

}  // namespace

TEST_CASE("Calls fit a green context, as the current one or as their stream's", "[.green_context]") {
  const experiment large_cluster({op::softmax, type::f32, {9, 393216}, {1}}, std::vector<double>(9 * 393216UL, 1));
  verify(large_cluster);

  CUgreenCtx green = make_green_context(16);
  CUstream stream = nullptr;
  CUcontext context = nullptr;
  DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
  DRIVER(cuCtxFromGreenCtx, &context, green);
  const bool is_current = GENERATE(false, true);
  const auto call_there = [&](const call& it, const operands& memory) {
    if (is_current) DRIVER(cuCtxPushCurrent, context);
    int unused = 0;
    REQUIRE(cudaDeviceGetAttribute(&unused, cudaDevAttrWarpSize, 100) == cudaErrorInvalidDevice);
    run_on_device(it, memory, stream);
    REQUIRE(cudaGetLastError() == cudaErrorInvalidDevice);
    check(cudaStreamSynchronize(stream));
    if (is_current) DRIVER(cuCtxPopCurrent, &context);
  };
  verify(large_cluster, call_there);
  verify_every_kind(call_there);
  verify(large_cluster);
}

#endif
