// Makes any operator finish its line as if the elements that a mask removes were not there.
#pragma once

#include <axisfold/detail/device/both.cuh>
#include <axisfold/detail/device/extremum.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A tally is what an operator has to know of the kept elements in order to finish. Most need their count. A thread
/// keeps its own in 32 bits, and widens it at the end of its walk.
template <class Op>
struct tally {
  AXISFOLD_DEVICE static void add(const Op& /*op*/, uint32_t& count, uint32_t kept, const places& /*at*/) {
    count += static_cast<uint32_t>(count_ones(kept));
  }
  AXISFOLD_DEVICE static uint64_t widened(const Op& /*op*/, uint32_t count, const ruler& /*from*/) { return count; }
  AXISFOLD_DEVICE static uint64_t combine(uint64_t a, uint64_t b) { return a + b; }
  AXISFOLD_DEVICE static auto finish(const Op& op, const typename Op::state& total, uint64_t count) {
    return op.finish(total, static_cast<int64_t>(count));
  }
};

/// Padding can tie with the winner, but only where all the kept elements tie too. So this finds the kept index that
/// wins a tie. It counts from 1, which leaves 0 for none.
template <class Format>
struct tally<extremum<Format>> {
  AXISFOLD_DEVICE static void add(const extremum<Format>& op, uint32_t& favourite, uint32_t kept, const places& at) {
    const bool prefers_later = op.prefers_later(at.from);
    if (kept == 0 || (favourite != 0 && !prefers_later)) return;
    favourite = static_cast<uint32_t>(at.first + highest_one(prefers_later ? kept : kept & (0 - kept)) + 1);
  }
  AXISFOLD_DEVICE static uint64_t widened(const extremum<Format>& op, uint32_t favourite, const ruler& from) {
    return favourite == 0 ? 0 : op.rule.precedence(static_cast<uint64_t>(from.index(favourite - 1) + 1));
  }
  AXISFOLD_DEVICE static uint64_t combine(uint64_t a, uint64_t b) { return greater(a, b); }
  AXISFOLD_DEVICE static auto finish(const extremum<Format>& op, const typename extremum<Format>::state& total,
                                     uint64_t favourite) {
    auto best = op.finish(total, favourite == 0 ? 0 : 1);
    const bool all_tie = best.index >= 0 && best.key <= op.rule.least_key();
    if (all_tie) best.index = static_cast<int64_t>(op.rule.precedence(favourite)) - 1;
    return best;
  }
};

template <class Op>
struct masked : default_hooks<masked<Op>> {
  using state = pair_of<typename Op::state, uint64_t>;
  static constexpr int max_steps = Op::max_steps;
  static constexpr int most_in_turn = Op::most_in_turn;
  static constexpr bool takes_masks = true;

  Op op;

  [[nodiscard]] AXISFOLD_DEVICE masked for_line(int64_t number) const { return {{}, op.for_line(number)}; }
  [[nodiscard]] AXISFOLD_DEVICE state identity() const { return {op.identity(), 0}; }

  [[nodiscard]] AXISFOLD_DEVICE state combine(const state& a, const state& b) const {
    return {op.combine(a.first, b.first), tally<Op>::combine(a.second, b.second)};
  }

  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE state combine_team(const state& mine, const Team& team) const {
    return {op.combine_team(mine.first, team),
            team.exchange(mine.second, [](uint64_t a, uint64_t b) { return tally<Op>::combine(a, b); })};
  }

  [[nodiscard]] AXISFOLD_DEVICE result_of<Op> finish(const state& total, int64_t /*count*/) const {
    return tally<Op>::finish(op, total.first, total.second);
  }

  template <class Inner>
  class accumulator_around {
   public:
    AXISFOLD_DEVICE explicit accumulator_around(const masked& outer) : inner_(outer.op) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const masked& outer, const masked_batch<Batch>& x, const places& at) {
      tally<Op>::add(outer.op, tally_, x.kept, at);
      accumulate(inner_, outer.op, x, at);
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const masked& outer, const ruler& from, int slot) const {
      return {inner_.total(outer.op, from, slot), tally<Op>::widened(outer.op, tally_, from)};
    }

   private:
    Inner inner_;
    uint32_t tally_ = 0;
  };

  using accumulator = accumulator_around<typename Op::accumulator>;
  using vector_accumulator = accumulator_around<vector_accumulator_of<Op>>;
};

template <class Op>
auto with_mask(const Op& op) {
  if constexpr (Op::uses_count) return masked<Op>{{}, op};
  if constexpr (!Op::uses_count) return op;
}

/// Each of the two has a tally of its own.
template <class First, class Second>
auto with_mask(const both<First, Second>& op) {
  return both_of(with_mask(op.first), with_mask(op.second));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
