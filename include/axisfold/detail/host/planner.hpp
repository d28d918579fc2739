// Chooses a geometry. Planning is a pure function of the task, so it is tested without a GPU.
#pragma once

#include <axisfold/detail/host/plan_lines.hpp>
#include <axisfold/detail/host/plan_tiles.hpp>

namespace axisfold::detail {

inline bool prefers_rows(const task& job) {
  const problem& layout = job.layout;
  const bool aligned = job.aligned_outers() && job.is_whole_vectors(layout.length());
  const int shortest = aligned ? job.tuned.shortest_aligned_row_bytes : job.tuned.shortest_row_bytes;
  const bool many_fit_a_tile =
      layout.outer.evenly_spaced() && tile_planner::is_close(job, layout.outer.step().input, layout.length());
  // Tiles would read what lengths mask.
  return job.line_bytes() >= shortest || !many_fit_a_tile || job.has_lengths;
}

/// Rows and tiles find their way through several kept axes in 32 bits.
inline bool has_narrow_positions(const problem& layout) {
  return layout.is_flat || greater(layout.outer.size, layout.inner.size) <= UINT32_MAX;
}

inline std::optional<plan> plan_fast_geometry(const task& job) {
  const problem& layout = job.layout;
  if (layout.reduced.rank > 1 || layout.length() == 0 || !has_narrow_positions(layout)) return std::nullopt;
  if (layout.pitch() == 1) return prefers_rows(job) ? plan_rows(job) : plan_tiles(job);
  const bool fills_sectors =
      job.bytes_of(layout.inner.size) >= vector_bytes || tile_planner::is_close(job, layout.pitch(), layout.inner.size);
  return fills_sectors ? plan_tiles(job) : std::nullopt;
}

inline plan make_plan(const task& job) {
  if (job.strategy != strategy_kind::fastest) {
    return plan_strategy(job, job.strategy == strategy_kind::block_per_output);
  }
  const auto fast = plan_fast_geometry(job);
  return fast ? *fast : plan_general(job);
}

/// For a call without a workspace, whose `best` plan needs scratch. A graph that allocates cannot be cloned or
/// instantiated twice, so a captured call does without unless that leaves a lot of work to a few blocks. Any other
/// call does without where that costs the device less than allocating costs the host.
inline plan prefer_no_scratch(task job, const plan& best, bool captured) {
  job.scratch_bytes = 0;
  job.pays_per_launch = !captured && job.input_bytes() <= job.tuned.quick_input_bytes;
  const plan frugal = make_plan(job);
  const int64_t enough = captured ? job.device.multiprocessors : lesser(best.blocks(), job.balancing_blocks());
  const bool fills = frugal.kind == best.kind && frugal.blocks() >= enough;
  const bool is_short = job.input_bytes() / frugal.blocks() <= job.tuned.whole_row_bytes;
  return fills || (is_short && (captured || job.pays_per_launch)) ? frugal : best;
}

/// The lines that a fused call takes the extremes of.
struct folded_lines {
  int64_t length;
  int64_t pitch;  ///< How many lie side by side.
  int alignment;
};

/// A fused call's single kernel, where it beats two passes. `job` is the softmax of the dense extremes.
inline std::optional<plan> plan_fused_tiles(const task& job, const folded_lines& folded) {
  const tuning& tuned = job.tuned;
  const int64_t run_bytes = job.bytes_of(folded.pitch);
  if (run_bytes < tuned.fused_run_bytes || run_bytes > UINT32_MAX || folded.length > tuned.longest_fused_fold)
    return std::nullopt;
  const int64_t filling_bytes = job.input_bytes() / job.device.multiprocessors;
  task shrunk = job;
  shrunk.device.has_bulk_copies = false;
  shrunk.tuned.tile_threads = tuned.fused_threads;
  shrunk.tuned.cluster_tile_bytes = tuned.fused_cluster_tile_bytes;
  shrunk.tuned.held_tile_row_bytes = static_cast<int>(clamp<int64_t>(
      filling_bytes / ceil_div(job.layout.length(), job.layout.length() > 256 ? job.largest_cluster() : 1),
      vector_bytes, tuned.fused_row_bytes));
  auto held = plan_held_tiles(shrunk, lesser<int64_t>(tuned.fused_tile_bytes, filling_bytes), tuned.fused_threads);
  if (!held) return std::nullopt;

  // Each thread loads as widely as leaves work for the others.
  const int64_t block_bytes = job.input_bytes() / held->blocks();
  const int64_t widest = lesser<int64_t>(folded.alignment, floor_power_of_two(block_bytes / held->threads));
  held->tile.load_bytes = widest >= vector_bytes / 2 ? static_cast<int>(widest) : job.op.element_bytes;

  const bool small_blocks = block_bytes * folded.length <= tuned.lone_cluster_bytes;
  const bool reads_well = held->blocks() >= job.device.multiprocessors &&
                          (held->tile.load_bytes >= tuned.fused_load_bytes || folded.length <= tuned.short_fold);
  return (small_blocks && held->blocks() <= job.filling_blocks()) || reads_well ? held : std::nullopt;
}

}  // namespace axisfold::detail
