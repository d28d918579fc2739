// Chooses a plan. Each geometry proposes candidates, and the one with the least estimated time wins. Planning is a pure
// function of the task, so it is tested without a GPU.
#pragma once

#include <axisfold/detail/plan/estimate.hpp>
#include <axisfold/detail/plan/plan_columns.hpp>
#include <axisfold/detail/plan/plan_direct.hpp>
#include <axisfold/detail/plan/plan_folded.hpp>
#include <axisfold/detail/plan/plan_rows.hpp>
#include <axisfold/detail/plan/plan_tiles.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The layout that a plan's geometry walks.
inline problem arranged(const problem& whole, const plan& planned, const job_traits& traits) {
  if (planned.runs_backwards) return reversed(planned.main_axis >= 0 ? split_along(whole, planned.main_axis) : whole);
  if (planned.main_axis >= 0) return split_along(whole, planned.main_axis);
  if (planned.transposes) return transposed(whole, traits.written());
  return planned.kind == geometry::direct ? flattened(whole) : whole;
}

inline int shortest_row_bytes(const task& call) {
  const tuning& tuned = call.tuned;
  if (call.has_sector_rows()) {
    return call.traits.maps() ? tuned.shortest_held_row_bytes : tuned.shortest_aligned_row_bytes;
  }
  // A tile writes its outputs in whole sectors. But it takes longer to start, and 16-bit slices meet in a few banks.
  const bool realigns = call.traits.maps() && call.traits.element_bytes > 2 && !call.is_quick() && !call.has_lengths;
  return realigns ? tuned.shortest_split_row_bytes : tuned.shortest_row_bytes;
}

/// Rows, columns and tiles move aligned vectors, and find their way through several axes in 32 bits. Only a tile's rows
/// can come from several reduced axes, and only if they are aligned alike.
inline bool can_move_vectors(const task& call) {
  const problem& layout = call.layout;
  const bool is_narrow = layout.is_flat || (layout.outer.is_narrow() && layout.inner.is_narrow());
  const bool has_rows = layout.reduced.rank <= 1 || (!call.traits.maps() && layout.reduced.is_narrow() &&
                                                     call.aligned_rows() && layout.pitch() != 1);
  return layout.length() > 0 && call.traits.input_fits_words && is_narrow && has_rows;
}

/// Whether the columns of a tile would make good use of their sectors.
inline bool has_close_columns(const task& call) {
  const problem& layout = call.layout;
  const int64_t step = layout.column_step();
  if (layout.pitch() > 0 && layout.pitch() < step) {
    return layout.reduced.rank == 1 && is_close(call, step, (layout.length() - 1) * layout.pitch() + 1);
  }
  return step > 0 && is_close(call, step, 1) &&
         (call.bytes_of(layout.inner.size * step) >= vector_bytes ||
          (layout.reduced.rank == 1 && is_close(call, layout.pitch(), (layout.inner.size - 1) * step + 1)));
}

template <class Propose>
AXISFOLD_SELDOM void propose_vector_plans(const task& call, Propose propose) {
  if (!can_move_vectors(call)) return;
  if (call.layout.pitch() != 1) {
    const auto columns = suits_columns(call) ? plan_columns(call) : std::nullopt;
    propose(columns);
    // Beside columns, only tiles that hold whole lines are worth a look.
    if (call.traits.has_cursors && has_close_columns(call)) {
      propose(columns ? plan_reducing_tiles(call) : plan_tiles(call));
    }
    return;
  }

  // A tile reads even what lengths remove, which costs only short rows little.
  const problem& layout = call.layout;
  const bool suits_tiles =
      layout.lines > 1 && call.traits.has_cursors &&
      call.line_bytes() < (call.has_lengths ? call.tuned.shortest_row_bytes : call.tuned.shortest_split_row_bytes);
  const bool are_close = layout.outer.evenly_spaced() && outers_are_close(call, layout.length());
  const bool prefers_tiles = suits_tiles && are_close && call.line_bytes() < shortest_row_bytes(call);
  // Each held row would fetch the same few sectors again, past the first cache.
  const bool repeats = layout.outer.step().input() == 0 && call.line_bytes() < call.tuned.shortest_row_bytes;
  if (suits_tiles && call.traits.maps() && repeats) return propose(plan_tiles(call));
  propose(prefers_tiles ? plan_tiles(call) : plan_rows(call));
  if (suits_tiles) propose(prefers_tiles ? plan_rows(call) : plan_tiles(call));
}

/// Whether the kept axis that is innermost in what the job writes is another one than in the input.
inline bool transposes(const problem& flat, operand written) {
  const axis_group& kept = flat.outer;
  for (int i = 0; i < kept.rank - 1; ++i) {
    if (std::abs(kept.axes[i].stride.of[written]) == 1) return kept.is_narrow();
  }
  return false;
}

/// Calls `consider(plan, the task with that plan's layout)` for each candidate, until it returns false.
template <class Consider>
AXISFOLD_SELDOM void for_each_candidate(const task& call, Consider consider) {
  bool goes_on = true;
  const auto propose_for = [&](const task& variant, int main_axis = -1, bool is_transposed = false) {
    return [&, main_axis, is_transposed](std::optional<plan> planned) {
      if (!planned || !goes_on) return;
      planned->main_axis = main_axis;
      planned->transposes = is_transposed;
      goes_on = consider(*planned, variant);
    };
  };

  const problem& whole = call.layout;
  propose_vector_plans(call, propose_for(call));
  for (int axis = whole.reduced.rank - 1; axis >= 0 && whole.reduced.rank > 1 && whole.length() > 0 && goes_on;
       --axis) {
    const problem split = split_along(whole, axis);
    const task of_parts = call.with(split);
    if (atomics_work(of_parts) || fitting_partials(of_parts) > 0) {
      propose_vector_plans(of_parts, propose_for(of_parts, axis));
    }
  }
  if (!goes_on) return;

  const problem flat = flattened(whole);
  const task on_flat = call.with(flat);
  direct_planner(on_flat).propose_each(propose_for(on_flat));
  if (!transposes(flat, call.traits.written())) return;
  const problem patches = transposed(whole, call.traits.written());
  const task on_patches = call.with(patches);
  const auto propose = propose_for(on_patches, -1, true);
  if (whole.reduced.rank <= 1 && !call.has_lengths && call.traits.has_cursors && can_move_vectors(on_patches) &&
      has_close_columns(on_patches)) {
    propose(plan_transposing_tiles(on_patches));
  }
  direct_planner(on_patches).propose_each(propose);
}

/// Every task gets a plan, unless its source folds.
AXISFOLD_SELDOM inline std::optional<plan> make_plan(const task& call) {
  if (call.strategy == strategy_kind::batch_invariant && can_move_vectors(call) && call.layout.pitch() == 1) {
    if (auto rows = plan_invariant_rows(call)) return rows;
  }
  if (call.strategy != strategy_kind::fastest) {
    const problem flat = flattened(call.layout);
    const bool is_long = call.strategy == strategy_kind::batch_invariant && flat.length() > warp_size;
    return plan_strategy(call.with(flat), is_long || call.strategy == strategy_kind::block_per_output);
  }
  if (call.traits.folds()) return can_move_vectors(call) ? plan_folded(call) : std::nullopt;

  const estimator estimate(call);
  const bool is_forced = call.tuned.candidate != by_estimate;
  std::optional<plan> best;
  int seen = 0;
  bool is_first = true;
  for_each_candidate(call, [&](const plan& planned, const task& variant) {
    const double to_beat = best && !is_forced ? best->nanoseconds : INFINITY;
    const bool is_preferred = is_first && planned.kind != geometry::direct;
    is_first = is_first && planned.kind == geometry::columns;  // The tiles that follow are as much a first choice.
    const double nanoseconds = estimate.time(planned, variant, to_beat) * (is_preferred ? cost::preferred : 1);
    if (!best || is_forced || nanoseconds < to_beat) (best = planned)->nanoseconds = nanoseconds;
    return ++seen < call.tuned.candidate;
  });
  return best;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
