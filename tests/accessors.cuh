// Accessors that a caller's mdspan might have.
#pragma once

#include <axisfold/interop/mdspan.cuh>

namespace harness {

template <class T, class Accessor = cuda::std::default_accessor<T>>
using vector_span = cuda::std::mdspan<T, cuda::std::dextents<int, 1>, cuda::std::layout_right, Accessor>;

struct negating_accessor : cuda::std::default_accessor<float> {
  using reference = float;
  __host__ __device__ static float access(const float* data, std::size_t offset) { return -data[offset]; }
};

/// With a step of 1 it changes nothing.
struct stepping_accessor : cuda::std::default_accessor<float> {
  std::size_t step = 1;
  __host__ __device__ float& access(float* data, std::size_t offset) const { return data[offset * step]; }
};

}  // namespace harness
