// Exchanges within a warp, by CUB. All 32 lanes take part in each, and all get the result.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <cub/util_ptx.cuh>
#include <cub/warp/warp_reduce.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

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
  const CUB_NS_QUALIFIER::Max maximum{};
#endif
  typename CUB_NS_QUALIFIER::WarpReduce<T>::TempStorage unused_by_shuffles;
  return CUB_NS_QUALIFIER::ShuffleIndex<warp_size>(
      CUB_NS_QUALIFIER::WarpReduce<T>(unused_by_shuffles).Reduce(mine, maximum), 0, all_lanes);
}

template <class T>
AXISFOLD_DEVICE T sum_in_warp(T mine) {
  typename CUB_NS_QUALIFIER::WarpReduce<T>::TempStorage unused_by_shuffles;
  return CUB_NS_QUALIFIER::ShuffleIndex<warp_size>(CUB_NS_QUALIFIER::WarpReduce<T>(unused_by_shuffles).Sum(mine), 0,
                                                   all_lanes);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
