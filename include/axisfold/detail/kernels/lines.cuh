// The kernel that gives each piece of a line a group of threads. A walker, from rows.cuh or general.cuh, moves the
// group through memory.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>

namespace axisfold::detail {

/// One thread's place in the work.
struct assignment {
  offsets line;
  segment piece;
  segment unmasked;
  int lane;
  int lanes;
  int slot;  ///< Which of the block's lines.
};

inline namespace AXISFOLD_THIS_BUILD {

template <template <class> class Walker, class Job>
__global__ void __launch_bounds__(max_block_size) lines_kernel(const __grid_constant__ Job job) {
  const plan& planned = job.planned;
  const bool clustered = planned.meet == meeting::cluster;
  if (clustered) cluster_announce();

  const auto [group, piece] = planned.pieces.divide(blockIdx.x);
  const auto [slot, lane] = planned.lanes.divide(threadIdx.x);
  const int64_t ordinal = (job.first_group + group) * planned.lines_per_block + slot;
  // Threads past the last line take an empty piece of line 0, because merges need them all.
  const bool has_line = ordinal < job.layout.lines();
  const offsets line = job.line_at(has_line ? ordinal : 0);
  const segment indices = has_line ? job.piece_at(piece) : segment{0, 0};

  await_earlier_kernels();
  const auto op = job.op.for_line(line.number);
  const Walker<Job> walker(job, {line, indices, job.unmasked(indices, line), lane, planned.lanes, slot});

  typename Job::partial total;
  if (Job::sink_type::maps && job.has_totals) {
    total = job.stored_partial(line, 0);
  } else {
    total = merge_group(op, walker.fold(op), planned.lanes);
    if (clustered) total = merge_cluster(op, total, piece, planned.pieces);
  }

  if (job.defers()) {
    if (has_line && lane == 0) job.defer(line, piece, total);
  } else if constexpr (Job::sink_type::maps) {
    walker.map(Job::sink_type::formula::of(op, total));
  } else {
    if (has_line && lane == 0 && piece == 0) job.write(op, line, total);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
