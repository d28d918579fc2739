// The little CUDA plumbing that the examples share.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

/// The exit status of an example that found no GPU to run on.
inline constexpr int skipped = 77;

inline void check(cudaError_t code) {
  if (code == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(code));
  std::exit(EXIT_FAILURE);
}

/// Says so if there are none.
inline int count_gpus() {
  int count = 0;
  const cudaError_t code = cudaGetDeviceCount(&count);
  if (code != cudaSuccess) std::printf("No GPU can be used here: %s.\n", cudaGetErrorString(code));
  return code == cudaSuccess ? count : 0;
}

template <class T>
using cuda_array = std::unique_ptr<T[], cudaError_t (*)(void*)>;

template <class T>
cuda_array<T> device_array(std::size_t count) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  return {memory, cudaFree};
}

/// Memory that both the host and the GPU can address.
template <class T>
cuda_array<T> managed_array(std::size_t count) {
  T* memory = nullptr;
  check(cudaMallocManaged(&memory, count * sizeof(T)));
  return {memory, cudaFree};
}
