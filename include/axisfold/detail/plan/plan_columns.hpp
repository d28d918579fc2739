// Plans the geometry for a strided axis whose neighbouring lines are contiguous.
#pragma once

#include <axisfold/detail/plan/plan_pieces.hpp>
#include <cstdlib>
#include <numeric>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// How a problem's rows lie against loads of one size.
struct column_loads {
  int bytes;
  int64_t lines;   ///< In each load.
  int64_t period;  ///< Rows that are a multiple of this apart are misaligned alike.
  int64_t spare;   ///< The most elements that a row's first load has before its first line.

  column_loads(const task& call, int load_bytes) : bytes(load_bytes), lines(call.elements_in(load_bytes)) {
    const problem& layout = call.layout;
    period = lines / std::gcd(lines, layout.pitch());
    int64_t offset_bits = layout.pitch() | (call.elements_in(call.traits.input_misalignment) + layout.origin.input());
    for (int i = 0; i < layout.outer.rank; ++i) offset_bits |= layout.outer.axes[i].stride.input();
    spare = lines - std::gcd(lines, offset_bits);
  }

  [[nodiscard]] int64_t covering(int64_t width) const { return ceil_div(width + spare, lines); }
};

/// The widest loads, unless their alignment would leave a thread too few rows, or a row too many spare elements.
inline column_loads choose_column_loads(const task& call) {
  const problem& layout = call.layout;
  const column_loads wide(call, call.traits.columns.widest_load);
  const bool has_rows = wide.period == 1 || layout.length() >= wide.period * call.tuned.least_column_steps;
  const bool wastes_little = 3 * wide.covering(layout.inner.size) * wide.lines <= 4 * layout.inner.size;
  return has_rows && wastes_little ? wide : column_loads(call, greater(call.traits.element_bytes, 4));
}

/// Threads go down the lines once a row is wide enough, unless that leaves each a few steps. More of them do where the
/// GPU would otherwise be idle.
inline int64_t threads_down(const task& call, const column_loads& loads) {
  const tuning& tuned = call.tuned;
  const int64_t length = call.layout.length();
  const int64_t covering = loads.covering(call.layout.inner.size);
  const int64_t across = clamp<int64_t>(tuned.column_row_bytes / loads.bytes, 1, covering);
  const int64_t usual = lesser(call.threads(tuned.column_threads) / across, length / tuned.column_steps);

  const int64_t walks = call.layout.outer.size * covering * greater<int64_t>(length / worthwhile_rows(call), 1);
  const int64_t filling =
      ceil_power_of_two(ceil_div(int64_t{call.device.multiprocessors} * tuned.column_filling_threads, walks));
  const int64_t most = lesser(call.threads(tuned.most_column_threads) / lesser<int64_t>(covering, tuned.least_across),
                              length / tuned.least_column_steps);
  return greater<int64_t>(greater(usual, lesser(filling, most)) / loads.period, 1) * loads.period;
}

inline bool suits_columns(const task& call) {
  const problem& layout = call.layout;
  return call.traits.columns.widest_load != 0 && !call.has_lengths && layout.reduced.rank == 1 && layout.pitch() != 0 &&
         layout.inner.rank == 1 && layout.column_step() == 1 && layout.outer.is_narrow();
}

AXISFOLD_SELDOM inline std::optional<plan> plan_columns(const task& call) {
  const tuning& tuned = call.tuned;
  const int64_t inner = call.layout.inner.size;
  const column_loads loads = choose_column_loads(call);
  const int64_t accumulator_bytes = loads.lines * call.traits.columns.accumulator_bytes;
  const int64_t down = threads_down(call, loads);
  const int threads = call.threads(
      greater<int64_t>(tuned.column_threads, down * lesser<int64_t>(loads.covering(inner), tuned.least_across)));
  const int64_t most_width = threads / down * loads.lines - loads.spare;
  const int64_t widest = inner <= most_width ? inner : most_width / loads.lines * loads.lines;
  // Threads that read under a sector side by side would fetch each one again and again.
  const int64_t side_by_side = call.layout.pitch() == inner ? down * inner : inner;
  if (widest <= 0 || call.bytes_of(side_by_side) < sector_bytes) return std::nullopt;

  plan planned;
  column_shape& shape = planned.columns;
  planned.kind = geometry::columns;
  shape.load_bytes = loads.bytes;
  shape.is_wide = loads.bytes > greater(call.traits.element_bytes, 4);
  const int64_t granule = loads.spare == 0 && widest >= call.elements_in(2 * cache_line_bytes)
                              ? call.elements_in(cache_line_bytes)
                              : loads.lines;
  shape.width = static_cast<int>(lesser(widest, round_up(ceil_div(inner, ceil_div(inner, widest)), granule)));
  planned.per_row = divisor(ceil_div(inner, shape.width));
  shape.across = divisor(loads.covering(shape.width));
  shape.down = divisor(down);
  shape.hangs_over = loads.spare != 0 || inner % loads.lines != 0;
  const int busy = shape.across * shape.down;
  shape.outers = static_cast<int>(clamp<int64_t>(threads / busy, 1, call.layout.outer.size));
  planned.threads = call.threads(int64_t{busy} * shape.outers);
  shape.outer_threads = divisor(shape.outers == 1 ? planned.threads : busy);
  const int64_t merge_lanes = lesser<int64_t>(lesser<int64_t>(planned.threads / shape.width, down), warp_size);
  shape.merge_lanes = divisor(shape.outers == 1 ? floor_power_of_two(merge_lanes) : 1);
  shape.merged_lines = shape.outer_threads / shape.merge_lanes;
  planned.bands = ceil_div(call.layout.outer.size, shape.outers);
  planned.shared_bytes = static_cast<int>(planned.threads * accumulator_bytes);
  // Where a word's accumulator sees a tie, it keeps the row that came first.
  planned.runs_backwards = call.traits.prefers_last != (call.layout.index_step < 0);
  shape.hop_bytes = call.layout.pitch() * (planned.runs_backwards ? -down : down) * call.traits.element_bytes;

  const int64_t pieces = count_pieces(planned, call, down * tuned.column_thread_bytes / loads.bytes,
                                      down * tuned.least_column_steps, tuned.resident_threads / planned.threads);
  const int64_t most_rows = lesser<int64_t>(call.traits.max_steps / 2, down * call.traits.columns.max_steps);
  cut_lines_in_memory(planned, call, greater(pieces, ceil_div(call.layout.length(), most_rows)),
                      down * column_depth(loads.bytes));
  const bool can_count = planned.piece_length <= call.traits.max_steps &&
                         ceil_div(planned.piece_length, down) <= call.traits.columns.max_steps;
  if (!can_count || planned.shared_bytes > call.device.block_shared_bytes) return std::nullopt;
  return planned;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
