// The CPU runner's version of the library's header.
#pragma once

#include <axisfold/detail/platform/intrinsics.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
T value_of_partner(T mine, int distance) {
  runner::shuffle(&mine, sizeof mine, static_cast<int>(threadIdx.x % warp_size) ^ distance);
  return mine;
}

template <class T>
T greatest_in_warp(T mine) {
  for (int distance = 1; distance < warp_size; distance *= 2) mine = greater(mine, value_of_partner(mine, distance));
  return mine;
}

template <class T>
T sum_in_warp(T mine) {
  for (int distance = 1; distance < warp_size; distance *= 2) mine += value_of_partner(mine, distance);
  return mine;
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
