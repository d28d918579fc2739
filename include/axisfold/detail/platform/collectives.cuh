// Exchanges within a warp, by CUB. All 32 lanes take part in each, and all get the result.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <cub/util_ptx.cuh>
#include <cub/warp/warp_reduce.cuh>

namespace axisfold::detail {

inline constexpr unsigned all_lanes = 0xFFFFFFFFU;

/// The value of the lane whose number differs from the caller's in the bits of `distance`.
template <class T>
AXISFOLD_DEVICE T value_of_partner(T mine, int distance) {
  return __shfl_xor_sync(all_lanes, mine, distance);
}

template <class T>
AXISFOLD_DEVICE T greatest_in_warp(T mine) {
  // CUB knows these two, and uses the warp's reduction instruction for them.
#if CUB_VERSION >= 200800
  const ::cuda::maximum<> maximum{};
#else
  const cub::Max maximum{};
#endif
  typename cub::WarpReduce<T>::TempStorage unused_by_shuffles;
  return cub::ShuffleIndex<warp_size>(cub::WarpReduce<T>(unused_by_shuffles).Reduce(mine, maximum), 0, all_lanes);
}

template <class T>
AXISFOLD_DEVICE T sum_in_warp(T mine) {
  typename cub::WarpReduce<T>::TempStorage unused_by_shuffles;
  return cub::ShuffleIndex<warp_size>(cub::WarpReduce<T>(unused_by_shuffles).Sum(mine), 0, all_lanes);
}

}  // namespace axisfold::detail
