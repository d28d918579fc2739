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
  segment unmasked;
  int lane;
  int lanes;
  int slot;  ///< Which of the block's lines.
};

template <template <class> class Walker, class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE lines_kernel(const __grid_constant__ Job job) {
  constexpr bool maps = Job::sink_type::maps;
  const plan& planned = job.planned;
  const bool clustered = planned.meet == meeting::cluster;
  if (clustered) cluster_announce();

  const auto [group, piece] = planned.pieces.divide(job.block_number());
  const auto [slot, lane] = planned.lanes.divide(threadIdx.x);
  const int64_t first_line = (job.first_group + group) * planned.lines_per_block;
  const auto last_slot = static_cast<int>(lesser<int64_t>(job.layout.lines - first_line, max_block_size)) - 1;
  // Threads past the last line fold it again, because merges need them all.
  const offsets line = Walker<Job>::line_at(job, first_line + lesser(slot, last_slot));
  const segment indices = job.piece_at(piece);

  // All that can be worked out while an earlier kernel ends comes before the wait for it.
  if (job.lengths != nullptr) await_earlier_kernels();
  const Walker<Job> walker(job, {line, indices, job.unmasked(indices, line), lane, planned.lanes, slot});
  await_earlier_kernels();
  const auto op = job.op.for_line(line.number);

  typename Job::partial total;
  if (job.only_maps()) {
    total = job.stored_partial(line, 0);
  } else {
    const audience needs = maps ? audience::everyone : audience::first_warp;
    total = merge_group(op, walker.fold(op), planned.lanes, clustered ? audience::first_warp : needs);
    if (clustered) total = merge_cluster(op, total, piece, planned.pieces, needs);
  }

  if (slot > last_slot) return;
  if (job.defers()) {
    if (lane == 0) job.defer(line, piece, total);
  } else if constexpr (maps) {
    walker.map(Job::sink_type::formula::of(op, total));
  } else {
    if (lane == 0 && piece == 0) job.write(op, line, total);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
