// What the geometries plan alike: how many pieces a line is cut into, where they meet, and where they are held.
#pragma once

#include <axisfold/detail/plan/task.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Partials lie in the order in which neighbouring threads write them, and the finishing launch reads them in that
/// order. It is bound by latency, so lanes are added until each has a few partials, or the GPU is full.
AXISFOLD_SELDOM inline void plan_finish(plan& planned, const task& call) {
  const problem& layout = call.layout;
  const int64_t lines = layout.whole_lines();
  const int64_t partials = planned.meet == meeting::atomics ? 1 : planned.pieces * layout.parts;
  const bool across = lines >= warp_size && planned.kind != geometry::rows && layout.kept_step().part() == 0;
  planned.partials = static_cast<int>(partials);
  planned.line_step = across ? 1 : partials;
  planned.partial_step = across ? lines : 1;

  const int64_t most_lanes =
      floor_power_of_two(int64_t{call.device.multiprocessors} * call.tuned.resident_threads / lines);
  const int64_t columns = across ? ceil_div(sector_bytes, call.traits.state_bytes) : 1;
  int64_t lanes = lesser(ceil_power_of_two(ceil_div(partials, 4)), most_lanes);
  if (!across) lanes = greater(lanes, lesser(ceil_power_of_two(partials), lesser<int64_t>(most_lanes, warp_size)));
  const int threads = call.threads(
      greater(lanes * ceil_power_of_two(columns), lesser<int64_t>(lines * lanes, call.tuned.light_row_threads)));
  // A block whose size is no power of two can still be shared by lines in these ways.
  lanes = lesser<int64_t>(lanes, across ? threads / ceil_power_of_two(columns) : threads);
  const int whole_block = threads & -threads;
  const int64_t block_lines = across || lanes > warp_size ? lesser<int64_t>(floor_power_of_two(threads / lanes),
                                                                            whole_block / (across ? 1 : warp_size))
                                                          : threads / lanes;
  const side order = across ? side::columns : side::lanes;
  planned.finishing = seating(threads / block_lines, 1, block_lines, order, order);
}

/// Cuts lines into at most `pieces`, each a multiple of `granule` elements long.
inline void cut_lines(plan& planned, const task& call, int64_t pieces, int64_t granule, meeting meet) {
  const int64_t length = greater<int64_t>(call.layout.length(), 1);
  planned.piece_length = pieces <= 1 ? length : lesser(length, round_up(ceil_div(length, pieces), granule));
  planned.pieces = divisor(ceil_div(length, planned.piece_length));
  planned.meet = planned.pieces == 1 && call.layout.parts == 1 ? meeting::none : meet;
  planned.scratch_bytes = 0;
  if (planned.meet == meeting::partials) {
    planned.scratch_bytes = call.layout.lines * planned.pieces * call.traits.state_bytes;
  }
  if (planned.meet == meeting::atomics && !call.has_spare_words) {
    planned.scratch_bytes = call.layout.whole_lines() * int64_t{sizeof(uint64_t)};
  }
  if (planned.needs_finish()) plan_finish(planned, call);
}

inline bool atomics_work(const task& call) {
  const bool words_fit =
      call.has_spare_words || call.scratch_bytes / int64_t{sizeof(uint64_t)} >= call.layout.whole_lines();
  return call.traits.combines_atomically && call.layout.whole_length < UINT32_MAX && words_fit;
}

/// How many partials the scratch holds for each line.
inline int64_t fitting_partials(const task& call) {
  return call.scratch_bytes / call.traits.state_bytes / call.layout.lines;
}

/// The shortest piece of a strided line that is worth its merge. That costs most where it leaves a partial which no
/// second read dwarfs. Atomics on one cache line wait for each other, so a few lines need longer pieces too.
inline int64_t worthwhile_rows(const task& call) {
  const tuning& tuned = call.tuned;
  const int64_t cache_lines = ceil_div(call.layout.whole_lines(), cache_line_bytes / int64_t{sizeof(uint64_t)});
  int64_t bytes = tuned.piece_line_bytes;
  if (atomics_work(call)) {
    bytes = greater(bytes, tuned.contended_piece_bytes / cache_lines);
  } else if (!call.traits.maps()) {
    bytes = tuned.partial_piece_bytes;
  }
  return 1 + call.elements_in(bytes);
}

/// Strided lines get pieces of about `rows`, since blocks with short pieces sweep memory in order and end together.
/// Where that makes few blocks, they come in whole waves of `resident` blocks for each multiprocessor, as long as a
/// piece keeps `least_rows`.
inline int64_t count_pieces(const plan& uncut, const task& call, int64_t rows, int64_t least_rows, int64_t resident) {
  const int64_t length = call.layout.length();
  const int64_t pieces = length / greater(rows, worthwhile_rows(call));
  const int64_t blocks = lesser(uncut.blocks(), max_grid_blocks);
  const int64_t wave = call.device.multiprocessors * greater<int64_t>(resident, 1);
  const int64_t waves = greater<int64_t>(pieces * blocks / wave, 1);
  // With very many waves and instructions to spare, shorter pieces keep the blocks closer together in memory.
  if (waves > 16 && pieces > 1 && atomics_work(call) && !call.has_fast_memory()) return 4 * pieces;
  return waves > 3 ? pieces : lesser(waves * wave / blocks, length / least_rows);
}

/// Cuts lines into about `wanted` pieces that meet in global memory, or into as many as the scratch allows.
/// `planned.patches` is already set.
inline void cut_lines_in_memory(plan& planned, const task& call, int64_t wanted, int64_t granule) {
  constexpr int64_t most_pieces = 1 << 14;
  wanted = clamp<int64_t>(wanted, 1, lesser(most_pieces, max_grid_blocks / planned.patches));
  const int64_t fitting = fitting_partials(call);
  // Atomics take a launch more, so they pay only where the partials would be many.
  const int partials_limit = call.is_quick() ? call.tuned.quick_partials : call.tuned.finished_partials;
  const bool are_many = wanted > partials_limit / call.layout.lines;
  // The parts of one line would all wait for the same word.
  const bool contend = call.layout.parts > 1 && call.layout.whole_lines() < warp_size;

  if (atomics_work(call) && (wanted > fitting || (are_many && !contend))) {
    cut_lines(planned, call, wanted, granule, meeting::atomics);
  } else {
    const int64_t finished = call.tuned.finished_partials / lesser<int64_t>(call.layout.parts, 4);
    cut_lines(planned, call, lesser(wanted, lesser(fitting, finished)), granule, meeting::partials);
  }
}

/// Gives a block `slots` for fragments of `size` elements, of which a thread's are `hop` apart. Returns
/// false, and changes nothing, where they do not fit.
inline bool hold(plan& planned, const task& call, int size, int hop, int64_t slots) {
  const int64_t elements_at = round_up(planned.shared_bytes, max_state_alignment);
  const int64_t kept_at = elements_at + round_up(call.held_bytes_of(lesser<int64_t>(slots, INT32_MAX) * size), 2);
  const int64_t end = kept_at + (call.traits.masks ? slots * int64_t{sizeof(std::uint16_t)} : 0);
  if (call.traits.held_bytes == 0 || end > call.device.block_shared_bytes) return false;
  planned.held = {hop, static_cast<int>(elements_at), static_cast<int>(kept_at)};
  planned.shared_bytes = static_cast<int>(end);
  return true;
}

/// Whether a plan holds so much in so few blocks that the whole GPU would be quicker reading it twice.
inline bool is_better_streamed(const plan& planned, const task& call) {
  return 2 * planned.blocks() < call.device.multiprocessors &&
         planned.shared_bytes - planned.held.elements_at > call.tuned.lone_block_bytes && call.scratch_bytes > 0;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
