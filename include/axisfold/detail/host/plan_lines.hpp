// Plans the geometries that give each line a group of threads: rows and general.
#pragma once

#include <axisfold/detail/host/plan_pieces.hpp>
#include <cstdlib>
#include <optional>

namespace axisfold::detail {

/// More than a warp of `lanes`, or a cluster, means the whole block.
inline void assign_lanes(plan& it, const task& job, int64_t lanes, int most_threads) {
  const bool whole_block = lanes > warp_size || it.meet == meeting::cluster;
  it.threads = job.threads(whole_block ? lesser<int64_t>(lanes, most_threads) : job.tuned.shared_row_threads);
  it.lanes = divisor(whole_block ? it.threads : floor_power_of_two(lanes));
  it.lines_per_block = it.threads / it.lanes;
  it.groups = ceil_div(job.layout.lines, it.lines_per_block);
  it.shared_bytes = merge_shared_bytes(job.op.partial_bytes);
}

/// Needs no scratch, and takes any problem.
inline plan plan_strategy(const task& job, bool block_per_output) {
  plan it;
  cut_lines(it, job, 1, 1, meeting::none);
  assign_lanes(it, job, block_per_output ? max_block_size : 1, job.tuned.row_threads);
  return it;
}

/// Takes any problem.
inline plan plan_general(const task& job) {
  const problem& layout = job.layout;
  const axis_group& kept = layout.inner.size > 1 ? layout.inner : layout.outer;
  // Neighbouring threads follow whichever direction has its elements closer together.
  const bool along_lines = layout.lines < warp_size || std::abs(layout.reduced.step().input) < kept.step().input;
  plan it;
  assign_lanes(it, job, along_lines ? layout.length() / job.tuned.lane_vectors : 1, job.tuned.row_threads);
  const int64_t worthwhile = job.line_bytes() / ceil_div(job.tuned.least_piece_bytes, it.lines_per_block);
  cut_lines_in_memory(it, job, lesser(worthwhile, ceil_div(4 * job.filling_blocks(), it.groups)), 1);
  return it;
}

inline void assign_row_lanes(plan& it, const task& job, int most_threads) {
  const tuning& tuned = job.tuned;
  const int64_t bytes = job.bytes_of(it.piece_length);
  const int64_t vectors = ceil_div(bytes, vector_bytes);
  // A lane gets fewer vectors where the group would else read less than two sectors, or leave the GPU short of threads.
  const int64_t filling = tuned.resident_threads / ceil_div(job.layout.lines * it.pieces, job.device.multiprocessors);
  const int64_t least = filling > warp_size ? ceil_div(vectors, filling < max_block_size ? tuned.least_lane_vectors : 2)
                                            : vectors / tuned.least_lane_vectors;
  const int64_t lanes = greater(vectors / tuned.lane_vectors, lesser(greater<int64_t>(filling, 4), least));
  const bool warp_suffices = bytes <= tuned.warp_row_bytes && filling <= warp_size;
  assign_lanes(it, job, warp_suffices ? lesser<int64_t>(lanes, warp_size) : lanes,
               greater(most_threads, static_cast<int>(filling) / warp_size * warp_size));
}

/// Softmax that reads its rows once, and keeps them in the shared memory of a block or a cluster.
inline std::optional<plan> plan_held_rows(const task& job) {
  plan it;
  it.kind = geometry::rows;
  const int64_t wanted = ceil_div(job.line_bytes(), job.block_bytes(job.tuned.held_piece_bytes));
  cut_lines(it, job, lesser(wanted, job.largest_cluster()), 128 / job.op.element_bytes, meeting::cluster);
  assign_row_lanes(it, job, job.tuned.row_threads);

  const int64_t piece_bytes = job.bytes_of(it.piece_length);
  int64_t vectors = ceil_div(piece_bytes, vector_bytes);
  // An odd multiple of the lanes puts the lines of a warp in different banks.
  if (it.lanes < 8) vectors = (ceil_div(vectors, it.lanes) | 1) * it.lanes;
  const bool lone = 2 * it.blocks() < job.device.multiprocessors && piece_bytes > job.tuned.lone_cluster_bytes;
  if (vectors > (job.device.block_shared_bytes - it.shared_bytes) / vector_bytes / it.lines_per_block ||
      (lone && job.scratch_bytes > 0)) {
    return std::nullopt;
  }
  it.held_vectors = static_cast<int>(vectors);
  it.shared_bytes += it.held_vectors * vector_bytes * it.lines_per_block;
  return it;
}

/// The fewest pieces per row that give the multiprocessors nearly equal numbers of blocks, all resident at once.
inline std::optional<int64_t> pieces_for_one_wave(const task& job) {
  if (job.input_bytes() > job.tuned.one_wave_bytes) return std::nullopt;
  for (int64_t blocks = job.device.multiprocessors; blocks <= job.filling_blocks();
       blocks += job.device.multiprocessors) {
    const int64_t pieces = blocks / job.layout.lines;
    if (4 * pieces * job.layout.lines >= 3 * blocks)
      return lesser(pieces, job.line_bytes() / job.tuned.least_piece_bytes);
  }
  return std::nullopt;
}

inline std::optional<plan> plan_streamed_rows(const task& job) {
  const int64_t lines = job.layout.lines;
  const bool whole = job.line_bytes() <= job.tuned.whole_row_bytes && lines >= job.filling_blocks();
  const int64_t wanted =
      pieces_for_one_wave(job).value_or(whole ? 1 : job.line_bytes() / job.block_bytes(job.tuned.row_piece_bytes));
  const int64_t granule = 128 / job.op.element_bytes;
  const int64_t clustered = lesser(wanted, job.largest_cluster());

  plan it;
  it.kind = geometry::rows;
  it.groups = lines;
  cut_lines_in_memory(it, job, wanted, granule);
  const bool short_of_scratch = 2 * int64_t{it.pieces} <= clustered;
  const bool is_quick =
      job.pays_per_launch && job.line_bytes() / greater<int64_t>(clustered, 1) <= job.tuned.whole_row_bytes;
  if (short_of_scratch || is_quick || wanted <= lesser<int64_t>(clustered, job.tuned.merged_cluster_blocks)) {
    cut_lines(it, job, clustered, granule, meeting::cluster);
  }
  if (it.piece_length > 1 << 30) return std::nullopt;  // The kernel counts within a piece in an int.
  assign_row_lanes(it, job, job.tuned.streamed_row_threads);
  return it;
}

/// For contiguous lines.
inline std::optional<plan> plan_rows(const task& job) {
  if (job.op.maps()) {
    if (auto held = plan_held_rows(job)) return held;
  }
  return plan_streamed_rows(job);
}

}  // namespace axisfold::detail
