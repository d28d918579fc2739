// The CPU runner's version of the library's header.
#pragma once

#include <axisfold/detail/device/intrinsics.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
T value_of_lane(T mine, int lane) {
  runner::shuffle(&mine, sizeof mine, lane);
  return mine;
}

template <class T>
T value_of_partner(const T& mine, int distance) {
  return value_of_lane(mine, static_cast<int>(threadIdx.x % warp_size) ^ distance);
}

inline constexpr bool has_warp_maximum = true;

template <class T>
T greatest_in_warp(T mine) {
  for (int distance = 1; distance < warp_size; distance *= 2) mine = greater(mine, value_of_partner(mine, distance));
  return mine;
}

inline bool any_in_warp(bool mine) { return runner::vote(mine); }
inline bool any_in_block(bool mine) { return runner::vote_in_block(mine); }

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
