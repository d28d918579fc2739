// Decides how a tile of a given shape is copied, and lays out its block's shared memory.
#pragma once

#include <axisfold/detail/host/task.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Whether copying `step` elements for each `wanted` wastes little: under half, or no more than a sector.
inline bool is_close(const task& call, int64_t step, int64_t wanted) {
  return step >= wanted && (step < 2 * wanted || step <= call.elements_in(sector_bytes));
}

/// Whether a tile's rows are best copied as one run, gaps included.
inline bool rows_are_close(const task& call, const tile_shape& tile) {
  return tile.per_row == 1 && (call.layout.length() == 1 || is_close(call, call.layout.pitch(), tile.width));
}

/// The span of one outer position of a tile.
inline int64_t slab_elements(const task& call, const tile_shape& tile) {
  return (tile.rows - 1) * call.layout.pitch() + tile.width;
}

/// The pitch in shared memory for rows that are copied one by one. It agrees with the input's modulo a vector, so
/// vectors are copied whole, and unless every row is aligned a spare vector keeps them apart.
inline int64_t padded_row_pitch(const task& call, const tile_shape& tile) {
  const bool aligned = call.aligned_outers() && call.is_whole(call.layout.pitch(), vector_bytes);
  const int64_t least = call.bytes_of(tile.width) + (aligned ? 0 : vector_bytes);
  return least + ((call.layout.pitch() * call.traits.element_bytes - least) & (vector_bytes - 1));
}

/// Returns the length of a run.
inline int64_t choose_runs(tile_shape& tile, const task& call) {
  const int64_t outer_step = tile.outers == 1 ? 0 : call.layout.outer.step().input();
  int64_t row_pitch = call.layout.length() == 1 ? 0 : call.layout.pitch() * call.traits.element_bytes;
  int64_t outer_pitch = call.bytes_of(outer_step);
  int64_t run_elements = 0;
  if (!rows_are_close(call, tile)) {
    tile.runs = runs_by::row;
    run_elements = tile.width;
    row_pitch = padded_row_pitch(call, tile);
  } else if (tile.outers > 1 && outer_pitch % 64 == 0) {
    // Neighbouring threads would all meet in a few banks.
    tile.runs = runs_by::outer;
    run_elements = slab_elements(call, tile);
    outer_pitch += vector_bytes;
  } else {
    run_elements = (tile.outers - 1) * outer_step + slab_elements(call, tile);
  }
  tile.row_pitch = static_cast<int>(row_pitch);
  tile.outer_pitch = static_cast<int>(outer_pitch);
  return run_elements;
}

/// Whether the rows of the output start within sectors. Sectors that are written in parts are slow.
inline bool splits_sectors(const task& call) {
  return call.layout.reduced.step().output() % sector_bytes * call.traits.output_bytes % sector_bytes != 0;
}

inline outputs_by choose_outputs(const task& call, const tile_shape& tile, bool long_runs) {
  if (!call.traits.output_fits_words) return outputs_by::storing;
  const problem& layout = call.layout;
  const int64_t inner = layout.inner.size;
  const bool short_stores = tile.slices * inner * call.traits.output_bytes < call.tuned.direct_store_bytes;
  // Without bulk copies, the detour pays only where a warp's store would split most of its sectors.
  const bool detour_pays = long_runs && (tile.bulk || (call.traits.output_bytes <= 2 && splits_sectors(call)));
  if (call.output_mirrors_input() && (short_stores || detour_pays)) return outputs_by::overwriting;

  const bool is_one_run = tile.per_row == 1 && tile.rows == layout.length() && layout.is_flat &&
                          (inner == 1 || layout.inner.step().output() == 1) &&
                          layout.reduced.step().output() == inner && layout.outer.step().output() == tile.rows * inner;
  return short_stores && is_one_run ? outputs_by::gathering : outputs_by::storing;
}

inline void choose_copies(plan& planned, const task& call) {
  tile_shape& tile = planned.tile;
  const bool long_runs = call.bytes_of(choose_runs(tile, call)) >= call.tuned.long_run_bytes;
  tile.bulk = long_runs && call.device.has_bulk_copies && !call.traits.folds();
  const int runs = tile.runs == runs_by::row ? tile.rows : tile.runs == runs_by::outer ? tile.outers : 1;
  tile.bulk_issuers = lesser(planned.threads, runs);
  if (!call.traits.maps()) return;

  tile.outputs = choose_outputs(call, tile, long_runs);
  const bool overwrites = tile.outputs == outputs_by::overwriting;
  tile.output_row_step = overwrites ? tile.row_pitch / call.traits.element_bytes : tile.width;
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
    tile.accumulators_at =
        take(int64_t{planned.threads} * (tile.packed ? call.traits.lines_per_word : 1) * call.traits.accumulator_bytes);
    tile.results_at = take(lines * call.traits.result_bytes);
  }
  if (planned.meet == meeting::cluster) tile.piece_totals_at = take(lines * planned.pieces * call.traits.state_bytes);
  // Outputs and input start up to a vector late, and whole vectors and words are moved at the input's end.
  if (tile.outputs == outputs_by::gathering) {
    tile.outputs_at = take(tile.elements() * call.traits.output_bytes + vector_bytes);
  }
  const int64_t last_row = int64_t{tile.outers - 1} * tile.outer_pitch + int64_t{tile.rows - 1} * tile.row_pitch;
  const int64_t buffer_bytes = last_row + call.bytes_of(tile.width) + 2 * int64_t{vector_bytes};
  tile.input_at = take(buffer_bytes, 128);
  if (planned.piece_length > tile.rows) tile.buffer_pitch = take(buffer_bytes, 128) - tile.input_at;
  planned.shared_bytes = static_cast<int>(end);
  return end <= call.device.block_shared_bytes;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
