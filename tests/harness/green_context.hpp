// A context with only some of the GPU's multiprocessors. Streams of such green contexts came with CUDA 12.5.
#pragma once

#include <cuda.h>

#include <string>

#include "gpu.hpp"

#if CUDA_VERSION >= 12050

/// Calls a function of the driver, whose library the programs do not link. It throws on a failure.
#define HARNESS_DRIVER(name, ...) harness::call_driver(#name, static_cast<decltype(&(name))>(nullptr), __VA_ARGS__)

namespace harness {

template <class... Parameters, class... Arguments>
void call_driver(const char* name, CUresult (* /*type*/)(Parameters...), Arguments... arguments) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, 12050, cudaEnableLegacyStream));
  if (function == nullptr) throw std::runtime_error(std::string("the driver has no ") + name);
  check(static_cast<cudaError_t>(reinterpret_cast<CUresult (*)(Parameters...)>(function)(arguments...)));
}

/// It lasts as long as the process.
struct green_context {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
  int multiprocessors = 0;  ///< The driver rounds the wanted count up to what it can split off.

  explicit green_context(int wanted) {
    CUdevResource all{};
    CUdevResource part{};
    unsigned parts = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    check(cudaFree(nullptr));  // This starts the runtime.
    HARNESS_DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    HARNESS_DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &all, nullptr, 0U, static_cast<unsigned>(wanted));
    HARNESS_DRIVER(cuDevResourceGenerateDesc, &description, &part, 1U);
    HARNESS_DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    HARNESS_DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
    HARNESS_DRIVER(cuCtxFromGreenCtx, &context, green);
    multiprocessors = static_cast<int>(part.sm.smCount);
  }
};

}  // namespace harness

#endif
