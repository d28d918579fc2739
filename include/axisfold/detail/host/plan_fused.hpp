// Plans the fused calls' single kernel: a softmax in tiles, whose elements are extremes that it takes as it loads.
#pragma once

#include <axisfold/detail/host/plan_tiles.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The lines that a fused call takes the extremes of.
struct folded_lines {
  int64_t length;
  int64_t pitch;  ///< How many lie side by side.
  int alignment;
};

/// The tiles are smaller than a plain softmax's, since each element stands for a line of the input.
inline std::optional<plan> plan_tiles_of_extremes(task job, int64_t folded_length) {
  tuning& tuned = job.tuned;
  const int64_t share = job.input_bytes() / job.device.multiprocessors;
  const int64_t block_rows = lesser<int64_t>(job.layout.length(), tuned.fused_threads);
  const int64_t row_bytes = clamp<int64_t>(share / block_rows, vector_bytes, tuned.held_tile_row_bytes);
  const int64_t extremes_bytes = tuned.fused_block_bytes / folded_length;
  tuned.cluster_tile_bytes =
      clamp(static_cast<int>(extremes_bytes), tuned.fused_cluster_bytes, tuned.cluster_tile_bytes);
  tuned.tile_threads = tuned.fused_threads;
  job.device.has_bulk_copies = false;
  const int64_t bytes = clamp<int64_t>(lesser(share, extremes_bytes), 1, tuned.least_held_tile_bytes);
  const auto held = plan_held_tiles(job, bytes, row_bytes, tuned.fused_threads);
  // Long folds that take a large cluster anyway are read faster at twice the width.
  const bool widens = held && held->pieces > portable_cluster_blocks && extremes_bytes < tuned.fused_cluster_bytes;
  return widens ? plan_held_tiles(job, bytes, 2 * row_bytes, tuned.fused_threads) : held;
}

/// The fewest threads that load the tile in as many turns, so that none idles through the last.
inline int evenly_loaded_threads(const plan& it, const task& job) {
  const int64_t loads = ceil_div(job.bytes_of(it.tile.elements()), it.tile.load_bytes);
  return job.threads(ceil_div(loads, ceil_div(loads, it.threads)));
}

/// Nothing where two passes are faster. `job` is the softmax of the dense extremes.
inline std::optional<plan> plan_fused(const task& job, const folded_lines& folded) {
  const tuning& tuned = job.tuned;
  const int64_t run_bytes = job.bytes_of(folded.pitch);
  const bool uses_sectors = run_bytes >= sector_bytes || run_bytes * folded.length < tuned.fused_slab_bytes;
  const bool suits = uses_sectors && run_bytes <= UINT32_MAX && folded.length <= tuned.longest_fused_fold;
  auto held = suits ? plan_tiles_of_extremes(job, folded.length) : std::nullopt;
  if (!held) return std::nullopt;

  // Each thread loads as widely as leaves work for the others.
  const int64_t block_bytes = job.input_bytes() / held->blocks();
  const int64_t widest = lesser<int64_t>(folded.alignment, floor_power_of_two(block_bytes / held->threads));
  held->tile.load_bytes = widest >= vector_bytes / 2 ? static_cast<int>(widest) : job.op.element_bytes;
  if (held->tile.whole_lines) held->threads = evenly_loaded_threads(*held, job);

  const bool is_brief = held->blocks() <= job.filling_blocks() && block_bytes * folded.length <= tuned.lone_block_bytes;
  // A lone block on a multiprocessor, or a large cluster that reads for long, leaves memory idle while it merges.
  const bool overlaps = job.filling_threads(held->shared_bytes) < tuned.resident_threads &&
                        held->pieces * folded.length <= tuned.fused_cluster_rows;
  const bool reads_well =
      overlaps && held->blocks() >= job.device.multiprocessors && held->tile.load_bytes >= tuned.fused_load_bytes;
  return is_brief || reads_well ? held : std::nullopt;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
