// The one way to walk a line: a loop over whole turns, and then what is left in turns that halve.
#pragma once

#include <axisfold/detail/operands/cursor.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A thread has `count` steps, of which those from `first_whole` up to `end_whole` may be in whole turns. Each bound
/// leaves out at most one. The threads on a line share the end, since those that parted would wait for each other's
/// loads.
template <class Step = int>
struct step_range {
  Step count;
  Step end_whole = count;
  int first_whole = 0;

  /// For a thread that takes every `lanes`-th of `all` fragments.
  AXISFOLD_DEVICE static step_range of_lane(Step all, int lane, const divisor& lanes) {
    const Step each = all <= INT32_MAX ? lanes.divide(static_cast<uint32_t>(all)).quotient : all / lanes;
    return {each + (lane < all - each * lanes ? 1 : 0), each};
  }
};

/// Calls `visit(loaded turn, its first step)` for as many whole turns as there are from `step` up to `end`.
template <class Turn, class Cursor, class Step, class Visit>
AXISFOLD_DEVICE void take_turns(Cursor& cursor, Step& step, Step end, uint32_t kept, Visit visit) {
  AXISFOLD_NO_UNROLL
  for (; step + Turn::depth <= end; step += Turn::depth, cursor.advance(Turn::depth)) {
    visit(read_turn(cursor, Turn{}, kept), step);
  }
}

/// The same for fewer than twice `Depth` steps, and perhaps one more that has to be taken alone.
template <int Depth, class Cursor, class Step, class Visit>
AXISFOLD_DEVICE void take_rest(Cursor& cursor, Step step, const step_range<Step>& steps, uint32_t kept, Visit visit) {
  if constexpr (Depth > 1) {
    if (step + Depth <= steps.end_whole) {
      visit(read_turn(cursor, turn<Depth>{}, kept), step);
      cursor.advance(Depth);
      step += Depth;
    }
    take_rest<Depth / 2>(cursor, step, steps, kept, visit);
  } else {
    take_turns<turn<1>>(cursor, step, steps.count, kept, visit);
  }
}

/// Walks a line in shared memory, which is so near that the last loads need not overlap.
template <int Depth, class Cursor, class Visit>
AXISFOLD_DEVICE void walk_near(Cursor cursor, const step_range<>& steps, Visit visit) {
  int step = 0;  // NOLINT(misc-const-correctness): whole turns change it.
  if constexpr (Depth > 1) take_turns<turn<Depth>>(cursor, step, steps.end_whole, ~0U, visit);
  take_rest<greater(Depth / 2, 1)>(cursor, step, steps, ~0U, visit);
}

/// A cursor over fragments that are in registers already.
template <int Size, class Fragments>
struct register_cursor {
  static constexpr int size = Size;
  Fragments fragments;

  AXISFOLD_DEVICE void advance(int steps) {
    fragments = Fragments::of([&](int k) { return fragments[lesser(k + steps, Fragments::size - 1)]; });
  }

  template <class Turn>
  AXISFOLD_DEVICE auto read(const Turn& /*wanted*/) const {
    return ready<Fragments>{fragments};
  }
};

/// Slow loads are bulky, so they get only the code for partial turns, where that is as quick.
template <int Depth, bool Singly, bool Quick, class Step, class Cursor, class Visit>
AXISFOLD_DEVICE void walk_in_turns(Cursor& cursor, const step_range<Step>& steps, uint32_t kept, Visit visit) {
  Step step = 0;
  if constexpr (Depth == 1) {
    take_turns<turn<1, true, Quick>>(cursor, step, steps.count, kept, visit);
  } else {
    AXISFOLD_NO_UNROLL
    for (;; step += Depth, cursor.advance(Depth)) {
      constexpr bool has_whole_turns = Quick || !Cursor::has_slow_loads || !Singly;
      const bool takes_whole = has_whole_turns && step >= steps.first_whole;
      if constexpr (has_whole_turns) {
        take_turns<turn<Depth, false, Quick>>(cursor, step, takes_whole ? steps.end_whole : 0, kept, visit);
      }
      if (step >= steps.count) return;
      const turn<Depth, true, Quick> last{static_cast<int>(lesser<Step>(steps.count - step, Depth))};
      const auto loaded = read_turn(cursor, last, kept);
      if constexpr (Singly) {
        AXISFOLD_UNROLL
        for (int k = 0; k < Depth; ++k) {
          if (last.has(k)) visit(loaded.only(k), step + k);
        }
      } else {
        const auto fragments =
            ready_for(last, [&](int k) { return loaded.loaded(k, last.has(k) ? kept : 0); }).fragments;
        register_cursor<Cursor::size, std::decay_t<decltype(fragments)>> rest{fragments};
        take_rest<Depth / 2>(rest, step, {step + last.count, lesser<Step>(steps.end_whole, step + last.count)}, kept,
                             visit);
      }
      if (takes_whole) return;
    }
  }
}

/// Walks a line in global memory: it calls `visit(loaded turn, its first step)` for all the steps in order. What does
/// not make a whole turn is loaded at once, and visited in turns that halve, or `Singly`. `kept` has the elements whose
/// lines exist. Slow loads take more registers, so their turns are shorter.
template <int Depth, bool Singly = false, int SlowDepth = 2, class Step = int, class Cursor, class Visit>
AXISFOLD_DEVICE void walk(Cursor cursor, const step_range<Step>& steps, uint32_t kept, Visit visit) {
  if constexpr (Cursor::has_slow_loads) {
    if (!cursor.is_quick(steps.count)) {
      return walk_in_turns<lesser(Depth, SlowDepth), Singly, false>(cursor, steps, kept, visit);
    }
  }
  walk_in_turns<Depth, Singly, Cursor::has_slow_loads>(cursor, steps, kept, visit);
}

/// Where each fragment of a turn has neighbouring lines, this is a fragment of the i-th line, down the turn's rows.
/// With several `Slots`, it has the i-th word of each row.
template <int Slots = 1, class Loaded>
AXISFOLD_DEVICE auto down_rows(const Loaded& rows, int i) {
  using fragment = decltype(rows[0]);
  using lines = batch<typename fragment::element, Loaded::depth * Slots>;
  if constexpr (Slots > 1) {
    lines words;
    AXISFOLD_UNROLL
    for (int k = 0; k < Loaded::depth; ++k) words.words[k] = rows[k].words[i];
    return words;
  } else if constexpr (is_masked<fragment>) {
    masked_batch<lines> down{lines::of([&](int k) { return rows[k].elements[i]; }), 0};
    AXISFOLD_UNROLL
    for (int k = 0; k < Loaded::depth; ++k) down.kept |= rows[k].keeps(i) ? 1U << k : 0;
    return down;
  } else {
    return lines::of([&](int k) { return rows[k][i]; });
  }
}

/// Calls `visit(fragment, k)` for what a turn has read of one line, from its k-th fragment on. Single elements are put
/// together, since operators are quicker on several.
template <class Loaded, class Visit>
AXISFOLD_DEVICE void for_each_fragment(const Loaded& loaded, Visit visit) {
  if constexpr (Loaded::size == 1) {
    visit(down_rows(loaded.computed(), 0), 0);
  } else {
    AXISFOLD_UNROLL
    for (int k = 0; k < Loaded::depth; ++k) visit(loaded[k], k);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
