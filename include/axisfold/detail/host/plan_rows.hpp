// Plans the geometry for contiguous lines.
#pragma once

#include <axisfold/detail/host/plan_lines.hpp>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The most lanes for each piece with which the whole grid is resident at once.
inline int64_t resident_lanes(const plan& it, const task& job) {
  const int64_t blocks = ceil_div(job.layout.lines * it.pieces, job.device.multiprocessors);
  const int64_t threads = job.tuned.resident_threads;
  if (it.meet != meeting::cluster) return threads / blocks;
  // A cluster needs room for all its blocks in one group of multiprocessors, so it leaves some slack. With one result
  // for each line, more threads would only lengthen the merge.
  return threads / 4 * 3 / greater<int64_t>(blocks, job.op.maps() ? 1 : 2);
}

/// Blocks of one warp keep fewer rows in flight, which memory serves better. But fewer of them are resident at once,
/// so there must be several waves.
inline int shared_row_threads(const plan& it, const task& job, int64_t lanes) {
  const bool worth_a_block = job.bytes_of(it.piece_length) / lanes >= job.tuned.lone_warp_bytes / warp_size;
  return worth_a_block && 3 * resident_lanes(it, job) <= lanes ? warp_size : job.tuned.shared_row_threads;
}

inline void assign_row_lanes(plan& it, const task& job, int threads) {
  const tuning& tuned = job.tuned;
  const int64_t vectors = ceil_div(job.bytes_of(it.piece_length), vector_bytes);
  const int64_t resident = resident_lanes(it, job);
  if (resident > warp_size) {
    // Too few pieces to hide latency, so each gets all the threads that it can keep busy.
    const int64_t lanes = greater(vectors / tuned.lane_vectors, lesser(resident, ceil_div(vectors, 2)));
    const int most_threads = greater(threads, static_cast<int>(resident) / warp_size * warp_size);
    return assign_lanes(it, job, lanes, most_threads, tuned.shared_row_threads);
  }
  // Four lanes read two whole sectors. A softmax that splits sectors splits the fewest with a whole warp.
  const int64_t wanted = job.op.maps() && !job.has_sector_rows() && job.op.element_bytes < 8 ? warp_size : 4;
  int64_t lanes = greater(vectors / tuned.lane_vectors, lesser(vectors / tuned.least_lane_vectors, wanted));
  // A warp takes long over a long row, which only many waves of them hide.
  const bool many_waves = 4 * resident < warp_size && !job.op.maps();
  const int warp_row_bytes = many_waves ? tuned.longest_warp_row_bytes : tuned.warp_row_bytes;
  if (vectors * vector_bytes <= warp_row_bytes) lanes = lesser<int64_t>(lanes, warp_size);
  assign_lanes(it, job, lanes, threads, shared_row_threads(it, job, floor_power_of_two(lanes)));
}

/// Softmax that reads its rows once, and keeps them in the shared memory of a block or a cluster.
inline std::optional<plan> plan_held_rows(const task& job) {
  plan it;
  it.kind = geometry::rows;
  const int64_t wanted = ceil_div(job.line_bytes(), job.block_bytes(job.tuned.held_piece_bytes));
  cut_lines(it, job, lesser(wanted, job.largest_cluster()), job.elements_in(cache_line_bytes), meeting::cluster);
  const int64_t piece_bytes = job.bytes_of(it.piece_length);
  const auto filling_threads = static_cast<int>(floor_power_of_two(job.filling_threads(piece_bytes)));
  assign_row_lanes(it, job, greater(job.tuned.row_threads, filling_threads));

  int64_t vectors = ceil_div(piece_bytes, vector_bytes);
  // An odd multiple of the lanes puts the lines of a warp in different banks.
  if (it.lanes < 8) vectors = (ceil_div(vectors, it.lanes) | 1) * it.lanes;
  const bool fits = vectors <= (job.device.block_shared_bytes - it.shared_bytes) / vector_bytes / it.lines_per_block;
  const bool lone = 2 * it.blocks() < job.device.multiprocessors && piece_bytes > job.tuned.lone_block_bytes;
  if (!fits || (lone && job.scratch_bytes > 0)) return std::nullopt;
  it.held_vectors = static_cast<int>(vectors);
  it.shared_bytes += it.held_vectors * vector_bytes * it.lines_per_block;
  return it;
}

/// The fewest pieces per row that give the multiprocessors nearly equal numbers of blocks, all resident at once.
inline std::optional<int64_t> pieces_for_one_wave(const task& job) {
  if (job.input_bytes() > job.tuned.one_wave_bytes || job.op.maps()) return std::nullopt;
  const int multiprocessors = job.device.multiprocessors;
  // A third of the multiprocessors read almost as fast as all, and whole rows need no merge.
  if (job.line_bytes() <= job.tuned.whole_row_bytes && 3 * job.layout.lines >= multiprocessors) return 1;
  for (int64_t blocks = multiprocessors; blocks <= job.filling_blocks(); blocks += multiprocessors) {
    const int64_t pieces = blocks / job.layout.lines;
    const bool is_even = 4 * pieces * job.layout.lines >= 3 * blocks;
    if (is_even) return lesser(pieces, job.line_bytes() / job.tuned.least_piece_bytes);
  }
  return std::nullopt;
}

/// For a small input, a cluster for each row costs less than a finishing launch, unless it leaves its blocks too much.
inline std::optional<int64_t> pieces_for_one_launch(const task& job) {
  const tuning& tuned = job.tuned;
  const int64_t share = job.device.multiprocessors / job.layout.lines;
  // The largest clusters wait for room unless each block can have a multiprocessor.
  const int64_t most = lesser(job.largest_cluster(),
                              int64_t{share >= max_cluster_blocks ? max_cluster_blocks : portable_cluster_blocks});
  const int64_t wanted = job.device.multiprocessors * 3 / 2 / job.layout.lines;
  const int64_t pieces = clamp<int64_t>(lesser(wanted, job.line_bytes() / tuned.least_piece_bytes), 1, most);

  const int most_bytes = 4 * pieces < share ? tuned.row_piece_bytes : tuned.lone_block_bytes;
  if (!job.is_quick() || job.line_bytes() / pieces > most_bytes) return std::nullopt;
  return pieces;
}

/// The GPU may pack three blocks of clusters onto one multiprocessor while others have one. Where most need two, asking
/// for over a third of the shared memory spreads them evenly.
inline void spread_clusters(plan& it, const task& job) {
  const int64_t multiprocessors = job.device.multiprocessors;
  if (3 * it.blocks() > 4 * multiprocessors && it.blocks() <= 2 * multiprocessors) {
    it.shared_bytes = greater(it.shared_bytes, job.device.block_shared_bytes / 3 + 1);
  }
}

inline std::optional<plan> plan_streamed_rows(const task& job) {
  const tuning& tuned = job.tuned;
  const bool stay_whole = job.line_bytes() <= tuned.whole_row_bytes && job.layout.lines >= job.filling_blocks();
  const int64_t short_pieces = stay_whole ? 1 : job.line_bytes() / job.block_bytes(tuned.row_piece_bytes);
  const int64_t wanted = pieces_for_one_wave(job).value_or(short_pieces);

  plan it;
  it.kind = geometry::rows;
  const int64_t granule = job.elements_in(cache_line_bytes);
  cut_lines_in_memory(it, job, wanted, granule);
  const auto quick = it.needs_finish() ? pieces_for_one_launch(job) : std::nullopt;
  const int64_t clustered = clamp<int64_t>(short_pieces, 1, job.largest_cluster());
  const bool scratch_is_short = 2 * int64_t{it.pieces} <= lesser(wanted, clustered);
  if (quick || scratch_is_short) cut_lines(it, job, quick.value_or(clustered), granule, meeting::cluster);
  if (it.piece_length > 1 << 30) return std::nullopt;  // The kernel counts within a piece in an int.
  const bool is_light = !job.op.maps() && job.bytes_of(it.piece_length) / 2 < tuned.row_piece_bytes;
  assign_row_lanes(it, job, it.pieces == 1 || is_light ? tuned.light_row_threads : tuned.row_threads);
  if (it.meet == meeting::cluster) spread_clusters(it, job);
  return it;
}

/// For lines over several axes that do not merge, of which the last is contiguous. Each run of it is cut on its own.
inline std::optional<plan> plan_broken_rows(const task& job) {
  const axis_group& reduced = job.layout.reduced;
  int64_t run = reduced.axes[reduced.rank - 1].extent;
  if (reduced.step().input != 1 || job.bytes_of(run) < job.tuned.shortest_row_bytes || reduced.size > INT32_MAX) {
    return std::nullopt;
  }
  while (run % 2 == 0 && job.bytes_of(run) > job.tuned.whole_row_bytes) run /= 2;

  plan it;
  it.kind = geometry::rows;
  cut_lines_in_memory(it, job, reduced.size / run, run);
  if (it.piece_length != run) return std::nullopt;
  assign_row_lanes(it, job, job.tuned.row_threads);
  return it;
}

inline std::optional<plan> plan_rows(const task& job) {
  if (job.op.maps()) {
    if (auto held = plan_held_rows(job)) return held;
  }
  return plan_streamed_rows(job);
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
