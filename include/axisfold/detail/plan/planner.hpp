// Chooses a geometry, which then makes its plan. Planning is a pure function of the task, so it is tested without a
// GPU.
#pragma once

#include <axisfold/detail/plan/plan_folded.hpp>
#include <axisfold/detail/plan/plan_slab.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The layout that a plan's geometry walks.
inline problem arranged(const problem& whole, const plan& planned, const job_traits& traits) {
  const problem split = planned.main_axis >= 0 ? split_along(whole, planned.main_axis) : whole;
  const problem walked = planned.transposes ? transposed(split, traits.written()) : split;
  if (planned.kind == geometry::direct && !planned.transposes) return flattened(walked);
  if (planned.kind == geometry::rows) return without_seams(walked);
  return planned.runs_backwards ? reversed(walked) : walked;
}

/// Rows, columns and slabs move aligned vectors, and find their lines in 32 bits.
inline bool can_move_vectors(const task& call) {
  const problem& layout = call.layout;
  const bool is_narrow = layout.outer.is_narrow() && layout.inner.is_narrow();
  return layout.length() > 0 && call.traits.input_fits_words && is_narrow;
}

/// Short lines leave rows too little work for their start and their merge, so a slab is better.
inline bool are_short_rows(const task& call) {
  const tuning& tuned = call.tuned;
  if (call.traits.maps() && (call.has_sector_rows() || call.traits.is_slow)) {
    return call.line_bytes() < tuned.shortest_held_row_bytes;
  }
  // A slab also writes its outputs in whole sectors. But it reads even what lengths remove, and its few threads map
  // single elements, so narrow ones are no cheaper.
  if (call.traits.maps() && !call.has_lengths && !call.is_quick()) {
    return call.line_bytes() < tuned.shortest_split_row_bytes && call.layout.length() < tuned.shortest_split_row;
  }
  // An operand that it does not stage is read a line to a thread, which uses little of each load.
  const bool stages_all = call.traits.read_bytes <= call.traits.operands.staged_bytes;
  return call.line_bytes() < tuned.shortest_row_bytes / (stages_all ? 1 : 2);
}

/// Whether a warp of rows would read and write whole sectors.
inline bool have_long_runs(const task& call) {
  const problem& layout = call.layout;
  if (layout.parts > 1) return true;
  if (!call.traits.maps()) return call.line_bytes() >= vector_bytes;
  return std::abs(layout.reduced.step().output()) == 1 && call.line_bytes() >= call.tuned.shortest_held_row_bytes;
}

/// The same two questions for columns, which need longer lines still where rows are misaligned.
inline bool are_short_columns(const task& call, const column_planner& columns) {
  const tuning& tuned = call.tuned;
  const problem& layout = call.layout;
  const bool is_narrow = call.bytes_of(layout.inner.size) < 2 * sector_bytes &&
                         call.line_bytes() * layout.inner.size / 8 < tuned.shortest_split_row_bytes;
  // A thread that maps has more to pay for, the more so with operands or a large state.
  const bool is_light = call.traits.is_plain && call.traits.state_bytes < vector_bytes;
  const int64_t least_bytes = int64_t{tuned.least_column_bytes} * (!call.traits.maps() ? 1 : is_light ? 3 : 4);
  const bool is_brief = call.line_bytes() * call.traits.columns.lines < least_bytes;
  return is_narrow || is_brief ||
         (!columns.is_aligned() &&
          layout.length() < columns.least_down() * tuned.misaligned_column_steps * (call.traits.maps() ? 2 : 1));
}

inline bool have_long_runs(const task& call, const column_planner& columns) {
  const problem& layout = call.layout;
  // Operands that are aligned differently from the input have few loads in flight. Without a mask or a map, direct
  // threads are then quicker.
  const operand_traits& operands = call.traits.operands;
  const bool are_shifted = operands.staged > 1 && operands.misalignments != call.traits.input_misalignment;
  if (are_shifted && !call.traits.maps() && !call.traits.masks) return false;
  // Narrow rows make one run where they are joined, but a small input would wait too long for their merge. Masked ones
  // are not joined, but a load of their mask then serves several lines.
  const bool gains = (call.traits.is_plain || call.traits.masks) && columns.fills_loads();
  const bool is_one_run = gains && layout.pitch() <= 2 * layout.inner.size * layout.column_step() && !call.is_quick();
  // Misaligned rows also make an operand's loads slow.
  const bool wants_wide_rows = call.is_quick() || (!gains && !call.traits.maps() && !columns.is_aligned());
  return is_one_run || call.bytes_of(layout.inner.size) >= (wants_wide_rows ? cache_line_bytes : sector_bytes);
}

/// A slab where lines are short, unless a geometry is forced.
inline std::optional<plan> plan_slab_if(bool is_short, const task& call) {
  const int forced = call.tuned.forced_geometry;
  return forced == by_slab || (forced != by_vectors && is_short) ? plan_slab(call) : std::nullopt;
}

/// A plan of rows, columns or a slab, unless the direct kernel is better.
inline std::optional<plan> plan_vectors(const task& call) {
  if (!can_move_vectors(call)) return std::nullopt;
  const problem& layout = call.layout;
  if (call.traits.folds()) return layout.pitch() == 1 ? plan_folded_rows(call) : plan_folded_columns(call);
  if (layout.reduced.rank <= 1 && layout.pitch() == 1) {
    // Direct threads are quickest on tiny lines that are far apart, where a slab would have a run for each.
    const bool are_sparse =
        call.line_bytes() <= sector_bytes && call.bytes_of(layout.outer.step().input()) >= cache_line_bytes;
    if (are_sparse && !call.is_forced()) return std::nullopt;
    if (const auto slab = plan_slab_if(are_short_rows(call), call)) return slab;
    return have_long_runs(call) || call.is_forced() ? plan_rows(call) : std::nullopt;
  }
  if (column_planner::suits(call)) {
    const column_planner columns(call);
    if (const auto slab = plan_slab_if(are_short_columns(call, columns), call)) return slab;
    return have_long_runs(call, columns) || call.is_forced() ? columns.make() : std::nullopt;
  }
  // A slow fold gains nothing by a slab, where a direct warp lies across a row and has a few turns to take.
  const bool goes_direct = call.traits.is_slow && !call.traits.maps() && layout.reduced.rank == 1 &&
                           layout.inner.size >= warp_size && layout.length() > call.tuned.least_column_steps;
  return plan_slab_if(!goes_direct, call);
}

/// Where the kept axis that is innermost in what the job writes is another one than in the input, a block spans both.
inline bool transposes(const task& call) {
  const problem flat = flattened(call.layout);
  bool is_other = false;
  for (int i = 0; i < flat.outer.rank - 1; ++i) {
    is_other |= std::abs(flat.outer.axes[i].stride.of[call.traits.written()]) == 1;
  }
  const bool is_short = call.line_bytes() <= (flat.pitch() == 1 ? 2 : 4) * int64_t{sector_bytes};
  return is_other && flat.outer.is_narrow() && (call.traits.maps() || (is_short && !call.is_quick()));
}

/// Whether short contiguous lines are so few on the innermost kept axis that a slab has to span the next one too.
inline bool has_short_outer_axis(const task& call) {
  const problem& layout = call.layout;
  const kept_group& outer = layout.outer;
  return layout.pitch() == 1 && layout.reduced.rank == 1 && layout.inner.rank == 0 && outer.rank > 1 &&
         are_short_rows(call) && outer.axes[outer.rank - 1].extent * call.line_bytes() < call.tuned.slab_bytes / 2;
}

/// Plans for the innermost kept axis as the only inner one.
template <class MakePlan>
std::optional<plan> plan_transposed(const task& call, MakePlan make) {
  std::optional<plan> planned = make(call.with(transposed(call.layout, call.traits.written())));
  if (planned) planned->transposes = true;
  return planned;
}

inline std::optional<plan> plan_direct(const task& call) {
  const auto make = [](const task& walked) { return direct_planner(walked).make(); };
  return transposes(call) ? plan_transposed(call, make) : make(call.with(flattened(call.layout)));
}

/// With several reduced axes, a geometry follows one of them, if that is worth a partial for each of its runs.
template <class MakePlan>
AXISFOLD_SELDOM std::optional<plan> plan_parts_along(const task& call, int main_axis, MakePlan make) {
  const problem split = split_along(call.layout, main_axis);
  const task of_parts = call.with(split);
  const bool is_long =
      of_parts.line_bytes() >= int64_t{call.tuned.part_per_partial} * call.traits.state_bytes || call.is_forced();
  if (!is_long || (!atomics_work(of_parts) && fitting_partials(of_parts) == 0)) return std::nullopt;
  std::optional<plan> planned = make(of_parts);
  if (planned) planned->main_axis = main_axis;
  return planned;
}

/// Where the output's innermost axis is not the input's, only direct threads write whole sectors, since they change
/// seats. They follow one of those two axes. But a warp of rows takes enough short ones to fill its sectors.
inline std::optional<plan> plan_crossed_parts(const task& call, int innermost, int64_t row_bytes) {
  const axis_group& reduced = call.layout.reduced;
  const int short_bytes = call.tuned.shortest_held_row_bytes;
  for (int axis = 0; axis < reduced.rank; ++axis) {
    if (std::abs(reduced.axes[axis].stride.output()) != 1) continue;
    if (axis == innermost && row_bytes != 0) return std::nullopt;
    if (const auto along = row_bytes < short_bytes ? plan_parts_along(call, axis, plan_direct) : std::nullopt) {
      return along;
    }
  }
  const bool suits_rows = row_bytes <= short_bytes && row_bytes % sector_bytes == 0;
  return suits_rows ? std::nullopt : plan_parts_along(call, innermost, plan_direct);
}

/// The innermost axis makes rows, unless it is short and another one is much longer.
inline std::optional<plan> plan_parts(const task& call) {
  const axis_group& reduced = call.layout.reduced;
  int innermost = 0;
  int longest = 0;
  for (int axis = 1; axis < reduced.rank; ++axis) {
    if (reduced.axes[axis].extent >= reduced.axes[longest].extent) longest = axis;
    if (reduced.axes[axis].stride.input() == 1) innermost = axis;
  }
  const int64_t row = reduced.axes[innermost].stride.input() == 1 ? reduced.axes[innermost].extent : 0;
  if (call.traits.maps()) {
    if (const auto crossed = plan_crossed_parts(call, innermost, call.bytes_of(row))) return crossed;
  }
  if (2 * call.bytes_of(row) < call.tuned.shortest_split_row_bytes && 2 * row < reduced.axes[longest].extent) {
    if (const auto in_vectors = plan_parts_along(call, longest, plan_vectors)) return in_vectors;
    if (const auto singly = plan_parts_along(call, longest, plan_direct)) return singly;
  }
  return plan_parts_along(call, innermost, plan_vectors);
}

/// A small input is bound by latency. One wave of threads that load single elements then has the shortest way.
inline bool prefers_direct(const task& call) {
  const problem& layout = call.layout;
  const int64_t elements = call.elements_in(call.input_bytes());
  const bool has_long_rows =
      layout.pitch() == 1 && layout.reduced.rank == 1 && call.line_bytes() >= call.tuned.least_piece_bytes / 4;
  if (call.traits.folds()) return elements <= call.resident_threads() * call.traits.folded.length;
  return elements <= call.resident_threads() * call.tuned.small_input_steps &&
         layout.lines <= 2 * call.resident_threads() && !has_long_rows && layout.length() / 4 <= max_block_size;
}

/// The plan of the first geometry that suits the task.
inline std::optional<plan> plan_fastest(const task& call) {
  const int forced = call.tuned.forced_geometry;
  const bool wants_direct = call.is_forced() ? forced == by_direct : prefers_direct(call);
  if (wants_direct || !can_move_vectors(call)) return plan_direct(call);

  const problem& layout = call.layout;
  if (forced != by_vectors && !call.traits.folds() && (transposes(call) || has_short_outer_axis(call))) {
    if (const auto slab = plan_transposed(call, plan_slab)) return slab;
  }
  if (const auto whole = plan_vectors(call)) return whole;
  // An operand or an output may have even steps only along the innermost kept axis.
  if (layout.reduced.rank == 1 && layout.inner.rank > 1 && layout.pitch() != 1 && !call.traits.folds()) {
    if (const auto narrower = plan_transposed(call, plan_vectors)) return narrower;
  }
  // Where the innermost reduced axis is broadcast, only the direct kernel writes along it.
  const bool repeats = call.traits.maps() && layout.reduced.step().input() == 0;
  const auto parts = layout.reduced.rank > 1 && !repeats ? plan_parts(call) : std::nullopt;
  return parts ? parts : plan_direct(call);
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

  std::optional<plan> planned = plan_fastest(call);
  if (!planned || !call.traits.folds()) return planned;
  planned->is_fused = true;
  const bool is_wanted = call.is_forced() || is_worth_fusing(*planned, call);
  return planned->holds() && !planned->is_far && is_wanted ? planned : std::nullopt;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
