// A thread's place in its block and grid, and its block's shared memory.
#pragma once

#include <axisfold/detail/device/intrinsics.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
AXISFOLD_DEVICE T* shared_at(int byte) {
  return reinterpret_cast<T*>(shared_memory() + byte);
}

AXISFOLD_DEVICE int thread_in_block() { return static_cast<int>(threadIdx.x); }
AXISFOLD_DEVICE int threads_in_block() { return static_cast<int>(blockDim.x); }
AXISFOLD_DEVICE int64_t thread_in_grid() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
AXISFOLD_DEVICE int lane_in_warp() { return static_cast<int>(threadIdx.x % warp_size); }
AXISFOLD_DEVICE int warp_in_block() { return static_cast<int>(threadIdx.x / warp_size); }
AXISFOLD_DEVICE int warps_in_block() { return static_cast<int>(blockDim.x / warp_size); }

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
