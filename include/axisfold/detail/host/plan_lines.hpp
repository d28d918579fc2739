// Gives each line a group of threads, and plans the geometry that does so for any view.
#pragma once

#include <axisfold/detail/host/plan_pieces.hpp>
#include <cstdlib>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// More than a warp of `lanes`, or a cluster, means a whole block of at most `most_threads`. Otherwise lines share a
/// block of `shared_threads`.
inline void assign_lanes(plan& planned, const task& call, int64_t lanes, int most_threads, int shared_threads) {
  const bool whole_block = lanes > warp_size || planned.meet == meeting::cluster;
  planned.threads = call.threads(whole_block ? lesser<int64_t>(lanes, most_threads) : shared_threads);
  planned.lanes = divisor(whole_block ? planned.threads : floor_power_of_two(lanes));
  planned.lines_per_block = planned.threads / planned.lanes;
  planned.bands = ceil_div(call.layout.lines, planned.lines_per_block);
  planned.shared_bytes = merge_shared_bytes(call.traits.state_bytes);
}

/// Needs no scratch, and takes any problem.
inline plan plan_strategy(const task& call, bool block_per_output) {
  plan planned;
  cut_lines(planned, call, 1, 1, meeting::none);
  assign_lanes(planned, call, block_per_output ? max_block_size : 1, call.tuned.row_threads,
               call.tuned.shared_row_threads);
  return planned;
}

/// Takes any problem.
inline plan plan_general(const task& call) {
  const problem& layout = call.layout;
  const axis_group& kept = layout.inner.size > 1 ? layout.inner : layout.outer;
  // Neighbouring threads follow whichever direction has its elements closer together.
  const bool along_lines = layout.lines < warp_size || std::abs(layout.reduced.step().input()) < kept.step().input();
  plan planned;
  assign_lanes(planned, call, along_lines ? layout.length() / call.tuned.lane_vectors : 1, call.tuned.row_threads,
               call.tuned.shared_row_threads);
  const int64_t worthwhile = call.line_bytes() / ceil_div(call.tuned.least_piece_bytes, planned.lines_per_block);
  cut_lines_in_memory(planned, call, lesser(worthwhile, ceil_div(call.balancing_blocks(), planned.bands)), 1);
  return planned;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
