#include "gpu.hpp"
#include "memory.hpp"

namespace harness {
namespace {

__global__ void sample_kernel() {}

}  // namespace

std::optional<std::string> missing_device() {
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  if (code == cudaSuccess && count > 0) return std::nullopt;
  return std::string("no GPU: ") + cudaGetErrorString(code);
}

bool device_is_fast() { return true; }

bool kernels_have_sm90() {
  cudaFuncAttributes compiled{};
  check(cudaFuncGetAttributes(&compiled, sample_kernel));
  return compiled.ptxVersion >= 90;
}

std::shared_ptr<unsigned char> allocate(std::size_t size, std::size_t offset) {
  if (size == 0) return nullptr;
  void* memory = nullptr;
  check(cudaMalloc(&memory, offset + size));
  return {static_cast<unsigned char*>(memory) + offset, [memory](unsigned char* /*start*/) { cudaFree(memory); }};
}

void copy(void* to, const void* from, std::size_t size) {
  if (size == 0) return;
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(to, from, size, cudaMemcpyDefault));
  check(cudaDeviceSynchronize());  // A copy from pageable memory may still be on its way.
}

}  // namespace harness
