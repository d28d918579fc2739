// Merges partials across lanes, a block and a cluster. Every thread takes part, and every thread gets the result.
#pragma once

#include <axisfold/detail/kernels/job.cuh>
#include <axisfold/detail/platform/collectives.cuh>

namespace axisfold::detail {

/// Across each aligned group of `lanes`, a power of two up to a warp.
template <class Op>
AXISFOLD_DEVICE typename Op::partial merge_lanes(const Op& op, typename Op::partial mine, int lanes) {
  const int lane = thread_in_block() % warp_size;
  AXISFOLD_NO_UNROLL
  for (int distance = lanes / 2; distance > 0; distance /= 2)
    mine = op.merge(mine, value_of_lane(mine, lane ^ distance));
  return mine;
}

/// Across `count` partials in shared memory, up to a warp of them.
template <class Op>
AXISFOLD_DEVICE typename Op::partial merge_shared(const Op& op, const typename Op::partial* partials, int count) {
  const int lanes = count <= 4 ? 4 : count <= 8 ? 8 : warp_size;
  const int mine = thread_in_block() & (lanes - 1);
  return merge_lanes(op, mine < count ? partials[mine] : op.identity(), lanes);
}

/// Across `lanes`: a power of two up to a warp, or the whole block. A kernel calls this once.
template <class Op>
AXISFOLD_DEVICE typename Op::partial merge_group(const Op& op, const typename Op::partial& mine, int lanes) {
  using partial = typename Op::partial;
  if (lanes <= warp_size) return merge_lanes(op, mine, lanes);

  const partial of_warp = reduce_warp(mine, [&](const partial& a, const partial& b) { return op.merge(a, b); });
  auto* of_warps = shared_at<partial>(0);
  if (thread_in_block() % warp_size == 0) of_warps[thread_in_block() / warp_size] = of_warp;
  __syncthreads();
  return merge_shared(op, of_warps, lanes / warp_size);
}

/// Across the blocks of a cluster, each of which called cluster_announce() when it started. A block hands its
/// partial to the others, so none reads the memory of one that may have left.
template <class Op>
AXISFOLD_DEVICE typename Op::partial merge_cluster(const Op& op, const typename Op::partial& of_block, int block,
                                                   int blocks) {
  auto* of_blocks = shared_at<typename Op::partial>(0) + max_block_size / warp_size;
  cluster_wait();
  if (thread_in_block() < blocks) *in_cluster_block(of_blocks + block, thread_in_block()) = of_block;
  cluster_arrive();
  cluster_wait();
  return merge_shared(op, of_blocks, blocks);
}

}  // namespace axisfold::detail
