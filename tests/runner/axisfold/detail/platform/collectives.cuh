// The CPU runner's version of the library's header.
#pragma once

#include <axisfold/detail/platform/intrinsics.cuh>

namespace axisfold::detail {

template <class T>
T value_of_lane(T mine, int lane) {
  runner::shuffle(&mine, sizeof mine, lane);
  return mine;
}

/// As with CUB, lanes other than 0 get something of no use.
template <class T, class Merge>
T reduce_warp(T mine, Merge merge) {
  const auto lane = static_cast<int>(threadIdx.x % warp_size);
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const T other = value_of_lane(mine, lesser(lane + distance, warp_size - 1));
    if (lane + distance < warp_size) mine = merge(mine, other);
  }
  return mine;
}

}  // namespace axisfold::detail
