// Plans a job whose source folds a line of the caller's for each element.
#pragma once

#include <axisfold/detail/plan/plan_columns.hpp>
#include <axisfold/detail/plan/plan_direct.hpp>
#include <axisfold/detail/plan/plan_rows.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Each element is so much work that a lane gets a single fragment, unless the row is longer than a block.
inline std::optional<plan> plan_folded_rows(const task& call) {
  const int size = call.traits.fragment_size;
  if (!call.has_aligned_lines(size) || call.layout.length() % size != 0 || call.traits.folded.pitch % size != 0) {
    return std::nullopt;
  }
  plan planned;
  planned.kind = geometry::rows;
  const int threads = call.tuned.row_threads;
  const int64_t fragments = call.layout.length() / size;
  cut_lines(planned, call, lesser(fragments / threads / 2, call.largest_cluster()), call.elements_in(cache_line_bytes),
            meeting::cluster);
  const int64_t lanes = ceil_power_of_two(fragments);
  assign_lanes(planned, call, lanes, threads, shared_row_threads(planned, call, lanes));
  return hold_pieces(planned, call) ? std::optional(planned) : std::nullopt;
}

inline std::optional<plan> plan_folded_columns(const task& call) {
  if (!column_planner::suits(call) || call.traits.folded.pitch % call.traits.columns.lines != 0) return std::nullopt;
  const column_planner planner(call);
  return planner.is_aligned() ? planner.held() : std::nullopt;
}

/// Whether a plan of one launch is faster than two passes, of which the first writes the extremes.
inline bool is_worth_fusing(const plan& planned, const task& call) {
  const tuning& tuned = call.tuned;
  const folded_lines& folded = call.traits.folded;
  // A small call saves a launch, unless its threads then have a long chain of loads ahead, or come in many waves.
  if (call.is_quick()) {
    const bool has_waves = planned.blocks() * planned.threads > 2 * call.resident_threads();
    if (planned.kind == geometry::direct && has_waves) return false;
    return folded.length *
               ceil_div(planned.piece_length / (planned.kind == geometry::rows ? call.traits.fragment_size : 1),
                        planned.lanes_on_a_line()) <=
           tuned.longest_brief_fold;
  }
  if (folded.length <= 2) return false;  // Most loads of a turn would then repeat the others.
  // A large cluster that reads for long leaves memory idle while it merges.
  const bool overlaps =
      planned.pieces * folded.length <= tuned.longest_fused_fold && planned.blocks() >= call.filling_blocks();
  const int64_t run = call.layout.pitch() == 1 ? call.layout.length() : call.layout.inner.size;
  return overlaps && planned.kind != geometry::direct && call.bytes_of(run) >= 2 * sector_bytes;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
