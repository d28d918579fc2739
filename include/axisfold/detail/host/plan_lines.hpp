// Gives each line a group of threads, and plans the geometry that does so for any view.
#pragma once

#include <axisfold/detail/host/plan_pieces.hpp>
#include <cstdlib>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// More than a warp of `lanes`, or a cluster, means a whole block of at most `most_threads`. Otherwise lines share a
/// block of `shared_threads`.
inline void assign_lanes(plan& it, const task& job, int64_t lanes, int most_threads, int shared_threads) {
  const bool whole_block = lanes > warp_size || it.meet == meeting::cluster;
  it.threads = job.threads(whole_block ? lesser<int64_t>(lanes, most_threads) : shared_threads);
  it.lanes = divisor(whole_block ? it.threads : floor_power_of_two(lanes));
  it.lines_per_block = it.threads / it.lanes;
  it.groups = ceil_div(job.layout.lines, it.lines_per_block);
  it.shared_bytes = merge_shared_bytes(job.op.partial_bytes);
}

/// Needs no scratch, and takes any problem.
inline plan plan_strategy(const task& job, bool block_per_output) {
  plan it;
  cut_lines(it, job, 1, 1, meeting::none);
  assign_lanes(it, job, block_per_output ? max_block_size : 1, job.tuned.row_threads, job.tuned.shared_row_threads);
  return it;
}

/// Takes any problem.
inline plan plan_general(const task& job) {
  const problem& layout = job.layout;
  const axis_group& kept = layout.inner.size > 1 ? layout.inner : layout.outer;
  // Neighbouring threads follow whichever direction has its elements closer together.
  const bool along_lines = layout.lines < warp_size || std::abs(layout.reduced.step().input) < kept.step().input;
  plan it;
  assign_lanes(it, job, along_lines ? layout.length() / job.tuned.lane_vectors : 1, job.tuned.row_threads,
               job.tuned.shared_row_threads);
  const int64_t worthwhile = job.line_bytes() / ceil_div(job.tuned.least_piece_bytes, it.lines_per_block);
  cut_lines_in_memory(it, job, lesser(worthwhile, ceil_div(job.balancing_blocks(), it.groups)), 1);
  return it;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
