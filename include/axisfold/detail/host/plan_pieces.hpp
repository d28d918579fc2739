// Decides how many pieces a line is cut into, and where they meet. Every geometry cuts lines this way.
#pragma once

#include <axisfold/detail/host/task.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Finishing is bound by latency, so lanes are added until each has a few partials, or the GPU is full. A whole warp
/// merges in fewer steps than a part of one.
inline void plan_finish(plan& it, const task& job) {
  const int64_t lines = job.layout.lines;
  const int64_t wanted = it.meet == meeting::atomics ? 1 : greater(ceil_div(int{it.pieces}, 4), warp_size);
  const int64_t lanes = lesser(wanted, int64_t{job.device.multiprocessors} * job.tuned.resident_threads / lines);
  const bool whole_block = lanes > 2 * int64_t{warp_size};
  it.finish_threads = job.threads(whole_block ? lanes : lesser<int64_t>(lines, 4) * warp_size);
  it.finish_lanes = divisor(whole_block ? it.finish_threads : lesser<int64_t>(floor_power_of_two(lanes), warp_size));
}

/// Cuts lines into at most `pieces`, each a multiple of `granule` elements long.
inline void cut_lines(plan& it, const task& job, int64_t pieces, int64_t granule, meeting meet) {
  const int64_t length = greater<int64_t>(job.layout.length(), 1);
  it.piece_length = pieces <= 1 ? length : lesser(length, round_up(ceil_div(length, pieces), granule));
  it.pieces = divisor(ceil_div(length, it.piece_length));
  it.meet = it.pieces == 1 ? meeting::none : meet;
  it.scratch_bytes = 0;
  if (it.meet == meeting::partials) it.scratch_bytes = job.layout.lines * it.pieces * job.op.partial_bytes;
  if (it.meet == meeting::atomics && !job.op.has_spare_words) {
    it.scratch_bytes = job.layout.lines * int64_t{sizeof(uint64_t)};
  }
  if (it.needs_finish()) plan_finish(it, job);
}

/// Cuts lines into about `wanted` pieces that meet in global memory, or into as many as the scratch allows.
/// `it.tile` is already set.
inline void cut_lines_in_memory(plan& it, const task& job, int64_t wanted, int64_t granule) {
  constexpr int64_t most_pieces = 1 << 14;
  wanted = lesser(wanted, lesser(most_pieces, max_grid_blocks / it.tile.per_row));
  const int64_t lines = job.layout.lines;
  const int64_t fitting = job.scratch_bytes / job.op.partial_bytes / lines;
  const bool words_fit = job.op.has_spare_words || job.scratch_bytes / int64_t{sizeof(uint64_t)} >= lines;
  const bool atomics_work = job.op.merges_atomically && job.layout.length() < UINT32_MAX && words_fit;

  if (atomics_work && wanted > lesser(fitting, job.tuned.finished_partials / lines)) {
    cut_lines(it, job, wanted, granule, meeting::atomics);
  } else {
    cut_lines(it, job, lesser(wanted, lesser<int64_t>(fitting, job.tuned.finished_partials)), granule,
              meeting::partials);
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
