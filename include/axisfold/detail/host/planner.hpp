// Chooses a geometry. Planning is a pure function of the task, so it is tested without a GPU.
#pragma once

#include <axisfold/detail/host/plan_folded.hpp>
#include <axisfold/detail/host/plan_rows.hpp>
#include <axisfold/detail/host/plan_tiles.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline int shortest_row_bytes(const task& call) {
  const tuning& tuned = call.tuned;
  if (call.has_sector_rows())
    return call.traits.maps() ? tuned.shortest_held_row_bytes : tuned.shortest_aligned_row_bytes;
  // A tile writes its outputs in whole sectors. But it takes longer to start, and 16-bit slices meet in a few banks.
  const bool realigns = call.traits.maps() && call.traits.element_bytes > 2 && !call.is_quick();
  return realigns ? tuned.shortest_split_row_bytes : tuned.shortest_row_bytes;
}

inline bool prefers_rows(const task& call) {
  const problem& layout = call.layout;
  const bool many_fit_a_tile =
      layout.outer.evenly_spaced() && is_close(call, layout.outer.step().input(), layout.length());
  // Tiles would read what lengths mask.
  return call.line_bytes() >= shortest_row_bytes(call) || !many_fit_a_tile || call.has_lengths;
}

/// Rows and tiles find their way through several kept axes in 32 bits.
inline bool has_narrow_positions(const problem& layout) {
  return layout.is_flat || greater(layout.outer.size, layout.inner.size) <= UINT32_MAX;
}

inline std::optional<plan> plan_fast_geometry(const task& call) {
  const problem& layout = call.layout;
  if (layout.length() == 0 || !call.traits.input_fits_words || !has_narrow_positions(layout)) return std::nullopt;
  if (layout.reduced.rank > 1) return plan_broken_rows(call);
  if (layout.pitch() == 1) return prefers_rows(call) ? plan_rows(call) : plan_tiles(call);
  const bool fills_sectors =
      call.bytes_of(layout.inner.size) >= vector_bytes || is_close(call, layout.pitch(), layout.inner.size);
  return fills_sectors ? plan_tiles(call) : std::nullopt;
}

/// Every task gets a plan, unless its source folds.
inline std::optional<plan> make_plan(const task& call) {
  if (call.strategy != strategy_kind::fastest) {
    return plan_strategy(call, call.strategy == strategy_kind::block_per_output);
  }
  if (call.traits.folds()) return plan_folded(call);
  const auto fast = plan_fast_geometry(call);
  return fast ? *fast : plan_general(call);
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
