// Plans the geometry for contiguous lines.
#pragma once

#include <axisfold/detail/plan/plan_pieces.hpp>
#include <optional>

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
  for (int i = 0; i < call.layout.outer.rank; ++i) planned.prefetches &= call.layout.outer.axes[i].stride.input() != 0;
}

/// The most lanes for each piece with which the whole grid is resident at once.
inline int64_t resident_lanes(const plan& planned, const task& call) {
  const int64_t blocks = ceil_div(call.layout.lines * planned.pieces, call.device.multiprocessors);
  const int64_t threads = call.tuned.resident_threads;
  if (planned.meet != meeting::cluster) return threads / blocks;
  // A cluster needs room for all its blocks in one group of multiprocessors, so it leaves some slack. With one result
  // for each line, more threads would only lengthen the merge.
  return threads / 4 * 3 / greater<int64_t>(blocks, call.traits.maps() ? 1 : 2);
}

/// Small blocks keep fewer rows in flight, which memory serves better. But fewer warps are then resident at once, so
/// there must be several waves. And a GPU starts less than one block in a nanosecond, so each has to bring enough
/// bytes.
inline int shared_row_threads(const plan& planned, const task& call, int64_t lanes) {
  const int64_t warp_bytes =
      greater<int64_t>(call.bytes_behind(planned.piece_length) * warp_size / lesser<int64_t>(lanes, warp_size), 1);
  const int64_t cached = call.layout.outer.step().input() < call.layout.length() ? 4 : 1;  // Rows that overlap are.
  const int64_t warps = ceil_div(call.scaled(call.tuned.lone_warp_bytes) * cached, warp_bytes);
  const int least = 3 * resident_lanes(planned, call) <= lanes ? warp_size : call.tuned.shared_row_threads;
  return static_cast<int>(clamp<int64_t>(warps * warp_size, least, call.tuned.row_threads));
}

AXISFOLD_SELDOM inline void assign_row_lanes(plan& planned, const task& call, int threads) {
  const tuning& tuned = call.tuned;
  // Wider held elements leave room for fewer rows, which then need more lanes. But short rows cannot pay for their
  // start.
  const int64_t bytes = call.bytes_of(planned.piece_length);
  const bool is_short = bytes <= (call.has_fast_memory() ? tuned.warp_row_bytes / 2 : tuned.warp_row_bytes / 8);
  const int64_t vectors =
      ceil_div(greater(bytes, is_short ? 0 : call.held_bytes_of(planned.piece_length)), vector_bytes);
  const int64_t resident = resident_lanes(planned, call);
  // A lane waits for the extras of each fragment in turn, so it gets few, unless a merge takes longer still.
  const bool merges_slowly = call.traits.state_bytes > vector_bytes;
  const bool waits = call.traits.has_extras && !merges_slowly;
  if (resident > warp_size) {
    // Too few pieces to hide latency, so each gets all the threads that it can keep busy.
    const int64_t lanes = greater(vectors / tuned.lane_vectors, lesser(resident, ceil_div(vectors, waits ? 1 : 2)));
    const int most_threads = greater(threads, static_cast<int>(resident) / warp_size * warp_size);
    return assign_lanes(planned, call, lanes, most_threads, tuned.shared_row_threads);
  }
  // Four lanes read two whole sectors. Outputs that split sectors split the fewest with a whole warp.
  const bool splits_outputs = call.traits.maps() && !call.has_sector_rows();
  const int64_t wanted = splits_outputs && call.traits.element_bytes < 8 ? warp_size : 4;
  // Such a row is worth twice the lanes, and so is one whose bytes other operands at least double.
  const int64_t weight = splits_outputs || call.traits.read_bytes >= 2 * call.traits.element_bytes ? 2 : 1;
  // Fast memory leaves a light job too few instructions for each lane's start and end, which for bytes is the longest.
  const bool is_light = !call.traits.maps() && call.traits.operands.count == 0 && !merges_slowly;
  const int64_t stretch = is_light && call.has_fast_memory() ? 2 : 1;
  const int64_t least_share = tuned.least_lane_vectors * (call.traits.element_bytes == 1 ? stretch : 1);
  const int64_t share = waits ? tuned.least_lane_vectors : stretch * tuned.lane_vectors;
  int64_t lanes = greater(vectors / share, lesser(weight * vectors / least_share, wanted));
  // A warp takes long over a long row, which only many waves of them hide.
  const bool many_waves = (merges_slowly ? 2 : 4) * resident < warp_size && !call.traits.maps();
  // Where a merge takes long, fewer lanes share a row.
  if (merges_slowly && many_waves && lanes <= int64_t{4} * warp_size) {
    lanes = lesser<int64_t>(lanes, greater<int64_t>(lanes / 4, warp_size / 2));
  }
  const int warp_row_bytes = many_waves ? tuned.longest_warp_row_bytes : tuned.warp_row_bytes;
  if (vectors * vector_bytes <= warp_row_bytes && !call.traits.has_extras) lanes = lesser<int64_t>(lanes, warp_size);
  assign_lanes(planned, call, lanes, threads, shared_row_threads(planned, call, floor_power_of_two(lanes)));
}

/// Gives each piece of a block its place in shared memory, and returns true, if they fit.
inline bool hold_pieces(plan& planned, const task& call) {
  int64_t fragments = greater<int64_t>(planned.piece_length / call.traits.fragment_size, 1);
  // An odd multiple of the lanes puts the lines of a warp in different banks.
  if (planned.lanes < 8) fragments = (ceil_div(fragments, planned.lanes) | 1) * planned.lanes;
  return hold(planned, call, call.traits.fragment_size, static_cast<int>(fragments),
              fragments * planned.lines_per_block);
}

/// Lets a job that maps read its rows once, by holding them in the shared memory of a block or a cluster.
AXISFOLD_SELDOM inline std::optional<plan> plan_held_rows(const task& call) {
  plan planned;
  planned.kind = geometry::rows;
  const int64_t share = call.block_bytes(call.tuned.held_piece_bytes);
  const int64_t wanted = ceil_div(call.held_bytes_of(call.layout.length()), share);
  cut_lines(planned, call, lesser(wanted, call.largest_cluster()), call.elements_in(cache_line_bytes),
            meeting::cluster);
  const int64_t piece_bytes = call.held_bytes_of(planned.piece_length);
  const auto filling_threads = static_cast<int>(floor_power_of_two(call.filling_threads(piece_bytes)));
  assign_row_lanes(planned, call, greater(call.tuned.row_threads, filling_threads));
  return hold_pieces(planned, call) && !is_better_streamed(planned, call) ? std::optional(planned) : std::nullopt;
}

/// The order of a line's additions follows its pieces and its lanes, so here those depend on its length alone. The
/// pieces meet in a cluster, since scratch may be short.
AXISFOLD_SELDOM inline std::optional<plan> plan_invariant_rows(const task& call) {
  const tuning& tuned = call.tuned;
  plan planned;
  planned.kind = geometry::rows;
  const int64_t wanted = call.line_bytes() / tuned.invariant_piece_bytes;
  // The largest clusters take longer to start, so a row has to be well worth them.
  const int64_t most = lesser<int64_t>(call.largest_cluster(),
                                       wanted >= max_cluster_blocks ? max_cluster_blocks : portable_cluster_blocks);
  cut_lines(planned, call, lesser(wanted, most), call.elements_in(cache_line_bytes), meeting::cluster);
  if (planned.piece_length > 1 << 30) return std::nullopt;

  const int64_t piece_bytes = call.bytes_of(planned.piece_length);
  const int64_t vectors = ceil_div(piece_bytes, vector_bytes);
  const int64_t lanes = greater(ceil_power_of_two(vectors / tuned.invariant_lane_vectors), lesser<int64_t>(vectors, 4));
  const int most_threads = piece_bytes > 2 * int64_t{tuned.held_piece_bytes} ? max_block_size : tuned.row_threads;
  assign_lanes(planned, call, lanes, most_threads, tuned.light_row_threads);
  hold_pieces(planned, call);
  return planned;
}

/// The fewest pieces per row that give the multiprocessors nearly equal numbers of blocks, all resident at once.
inline std::optional<int64_t> pieces_for_one_wave(const task& call) {
  // The blocks of one wave keep in step, so they find a broadcast operand in the first cache, at any size.
  const bool is_large =
      call.input_bytes() > call.tuned.one_wave_bytes && call.traits.operands.count < call.traits.operands.staged;
  if (is_large || call.traits.maps()) return std::nullopt;
  const int multiprocessors = call.device.multiprocessors;
  // A third of the multiprocessors read almost as fast as all, and whole rows need no merge.
  if (call.line_bytes() <= call.tuned.whole_row_bytes && 3 * call.layout.lines >= multiprocessors) return 1;
  for (int64_t blocks = multiprocessors; blocks <= call.filling_blocks(); blocks += multiprocessors) {
    const int64_t pieces = blocks / call.layout.lines;
    const bool is_even = 4 * pieces * call.layout.lines >= 3 * blocks;
    if (is_even) return lesser(pieces, call.line_bytes() / call.tuned.least_piece_bytes);
  }
  return std::nullopt;
}

/// For a small input, a cluster for each row costs less than a finishing launch, unless it leaves its blocks too much.
inline std::optional<int64_t> pieces_for_one_launch(const task& call) {
  const tuning& tuned = call.tuned;
  const int64_t share = call.device.multiprocessors / call.layout.lines;
  // The largest clusters wait for room unless each block can have a multiprocessor.
  const int64_t most = lesser(call.largest_cluster(),
                              int64_t{share >= max_cluster_blocks ? max_cluster_blocks : portable_cluster_blocks});
  const int64_t wanted = call.device.multiprocessors * 3 / 2 / call.layout.lines;
  const int64_t pieces = clamp<int64_t>(lesser(wanted, call.line_bytes() / tuned.least_piece_bytes), 1, most);

  const int most_bytes = 4 * pieces < share ? tuned.row_piece_bytes : tuned.lone_block_bytes;
  if (!call.is_quick() || call.line_bytes() / pieces > most_bytes) return std::nullopt;
  return pieces;
}

/// The GPU may pack three blocks of clusters onto one multiprocessor while others have one. Where most need two, asking
/// for over a third of the shared memory spreads them evenly.
inline void spread_clusters(plan& planned, const task& call) {
  const int64_t multiprocessors = call.device.multiprocessors;
  if (3 * planned.blocks() > 4 * multiprocessors && planned.blocks() <= 2 * multiprocessors) {
    planned.shared_bytes = greater(planned.shared_bytes, call.device.block_shared_bytes / 3 + 1);
  }
}

AXISFOLD_SELDOM inline std::optional<plan> plan_streamed_rows(const task& call) {
  const tuning& tuned = call.tuned;
  const bool stay_whole = call.line_bytes() <= tuned.whole_row_bytes && call.layout.lines >= call.filling_blocks();
  const int64_t short_pieces = stay_whole ? 1 : call.line_bytes() / call.block_bytes(tuned.row_piece_bytes);
  const int64_t wanted = pieces_for_one_wave(call).value_or(short_pieces);

  plan planned;
  planned.kind = geometry::rows;
  const int64_t granule = call.elements_in(cache_line_bytes);
  cut_lines_in_memory(planned, call, wanted, granule);
  const auto quick = planned.needs_finish() && call.layout.parts == 1 ? pieces_for_one_launch(call) : std::nullopt;
  const int64_t clustered = clamp<int64_t>(short_pieces, 1, call.largest_cluster());
  const bool scratch_is_short = 2 * int64_t{planned.pieces} <= lesser(wanted, clustered);
  if (quick || scratch_is_short) cut_lines(planned, call, quick.value_or(clustered), granule, meeting::cluster);
  if (planned.piece_length > 1 << 30) return std::nullopt;  // The kernel counts within a piece in an int.
  const bool is_light = !call.traits.maps() && call.bytes_of(planned.piece_length) / 2 < tuned.row_piece_bytes;
  // Where there can only be so many partials, larger blocks keep each piece as brief.
  const int64_t crowd =
      planned.meet == meeting::partials && !call.traits.maps() ? floor_power_of_two(wanted / planned.pieces / 2) : 1;
  const int threads = static_cast<int>(lesser<int64_t>(tuned.row_threads * crowd, max_block_size));
  const bool is_plain = call.traits.operands.count == 0;
  // Small blocks take long over whole rows, so there have to be enough for the last ones to matter little.
  const bool is_stretched =
      call.has_fast_memory() && planned.pieces == 1 && call.layout.lines >= call.balancing_blocks();
  assign_row_lanes(planned, call, is_stretched || (is_plain && is_light) ? tuned.light_row_threads : threads);
  if (planned.meet == meeting::cluster) spread_clusters(planned, call);
  return planned;
}

inline std::optional<plan> plan_rows(const task& call) {
  if (call.traits.maps() && call.layout.parts == 1) {
    if (auto held = plan_held_rows(call)) return held;
  }
  return plan_streamed_rows(call);
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
