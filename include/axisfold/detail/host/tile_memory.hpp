// Decides how a tile of a given shape is copied, and lays out its block's shared memory.
#pragma once

#include <axisfold/detail/host/task.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Whether copying `step` elements for each `wanted` wastes little: under half, or no more than a sector.
inline bool is_close(const task& job, int64_t step, int64_t wanted) {
  return step >= wanted && (step < 2 * wanted || step <= job.elements_in(sector_bytes));
}

/// Whether a tile's rows are best copied as one run, gaps included.
inline bool rows_are_close(const task& job, const tile_shape& tile) {
  return tile.per_row == 1 && (job.layout.length() == 1 || is_close(job, job.layout.pitch(), tile.width));
}

/// The span of one outer position of a tile.
inline int64_t slab_elements(const task& job, const tile_shape& tile) {
  return (tile.rows - 1) * job.layout.pitch() + tile.width;
}

/// The pitch in shared memory for rows that are copied one by one. It agrees with the input's modulo a vector, so
/// vectors are copied whole, and unless every row is aligned a spare vector keeps them apart.
inline int64_t padded_row_pitch(const task& job, const tile_shape& tile) {
  const bool aligned = job.aligned_outers() && job.is_whole(job.layout.pitch(), vector_bytes);
  const int64_t least = job.bytes_of(tile.width) + (aligned ? 0 : vector_bytes);
  return least + ((job.layout.pitch() * job.op.element_bytes - least) & (vector_bytes - 1));
}

/// Returns the length of a run.
inline int64_t choose_runs(tile_shape& tile, const task& job) {
  const int64_t outer_step = tile.outers == 1 ? 0 : job.layout.outer.step().input;
  int64_t row_pitch = job.layout.length() == 1 ? 0 : job.layout.pitch() * job.op.element_bytes;
  int64_t outer_pitch = job.bytes_of(outer_step);
  int64_t run_elements = 0;
  if (!rows_are_close(job, tile)) {
    tile.runs = runs_by::row;
    run_elements = tile.width;
    row_pitch = padded_row_pitch(job, tile);
  } else if (tile.outers > 1 && outer_pitch % 64 == 0) {
    // Neighbouring threads would all meet in a few banks.
    tile.runs = runs_by::outer;
    run_elements = slab_elements(job, tile);
    outer_pitch += vector_bytes;
  } else {
    run_elements = (tile.outers - 1) * outer_step + slab_elements(job, tile);
  }
  tile.row_pitch = static_cast<int>(row_pitch);
  tile.outer_pitch = static_cast<int>(outer_pitch);
  return run_elements;
}

/// Whether the rows of a softmax's output start within sectors. Sectors that are written in parts are slow.
inline bool splits_sectors(const task& job) {
  return job.layout.reduced.step().output % (sector_bytes / job.op.mapped_bytes) != 0;
}

inline results_by choose_results(const task& job, const tile_shape& tile, bool long_runs) {
  const problem& layout = job.layout;
  const int64_t inner = layout.inner.size;
  const bool short_stores = tile.slices * inner * job.op.mapped_bytes < job.tuned.direct_store_bytes;
  // Without the copy engine, the detour pays only where a warp's store would split most of its sectors.
  const bool detour_pays = long_runs && (tile.bulk || (job.op.mapped_bytes == 2 && splits_sectors(job)));
  if (job.output_mirrors_input && (short_stores || detour_pays)) return results_by::overwriting;

  const bool is_one_run = tile.per_row == 1 && tile.rows == layout.length() && layout.is_flat &&
                          (inner == 1 || layout.inner.step().output == 1) && layout.reduced.step().output == inner &&
                          layout.outer.step().output == tile.rows * inner;
  return short_stores && is_one_run ? results_by::gathering : results_by::storing;
}

inline void choose_copies(plan& it, const task& job) {
  tile_shape& tile = it.tile;
  const bool long_runs = job.bytes_of(choose_runs(tile, job)) >= job.tuned.long_run_bytes;
  tile.bulk = long_runs && job.device.has_bulk_copies;
  const int runs = tile.runs == runs_by::row ? tile.rows : tile.runs == runs_by::outer ? tile.outers : 1;
  tile.bulk_issuers = lesser(it.threads, runs);
  if (!job.op.maps()) return;

  tile.results = choose_results(job, tile, long_runs);
  const bool overwrites = tile.results == results_by::overwriting;
  tile.result_row_step = overwrites ? tile.row_pitch / job.op.element_bytes : tile.width;
  tile.result_outer_step = overwrites ? tile.outer_pitch / job.op.element_bytes : tile.rows * tile.width;
}

/// Returns whether it fits the device.
inline bool lay_out_shared_memory(plan& it, const task& job) {
  tile_shape& tile = it.tile;
  int64_t end = vector_bytes;  // The two barriers of bulk copies come first.
  const auto take = [&](int64_t bytes, int alignment = vector_bytes) {
    const int64_t start = round_up(end, alignment);
    end = start + bytes;
    return static_cast<int>(start);
  };

  const int64_t lines = int64_t{tile.outers} * tile.width;
  if (!tile.whole_lines) {
    tile.accumulators_at =
        take(int64_t{it.threads} * (tile.packed ? job.op.across_lanes : 1) * job.op.accumulator_bytes);
    tile.formulas_at = take(lines * job.op.formula_bytes);
  }
  if (it.meet == meeting::cluster) tile.piece_totals_at = take(lines * it.pieces * job.op.partial_bytes);
  // Results and input start up to a vector late, and whole vectors and words are moved at the input's end.
  if (tile.results == results_by::gathering) {
    tile.results_at = take(tile.elements() * job.op.mapped_bytes + vector_bytes);
  }
  const int64_t last_row = int64_t{tile.outers - 1} * tile.outer_pitch + int64_t{tile.rows - 1} * tile.row_pitch;
  const int64_t buffer_bytes = last_row + job.bytes_of(tile.width) + 2 * int64_t{vector_bytes};
  tile.input_at = take(buffer_bytes, 128);
  if (it.piece_length > tile.rows) tile.buffer_pitch = take(buffer_bytes, 128) - tile.input_at;
  it.shared_bytes = static_cast<int>(end);
  return end <= job.device.block_shared_bytes;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
