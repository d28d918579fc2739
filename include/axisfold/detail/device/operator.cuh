// What kernels ask of an operator. It defines `state`, `identity`, `combine`, and `lift` or an accumulator, and
// inherits the rest from default_hooks. To go faster, it hides a hook with a member of the same name.
#pragma once

#include <axisfold/detail/device/fragment.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A thread counts the steps of its walk along a line in 32 bits. A ruler turns them into the indices that operators
/// see.
struct ruler {
  int64_t first_index = 0;
  int64_t index_step = 1;

  [[nodiscard]] AXISFOLD_DEVICE int64_t index(int64_t step) const { return first_index + step * index_step; }
};

/// Where the elements of a batch are in their line: at the step `first`, and those after it.
struct places {
  ruler from;
  int first = 0;

  [[nodiscard]] AXISFOLD_DEVICE int64_t index(int i) const { return from.index(first + i); }
  /// The places from element i on.
  [[nodiscard]] AXISFOLD_DEVICE places after(int i) const { return {from, first + i}; }
};

/// An accumulator is what one thread keeps in its registers while it follows a line. It gets its batches in the order
/// of their steps. This one keeps a state.
template <class Op>
class state_accumulator {
 public:
  AXISFOLD_DEVICE explicit state_accumulator(const Op& op) : total_(op.identity()) {}

  template <class Batch>
  AXISFOLD_DEVICE void add(const Op& op, const Batch& elements, const places& at) {
    total_ = op.combine(total_, op.lift_batch(elements, at));
  }

  /// `from` is the ruler of all the places that were added. `slot` picks a line, where an accumulator follows several.
  AXISFOLD_DEVICE auto total(const Op& /*op*/, const ruler& /*from*/, int /*slot*/) const { return total_; }

 private:
  typename Op::state total_;
};

template <class Op>
struct default_hooks {  // NOLINT(bugprone-crtp-constructor-accessibility): operators are aggregates.
  /// Without indices, a line's elements may be visited in the order of memory.
  static constexpr bool uses_indices = true;
  /// Whether `finish` looks at its count. If not, no mask has to be counted.
  static constexpr bool uses_count = true;
  /// The most steps that an accumulator can count, and the same for a word accumulator. Both are powers of two.
  static constexpr int max_steps = 1 << 30;
  static constexpr int max_word_steps = 1 << 30;
  /// The most elements of a turn. The arithmetic on more of them at once would not fit the registers.
  static constexpr int most_in_turn = 128;
  /// Whether `padding()` is an element that can stand in for one that does not count.
  static constexpr bool has_padding = false;
  /// Whether its accumulators take masked batches themselves.
  static constexpr bool takes_masks = false;
  /// Whether `to_atomic` and `from_atomic` map states to 64-bit words that combine by their maximum.
  static constexpr bool combines_atomically = false;

  using accumulator = state_accumulator<Op>;
  /// An accumulator for long contiguous lines that counts to 2^30, or void to use the one above.
  using vector_accumulator = void;
  /// An accumulator for batches in which each slot of a word belongs to another line, and each word is a step; or void
  /// for none. Its operator is the same for all lines.
  using word_accumulator = void;

  /// The operator for the line with that number.
  [[nodiscard]] AXISFOLD_DEVICE const Op& for_line(int64_t /*number*/) const { return self(); }

  /// The state of several elements, for the default accumulator.
  template <class Batch>
  AXISFOLD_DEVICE auto lift_batch(const Batch& elements, const places& at) const {
    auto total = self().lift(elements[0], at.index(0));
    AXISFOLD_UNROLL
    for (int i = 1; i < Batch::size; ++i) total = self().combine(total, self().lift(elements[i], at.index(i)));
    return total;
  }

  /// The state of a line that is all in one fragment. `op` may be of a class that derives from this one's operator.
  template <class Derived, class Fragment>
  AXISFOLD_DEVICE static auto lift_line(const Derived& op, const Fragment& x) {
    typename Derived::accumulator running(op);
    accumulate(running, op, x, places{});
    return running.total(op, {}, 0);
  }

  /// Combines the states of some lanes of a warp, and gives them all the same bits. merge.cuh says what a team offers.
  template <class State, class Team>
  [[nodiscard]] AXISFOLD_DEVICE State combine_team(const State& mine, const Team& team) const {
    return team.first(team.exchange(mine, [&](const State& a, const State& b) { return self().combine(a, b); }));
  }

  /// The result of a line of `count` elements.
  template <class State>
  [[nodiscard]] AXISFOLD_DEVICE State finish(const State& total, int64_t /*count*/) const {
    return total;
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE const Op& self() const { return static_cast<const Op&>(*this); }
};

template <class Op>
using vector_accumulator_of = std::conditional_t<std::is_void_v<typename Op::vector_accumulator>,
                                                 typename Op::accumulator, typename Op::vector_accumulator>;

template <class Op>
using line_operator = std::decay_t<decltype(std::declval<const Op&>().for_line(0))>;

template <class Op>
using result_of = decltype(std::declval<const Op&>().finish(std::declval<typename Op::state>(), int64_t{}));

/// Adds the elements of a fragment that count. Padding takes the place of the others without a branch.
template <class Accumulator, class Op, class Fragment>
AXISFOLD_DEVICE void accumulate(Accumulator& running, const Op& op, const Fragment& x, const places& at) {
  if constexpr (!is_masked<Fragment> || Op::takes_masks) {
    running.add(op, x, at);
  } else if constexpr (Op::has_padding) {
    running.add(op, x.filled_with(op.padding()), at);
  } else if (Fragment::size > 1 && x.keeps_all()) {
    running.add(op, x.elements, at);
  } else {
    auto rest = x.elements;
    AXISFOLD_NO_UNROLL
    for (int i = 0; i < Fragment::size && x.kept >> i != 0; ++i, shift_in(rest, rest[0])) {
      if (x.keeps(i)) running.add(op, batch_of_one(rest[0]), at.after(i));
    }
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
