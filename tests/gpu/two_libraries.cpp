// Two shared libraries, built for different architectures, each use their own kernels in one process.
#include <catch2/catch_test_macros.hpp>

#include "harness/gpu.hpp"
#include "typed.hpp"

extern "C" {
void old_first(const float* x, int* index, int rows, int columns);
void old_second(const float* x, int* index, int rows, int columns);
void new_first(const float* x, int* index, int rows, int columns);
void new_second(const float* x, int* index, int rows, int columns);
}

TEST_CASE("Both libraries are right, and their errors are one type") {
  constexpr int size = 1000;
  std::vector<float> diagonal(std::size_t{size} * size);
  std::vector<int> expected(size);
  for (std::size_t i = 0; i < size; ++i) {
    diagonal[i * size + i] = 1;
    expected[i] = static_cast<int>(i);
  }
  const harness::device_array<float> x(diagonal);
  for (const auto call : {new_first, old_first, new_second, old_second}) {
    CHECK(harness::written<int>(size, [&](int* index) { call(x.data(), index, size, size); }) == expected);
    CHECK_THROWS_AS(call(x.data(), nullptr, size, size), std::invalid_argument);
  }
}

TEST_CASE("Stream 0 means what each file was compiled for") {
  constexpr int size = 1000;
  const harness::device_array<float> x(std::vector<float>(std::size_t{size} * size));
  const auto index = harness::output<int>(size);
  for (const auto call : {new_second, old_second}) {
    const auto graph = harness::capture(cudaStreamPerThread, [&] { call(x.data(), index.data(), size, size); });
    std::size_t nodes = 0;
    harness::check(cudaGraphGetNodes(graph.get(), nullptr, &nodes));
    CHECK(nodes > 0);
  }
  for (const auto call : {new_first, old_first}) {  // The legacy stream may not be used during that capture.
    harness::check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    CHECK_THROWS_AS(call(x.data(), index.data(), size, size), std::runtime_error);
    cudaGraph_t graph = nullptr;
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
  }
}
