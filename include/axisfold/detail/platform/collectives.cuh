// Exchanges within a warp, by CUB. All 32 lanes take part in each.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <cub/util_ptx.cuh>
#include <cub/warp/warp_reduce.cuh>

namespace axisfold::detail {

template <class T>
AXISFOLD_DEVICE T value_of_lane(const T& mine, int lane) {
  return cub::ShuffleIndex<warp_size>(mine, lane, 0xFFFFFFFFU);
}

/// Only lane 0 gets the result.
template <class T, class Merge>
AXISFOLD_DEVICE T reduce_warp(const T& mine, Merge merge) {
  typename cub::WarpReduce<T>::TempStorage unused_by_shuffles;
  return cub::WarpReduce<T>(unused_by_shuffles).Reduce(mine, merge);
}

}  // namespace axisfold::detail
