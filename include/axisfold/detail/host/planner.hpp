// Chooses a geometry. Planning is a pure function of the task, so it is tested without a GPU.
#pragma once

#include <axisfold/detail/host/plan_rows.hpp>
#include <axisfold/detail/host/plan_tiles.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline int shortest_row_bytes(const task& job) {
  const tuning& tuned = job.tuned;
  if (job.has_sector_rows()) return job.op.maps() ? tuned.shortest_held_row_bytes : tuned.shortest_aligned_row_bytes;
  // A tile writes a softmax in whole sectors. But it takes longer to start, and 16-bit slices meet in a few banks.
  const bool realigns = job.op.maps() && job.op.element_bytes > 2 && !job.is_quick();
  return realigns ? tuned.shortest_split_row_bytes : tuned.shortest_row_bytes;
}

inline bool prefers_rows(const task& job) {
  const problem& layout = job.layout;
  const bool many_fit_a_tile =
      layout.outer.evenly_spaced() && is_close(job, layout.outer.step().input, layout.length());
  // Tiles would read what lengths mask.
  return job.line_bytes() >= shortest_row_bytes(job) || !many_fit_a_tile || job.has_lengths;
}

/// Rows and tiles find their way through several kept axes in 32 bits.
inline bool has_narrow_positions(const problem& layout) {
  return layout.is_flat || greater(layout.outer.size, layout.inner.size) <= UINT32_MAX;
}

inline std::optional<plan> plan_fast_geometry(const task& job) {
  const problem& layout = job.layout;
  if (layout.length() == 0 || !has_narrow_positions(layout)) return std::nullopt;
  if (layout.reduced.rank > 1) return plan_broken_rows(job);
  if (layout.pitch() == 1) return prefers_rows(job) ? plan_rows(job) : plan_tiles(job);
  const bool fills_sectors =
      job.bytes_of(layout.inner.size) >= vector_bytes || is_close(job, layout.pitch(), layout.inner.size);
  return fills_sectors ? plan_tiles(job) : std::nullopt;
}

inline plan make_plan(const task& job) {
  if (job.strategy != strategy_kind::fastest) {
    return plan_strategy(job, job.strategy == strategy_kind::block_per_output);
  }
  const auto fast = plan_fast_geometry(job);
  return fast ? *fast : plan_general(job);
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
