// The kernel that gives each piece of a line a group of threads. A walker, from rows.cuh or general.cuh, moves the
// group through memory.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// One thread's place in the work.
struct assignment {
  offsets line;
  segment piece;
  segment counted;
  int lane;
  int lanes;
  int group;  ///< Which of the block's groups the thread is in.
};

template <template <class> class Walker, class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE lines_kernel(const __grid_constant__ Job job) {
  const plan& planned = job.planned;
  const bool clustered = planned.meet == meeting::cluster;
  if (clustered) cluster_announce();

  const auto [band, piece] = planned.pieces.divide(job.block_number());
  const auto [group, lane] = planned.lanes.divide(threadIdx.x);
  const int64_t first_line = (job.first_band + band) * planned.lines_per_block;
  const auto last_group = static_cast<int>(lesser<int64_t>(job.layout.lines - first_line, max_block_size)) - 1;
  const offsets line = Walker<Job>::line_at(job.layout, first_line + lesser(group, last_group));
  segment indices = job.piece_at(piece);
  // Groups past the last line have no elements, but they stay, because a merge needs every thread.
  if (group > last_group) indices.end = indices.begin;

  // Whatever can be worked out while an earlier kernel ends comes before the wait for that kernel.
  if (job.lengths != nullptr) await_earlier_kernels();
  const Walker<Job> walker(job, {line, indices, job.counted(indices, line), lane, planned.lanes, group});
  await_earlier_kernels();
  const auto op = job.op.for_line(line.number());

  const audience needs = Job::maps ? audience::everyone : audience::first_warp;
  auto total = job.only_maps()
                   ? job.partial(line, 0)
                   : merge_group(op, walker.fold(op), planned.lanes, clustered ? audience::first_warp : needs);
  if (clustered) total = merge_cluster(op, total, piece, planned.pieces, needs);

  if (group > last_group) return;
  if (job.defers()) {
    if (lane == 0) job.defer(line, piece, total);
  } else if constexpr (Job::maps) {
    walker.map(job.finish(op, total, line));
  } else {
    if (lane == 0 && piece == 0) job.write(job.finish(op, total, line), line);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
