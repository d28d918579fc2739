// Exchanges within a warp. All 32 lanes take part in each.
#pragma once

#include <axisfold/detail/device/batch.cuh>
#include <axisfold/detail/device/intrinsics.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

inline constexpr unsigned all_lanes = 0xFFFFFFFFU;

/// The value of the lane whose number differs from the caller's in the bits of `distance`.
template <class T>
AXISFOLD_DEVICE T value_of_partner(const T& mine, int distance) {
  return map_words(mine, [&](uint32_t word) { return __shfl_xor_sync(all_lanes, word, distance); });
}

template <class T>
AXISFOLD_DEVICE T value_of_lane(const T& mine, int lane) {
  return map_words(mine, [&](uint32_t word) { return __shfl_sync(all_lanes, word, lane); });
}

AXISFOLD_DEVICE bool any_in_warp(bool mine) { return __any_sync(all_lanes, mine ? 1 : 0) != 0; }

/// This one is for a whole block, and is also a barrier.
AXISFOLD_DEVICE bool any_in_block(bool mine) { return __syncthreads_or(mine ? 1 : 0) != 0; }

/// Whether greatest_in_warp exists. It is one instruction.
inline constexpr bool has_warp_maximum = AXISFOLD_ARCH >= 800;

template <class Word>
AXISFOLD_DEVICE Word greatest_in_warp(Word mine) {
  return __reduce_max_sync(all_lanes, mine);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
