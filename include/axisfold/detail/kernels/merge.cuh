// Combines the states of threads across a team, a block and a cluster. Every thread takes part.
#pragma once

#include <axisfold/detail/device/collectives.cuh>
#include <axisfold/detail/kernels/mailbox.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A team is a power of two of the lanes of a warp, `spacing` apart. Each member gets the result of an exchange.
template <bool WholeWarp>
struct team {
  int lanes = warp_size;
  int spacing = 1;

  template <class T, class Combine>
  [[nodiscard]] AXISFOLD_DEVICE T exchange(T mine, Combine combine) const {
    if constexpr (WholeWarp) {
      AXISFOLD_UNROLL
      for (int distance = 1; distance < warp_size; distance *= 2) {
        mine = combine(mine, value_of_partner(mine, distance));
      }
    } else {
      AXISFOLD_NO_UNROLL
      for (int distance = spacing; distance < lanes * spacing; distance *= 2) {
        mine = combine(mine, value_of_partner(mine, distance));
      }
    }
    return mine;
  }

  /// The value of the team's first lane.
  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE T first(const T& mine) const {
    return value_of_lane(mine, WholeWarp ? 0 : lane_in_warp() & ~((lanes - 1) * spacing));
  }

  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE T total(T mine) const {
    return exchange(mine, [](T a, T b) { return a + b; });
  }

  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE T greatest(T mine) const {
    if constexpr (WholeWarp && has_warp_maximum && std::is_same_v<T, uint32_t>) {
      return greatest_in_warp(mine);
    } else if constexpr (WholeWarp && has_warp_maximum && std::is_same_v<T, uint64_t>) {
      const uint32_t high = greatest_in_warp(static_cast<uint32_t>(mine >> 32));
      return uint64_t{high} << 32 | greatest_in_warp(mine >> 32 == high ? static_cast<uint32_t>(mine) : 0U);
    } else {
      return exchange(mine, [](T a, T b) { return greater(a, b); });
    }
  }
};

/// Merges within each team of `lanes`, or within each warp if that is smaller.
template <class Op, class State>
AXISFOLD_DEVICE State merge_lanes(const Op& op, const State& mine, int lanes, int spacing = 1) {
  if (lanes == 1) return mine;
  return lanes < warp_size ? op.combine_team(mine, team<false>{lanes, spacing}) : op.combine_team(mine, team<true>{});
}

/// Who needs a merge's result. The other warps skip the last step.
enum class audience : std::uint8_t { first_warp, everyone };

/// Merges `count` states in shared memory, up to a warp of them.
template <class Op, class States>
AXISFOLD_DEVICE typename Op::state merge_shared(const Op& op, const States& states, int count, audience needs) {
  if (needs == audience::first_warp && warp_in_block() != 0) return op.identity();
  return op.combine_team(lane_in_warp() < count ? states[lane_in_warp()] : op.identity(), team<true>{});
}

/// Merges within each group of `lanes` threads, which is a team or the whole block. A kernel calls this once.
template <class Op, class State>
AXISFOLD_DEVICE State merge_group(const Op& op, const State& mine, int lanes, audience needs) {
  const State of_warp = merge_lanes(op, mine, lanes);
  if (lanes <= warp_size) return of_warp;

  auto* of_warps = shared_at<State>(0);
  if (lane_in_warp() == 0) of_warps[warp_in_block()] = of_warp;
  __syncthreads();
  return merge_shared(op, of_warps, warps_in_block(), needs);
}

/// The one that merge_cluster uses. It follows the states of the warps.
template <class State>
AXISFOLD_DEVICE mailbox<State> block_mailbox() {
  return mailbox<State>(max_block_size / warp_size * int{sizeof(State)});
}

/// Merges the states that the first warps of a cluster's blocks have. Each opened its mailbox when it started.
template <class Op, class State>
AXISFOLD_DEVICE State merge_cluster(const Op& op, const State& of_block, int block, int blocks, audience needs) {
  const auto of_blocks = block_mailbox<State>();
  of_blocks.await_open();
  of_blocks.send(of_block, block, thread_in_block(), max_cluster_blocks, blocks);
  of_blocks.receive(blocks);
  return merge_shared(op, of_blocks, blocks, needs);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
