// Plans a job whose source folds a line of the caller's for each element. One kernel does that as it stages its tile.
#pragma once

#include <axisfold/detail/plan/plan_tiles.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The tiles are smaller than others, since each of their elements stands for a line of the input.
inline std::optional<plan> plan_folded_tiles(const task& call) {
  const tuning& tuned = call.tuned;
  const int64_t share = call.input_bytes() / call.device.multiprocessors;
  const int64_t block_rows = lesser<int64_t>(call.layout.length(), tuned.fused_threads);
  const int64_t row_bytes = clamp<int64_t>(share / block_rows, vector_bytes, tuned.held_tile_row_bytes);
  const int64_t folded_bytes = tuned.fused_block_bytes / call.traits.folded.length;
  const int64_t bytes = clamp<int64_t>(lesser(share, folded_bytes), 1, tuned.least_held_tile_bytes);
  const auto held = plan_held_tiles(call, bytes, row_bytes);
  // Long folds that take a large cluster anyway are read faster at twice the width.
  const bool widens = held && held->pieces > portable_cluster_blocks && folded_bytes < tuned.fused_cluster_bytes;
  return widens ? plan_held_tiles(call, bytes, 2 * row_bytes) : held;
}

/// The fewest threads that load the tile in as many turns, so that none idles through the last.
inline int evenly_loaded_threads(const plan& planned, const task& call) {
  const int64_t loads = ceil_div(call.bytes_of(planned.tile.elements()), planned.tile.load_bytes);
  return call.threads(ceil_div(loads, ceil_div(loads, planned.threads)));
}

/// Gives no plan where the caller would be faster with two passes.
AXISFOLD_SELDOM inline std::optional<plan> plan_folded(const task& call) {
  const tuning& tuned = call.tuned;
  const folded_lines& folded = call.traits.folded;
  const int64_t run_bytes = call.bytes_of(folded.pitch);
  const bool uses_sectors = run_bytes >= sector_bytes || run_bytes * folded.length < tuned.fused_slab_bytes;
  const bool suits = uses_sectors && run_bytes <= UINT32_MAX && folded.length <= tuned.longest_fused_fold;
  auto held = suits ? plan_folded_tiles(call) : std::nullopt;
  if (!held) return std::nullopt;

  // Each thread loads as widely as leaves work for the others.
  const int64_t block_bytes = call.input_bytes() / held->blocks();
  const int64_t address_bits = folded.misalignment | run_bytes | vector_bytes;
  const int64_t widest = lesser(address_bits & -address_bits, floor_power_of_two(block_bytes / held->threads));
  held->tile.load_bytes = widest >= vector_bytes / 2 ? static_cast<int>(widest) : call.traits.element_bytes;
  if (held->tile.whole_lines) held->threads = evenly_loaded_threads(*held, call);

  if (tuned.candidate != by_estimate) return tuned.candidate == 1 ? held : std::nullopt;

  // A small call saves a launch by fusing, unless its threads then have a long chain of loads and merges ahead.
  const tile_shape& tile = held->tile;
  const bool is_small =
      call.input_bytes() * folded.length <= int64_t{tuned.quick_input_bytes} * tile.load_bytes / vector_bytes;
  const bool is_brief = is_small && folded.length <= tuned.longest_brief_fold &&
                        (tile.in_registers || (tile.whole_lines && tile.width > 1));
  // A lone block on a multiprocessor, or a large cluster that reads for long, leaves memory idle while it merges.
  const bool overlaps = call.filling_threads(held->shared_bytes) < tuned.resident_threads &&
                        held->pieces * folded.length <= tuned.fused_cluster_rows;
  const bool reads_well =
      overlaps && held->blocks() >= call.device.multiprocessors && held->tile.load_bytes >= tuned.fused_load_bytes;
  return is_brief || reads_well ? held : std::nullopt;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
