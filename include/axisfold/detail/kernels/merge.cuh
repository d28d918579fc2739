// Merges partials across lanes, a block and a cluster. Every thread takes part.
#pragma once

#include <axisfold/detail/kernels/job.cuh>
#include <axisfold/detail/platform/collectives.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A team is the lanes that an operator's pool() merges over. Each of them gets the result.
struct warp_team {
  template <class T>
  AXISFOLD_DEVICE static T greatest(T mine) {
    if constexpr (std::is_same_v<T, uint64_t>) {
      // Each half takes one instruction.
      const uint32_t high = greatest_in_warp(static_cast<uint32_t>(mine >> 32));
      return uint64_t{high} << 32 | greatest_in_warp(mine >> 32 == high ? static_cast<uint32_t>(mine) : 0U);
    } else {
      return greatest_in_warp(mine);
    }
  }

  template <class T>
  AXISFOLD_DEVICE static T sum(T mine) {
    return sum_in_warp(mine);
  }
};

/// Each aligned group of `lanes`, a power of two below a warp.
struct small_team {
  int lanes;

  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE T greatest(T mine) const {
    return exchange(mine, [](T a, T b) { return greater(a, b); });
  }

  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE T sum(T mine) const {
    return exchange(mine, [](T a, T b) { return a + b; });
  }

 private:
  template <class T, class Combine>
  [[nodiscard]] AXISFOLD_DEVICE T exchange(T mine, Combine combine) const {
    AXISFOLD_NO_UNROLL
    for (int distance = 1; distance < lanes; distance *= 2) mine = combine(mine, value_of_partner(mine, distance));
    return mine;
  }
};

/// Across each aligned group of `lanes`, a power of two, or across the warp where there are that many.
template <class Op>
AXISFOLD_DEVICE typename Op::partial merge_lanes(const Op& op, const typename Op::partial& mine, int lanes) {
  if (lanes == 1) return mine;
  return lanes < warp_size ? op.pool(mine, small_team{lanes}) : op.pool(mine, warp_team{});
}

/// Who needs a merge's result. The other warps skip the last step.
enum class audience : std::uint8_t { first_warp, everyone };

/// Across `count` partials in shared memory, up to a warp of them.
template <class Op>
AXISFOLD_DEVICE typename Op::partial merge_shared(const Op& op, const typename Op::partial* partials, int count,
                                                  audience needs) {
  if (needs == audience::first_warp && warp_in_block() != 0) return op.identity();
  return op.pool(lane_in_warp() < count ? partials[lane_in_warp()] : op.identity(), warp_team{});
}

/// Across `lanes`: a power of two up to a warp, or the whole block. A kernel calls this once.
template <class Op>
AXISFOLD_DEVICE typename Op::partial merge_group(const Op& op, const typename Op::partial& mine, int lanes,
                                                 audience needs) {
  const auto of_warp = merge_lanes(op, mine, lanes);
  if (lanes <= warp_size) return of_warp;

  auto* of_warps = shared_at<typename Op::partial>(0);
  if (lane_in_warp() == 0) of_warps[warp_in_block()] = of_warp;
  __syncthreads();
  return merge_shared(op, of_warps, warps_in_block(), needs);
}

/// Across the blocks of a cluster, each of which called cluster_announce() when it started. A block's first warp hands
/// its partial to the others, so none reads the memory of one that may have left.
template <class Op>
AXISFOLD_DEVICE typename Op::partial merge_cluster(const Op& op, const typename Op::partial& of_block, int block,
                                                   int blocks, audience needs) {
  auto* of_blocks = shared_at<typename Op::partial>(0) + max_block_size / warp_size;
  cluster_wait();
  if (thread_in_block() < blocks) *in_cluster_block(of_blocks + block, thread_in_block()) = of_block;
  cluster_arrive();
  cluster_wait();
  return merge_shared(op, of_blocks, blocks, needs);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
