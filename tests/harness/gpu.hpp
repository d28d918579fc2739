// Owners for the CUDA objects that the GPU tests and the benchmark use.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>

namespace harness {

inline void check(cudaError_t code) {
  if (code != cudaSuccess) throw std::runtime_error(cudaGetErrorString(code));
}

inline std::size_t free_device_bytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&available, &total));
  return available;
}

using stream_owner = std::shared_ptr<CUstream_st>;
using graph_owner = std::shared_ptr<CUgraph_st>;

inline stream_owner make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

/// Captures what `enqueue` does, in the strictest mode.
template <class Enqueue>
graph_owner capture(cudaStream_t stream, Enqueue enqueue) {
  cudaGraph_t graph = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  enqueue();
  check(cudaStreamEndCapture(stream, &graph));
  return {graph, cudaGraphDestroy};
}

inline std::shared_ptr<CUgraphExec_st> instantiate(const graph_owner& graph) {
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, graph.get(), 0));
  return {executable, cudaGraphExecDestroy};
}

}  // namespace harness
