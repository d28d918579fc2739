// Decides how a tile of a given shape is copied, and lays out its block's shared memory.
#pragma once

#include <axisfold/detail/plan/task.hpp>
#include <cstdlib>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Whether copying `step` elements for each `wanted` wastes little: under half, or no more than a sector.
inline bool is_close(const task& call, int64_t step, int64_t wanted) {
  return step >= wanted && (step < 2 * wanted || step <= call.elements_in(sector_bytes));
}

/// The same for runs that the outputs may leave in, which must then have no gaps.
inline bool may_join(const task& call, int64_t step, int64_t wanted) {
  return step == wanted || (is_close(call, step, wanted) && !call.output_mirrors_input());
}

/// Whether outer positions that span `slab` elements are best copied as one run. They may overlap, as windows do.
inline bool outers_are_close(const task& call, int64_t slab) {
  const int64_t step = call.layout.outer.step().input();
  return step >= 0 && may_join(call, greater(step, slab), slab);
}

inline bool is_full_width(const task& call, const tile_shape& tile) { return tile.width == call.layout.inner.size; }

/// The span of one row of a tile.
inline int64_t row_elements(const task& call, const tile_shape& tile) {
  return (tile.width - 1) * call.layout.column_step() + 1;
}

/// Whether a tile's rows are best copied as one run, gaps included. They follow each other, are interleaved, or
/// coincide.
inline bool rows_are_close(const task& call, const tile_shape& tile) {
  const problem& layout = call.layout;
  if (layout.length() == 1) return true;
  if (layout.reduced.rank > 1 || layout.pitch() < 0) return false;
  if (layout.pitch() < layout.column_step()) return true;
  return is_full_width(call, tile) && may_join(call, layout.pitch(), row_elements(call, tile));
}

/// The span of the runs of one outer position.
inline int64_t slab_elements(const task& call, const tile_shape& tile) {
  return row_elements(call, tile) + (rows_are_close(call, tile) ? (tile.rows - 1) * call.layout.pitch() : 0);
}

/// The pitch in shared memory for runs that are copied one by one, `step` elements apart. It agrees with the input's
/// modulo a vector, so vectors are copied whole, and unless every run is aligned a spare vector keeps them apart.
/// Threads that read one run each would meet in a few banks at a multiple of 32 bytes, so `staggers` avoids that.
/// Staged operands share the pitch in elements, so the vector is that of the narrowest.
inline int64_t padded_pitch(const task& call, const tile_shape& tile, int64_t span_bytes, int64_t step, bool staggers) {
  const bool aligned_tiles =
      is_full_width(call, tile) || call.is_whole(tile.width * call.layout.column_step(), vector_bytes);
  const bool aligned = aligned_tiles && call.aligned_outers() && call.aligned_rows() && call.traits.staged.count == 0;
  const int64_t vector = call.bytes_of(call.copied_together());
  const int64_t least = span_bytes + (aligned ? 0 : vector);
  const int64_t pitch = least + ((step * call.traits.element_bytes - least) & (vector - 1));
  return pitch + (staggers && pitch % (2 * vector) == 0 ? vector : 0);
}

/// Returns the length of a run.
inline int64_t choose_runs(tile_shape& tile, const task& call) {
  const problem& layout = call.layout;
  const int64_t outer_step = tile.outers == 1 ? 0 : layout.outer.step().input();
  const int64_t slab = slab_elements(call, tile);
  // Neighbouring threads on close outer positions would all meet in a few banks.
  const bool collides = outer_step != 0 && call.bytes_of(outer_step) % 64 == 0 &&
                        (tile.width < warp_size || tile.order == written_by::outers);
  tile.joins_rows = rows_are_close(call, tile);
  tile.joins_outers = tile.outers == 1 || (outers_are_close(call, slab) && !collides);
  const int64_t run = slab + (tile.joins_outers ? (tile.outers - 1) * outer_step : 0);

  const int64_t row_step = layout.length() == 1 ? 0 : layout.reduced.step().input();
  const int64_t row_pitch =
      tile.joins_rows ? call.bytes_of(row_step)
                      : padded_pitch(call, tile, call.bytes_of(run), row_step, tile.order == written_by::rows);
  const int64_t outer_span = tile.joins_rows ? call.bytes_of(slab) : tile.rows * row_pitch;
  const int64_t outer_pitch =
      tile.joins_outers ? call.bytes_of(outer_step) : padded_pitch(call, tile, outer_span, outer_step, true);
  tile.row_pitch = static_cast<int>(row_pitch);
  tile.column_pitch = static_cast<int>(call.bytes_of(layout.column_step()));
  tile.outer_pitch = static_cast<int>(outer_pitch);
  tile.runs_per_outer = divisor(tile.joins_rows ? 1 : tile.rows);
  tile.run_pitches = (tile.joins_rows ? 0 : tile.row_pitch) | (tile.joins_outers ? 0 : tile.outer_pitch);
  return run;
}

/// Whether the rows of the output start within sectors. Sectors that are written in parts are slow.
inline bool splits_sectors(const task& call) {
  const int64_t row_step = call.layout.reduced.step().output();
  const bool is_transposed = call.layout.inner.rank > 0 && std::abs(row_step) == 1;
  return !is_transposed && row_step % sector_bytes * call.traits.output_bytes % sector_bytes != 0;
}

/// Whether a tile's outputs are one run, in which either the columns or the rows are contiguous.
inline bool outputs_are_one_run(const task& call, const tile_shape& tile) {
  const problem& layout = call.layout;
  const int64_t row_step = layout.reduced.step().output();
  const int64_t column_step = layout.inner.step().output();
  const bool by_columns =
      is_full_width(call, tile) && (tile.width == 1 || column_step == 1) && (tile.rows == 1 || row_step == tile.width);
  const bool by_rows = row_step == 1 && column_step == tile.rows;
  const bool outers_follow =
      tile.outers == 1 || (is_full_width(call, tile) && tile.outer_step.output() == int64_t{tile.rows} * tile.width);
  return tile.is_flat && tile.rows == layout.length() && (by_columns || by_rows) && outers_follow;
}

inline outputs_by choose_outputs(const task& call, const tile_shape& tile, bool long_runs) {
  if (!call.traits.output_fits_words) return outputs_by::storing;
  const int64_t side_by_side =
      tile.order == written_by::rows ? int{tile.output_slices} : tile.slices * call.layout.inner.size;
  const bool short_stores = side_by_side * call.traits.output_bytes < call.tuned.direct_store_bytes;
  // Without bulk copies, the detour pays only where a warp's store would split most of its sectors.
  const bool detour_pays = long_runs && (tile.bulk || (call.traits.output_bytes <= 2 && splits_sectors(call)));
  const bool has_gaps = call.layout.column_step() != 1;
  if (call.output_mirrors_input() && !has_gaps && (short_stores || detour_pays)) return outputs_by::overwriting;
  return short_stores && outputs_are_one_run(call, tile) ? outputs_by::gathering : outputs_by::storing;
}

inline void choose_copies(plan& planned, const task& call) {
  tile_shape& tile = planned.tile;
  // Plain copies find a run's place anew for each vector, which takes longer through several axes or operands.
  const bool is_slow_to_find = call.layout.reduced.rank > 1 || call.traits.staged.count > 0;
  const bool long_runs =
      call.bytes_of(choose_runs(tile, call)) >= call.tuned.long_run_bytes / (is_slow_to_find ? 2 : 1);
  tile.bulk = long_runs && call.device.has_bulk_copies && !call.traits.folds();
  tile.bulk_issuers = static_cast<int>(
      lesser<int64_t>(planned.threads, int64_t{tile.runs_per_outer} * (tile.joins_outers ? 1 : int{tile.outers})));
  if (!call.traits.maps()) return;

  tile.outputs = choose_outputs(call, tile, long_runs);
  const bool overwrites = tile.outputs == outputs_by::overwriting;
  const bool by_rows = !overwrites && tile.order == written_by::rows;
  tile.output_row_step = overwrites ? tile.row_pitch / call.traits.element_bytes : by_rows ? 1 : int{tile.width};
  tile.output_column_step = by_rows ? tile.rows : 1;
  tile.output_outer_step = overwrites ? tile.outer_pitch / call.traits.element_bytes : tile.rows * tile.width;
}

/// Returns whether it fits the device.
inline bool lay_out_shared_memory(plan& planned, const task& call) {
  tile_shape& tile = planned.tile;
  int64_t end = vector_bytes;  // The two barriers of bulk copies come first.
  const auto take = [&](int64_t bytes, int alignment = max_state_alignment) {
    const int64_t start = round_up(end, alignment);
    end = start + bytes;
    return static_cast<int>(start);
  };

  const int64_t lines = int64_t{tile.outers} * tile.width;
  if (!tile.whole_lines) {
    tile.accumulators_at = take(int64_t{planned.threads} * call.traits.accumulator_bytes);
    tile.results_at = take(lines * call.traits.result_bytes);
  }
  if (planned.meet == meeting::cluster) tile.piece_totals_at = take(lines * planned.pieces * call.traits.state_bytes);
  // Outputs and input start up to a vector late, and whole vectors and words are moved at the input's end.
  if (tile.outputs == outputs_by::gathering) {
    tile.outputs_at = take(tile.elements() * call.traits.output_bytes + vector_bytes);
  }
  const int64_t last_row = int64_t{tile.outers - 1} * tile.outer_pitch + int64_t{tile.rows - 1} * tile.row_pitch;
  const int64_t tile_bytes = last_row + call.bytes_of(row_elements(call, tile));
  int64_t buffer_bytes = tile_bytes + 2 * int64_t{vector_bytes};
  if (call.traits.staged.count > 0) {
    const int64_t elements = round_up(call.elements_in(tile_bytes) + 2 * int64_t{vector_bytes}, vector_bytes);
    tile.buffer_elements = static_cast<int>(elements);
    buffer_bytes = call.with_operands(call.bytes_of(elements));
  }
  tile.input_at = take(buffer_bytes, 128);
  if (planned.piece_length > tile.rows) tile.buffer_pitch = take(buffer_bytes, 128) - tile.input_at;
  planned.shared_bytes = static_cast<int>(end);
  return end <= call.device.block_shared_bytes;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
