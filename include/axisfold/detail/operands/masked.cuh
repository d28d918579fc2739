// Makes any operator pass over the elements that a mask removes.
#pragma once

#include <axisfold/detail/device/both.cuh>
#include <axisfold/detail/device/extremum.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Some elements, with a bit for each that is set where it counts.
template <class Batch>
struct masked_batch {
  Batch elements;
  uint32_t kept;

  [[nodiscard]] AXISFOLD_DEVICE bool keeps(int i) const { return (kept >> i & 1) != 0; }
  [[nodiscard]] AXISFOLD_DEVICE bool keeps_all() const { return kept == (1U << Batch::size) - 1; }

  /// Puts `neutral` in the place of each removed element, a word at a time.
  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE Batch filled_with(T neutral) const {
    using word = word_of<T>;
    const word neutrals = bit_cast<bits_of<T>>(neutral) * bit_patterns<T>::each_slot;
    Batch filled;
    AXISFOLD_UNROLL
    for (int i = 0; i < Batch::word_count; ++i) {
      if constexpr (per_word<T> == 1) {
        filled.words[i] = keeps(i) ? elements.words[i] : neutrals;
      } else {
        // The product moves each of the word's bits to the top of its slot.
        const uint32_t bits = kept >> i * per_word<T> & ((1U << per_word<T>)-1);
        const word slots = bit_patterns<T>::spread(bits * (per_word<T> == 4 ? 0x10204080U : 0x40008000U));
        filled.words[i] = (elements.words[i] & slots) | (neutrals & ~slots);
      }
    }
    return filled;
  }
};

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

/// A neutral element can tie with the winner, but only where all the kept ones tie too. So this finds the kept index
/// that wins a tie. It counts from 1, which leaves 0 for none.
template <class Format>
struct tally<extremum<Format>> {
  /// A thread's batches do not interleave, so one step tells whether this one beats the favourite.
  AXISFOLD_DEVICE static void add(const extremum<Format>& op, uint32_t& favourite, uint32_t kept, const places& at) {
    if (kept == 0 || op.step_precedence(at.from, at.first + 1) < favourite) return;
    const bool prefers_last = op.step_precedence(at.from, 0) == 0;
    const int winner = highest_one(prefers_last ? kept : kept & (0 - kept));
    favourite = op.step_precedence(at.from, at.first + winner * at.stride + 1);
  }
  AXISFOLD_DEVICE static uint64_t widened(const extremum<Format>& op, uint32_t favourite, const ruler& from) {
    const int64_t index = from.index(op.step_precedence(from, favourite) - 1);
    return favourite == 0 ? 0 : op.rule.precedence(static_cast<uint64_t>(index + 1));
  }
  AXISFOLD_DEVICE static uint64_t combine(uint64_t a, uint64_t b) { return greater(a, b); }
  AXISFOLD_DEVICE static auto finish(const extremum<Format>& op, const typename extremum<Format>::state& total,
                                     uint64_t favourite) {
    auto best = op.finish(total, 1);
    const auto least_key = op.lift(op.neutral(), 0).key;
    const bool all_tie =
        best.index >= 0 && best.key >> bit_patterns<Format>::top_shift == least_key >> bit_patterns<Format>::top_shift;
    if (all_tie) best.index = favourite == 0 ? -1 : static_cast<int64_t>(op.rule.precedence(favourite)) - 1;
    return best;
  }
};

/// It takes masked batches. Where `Op` has an element that changes nothing, that replaces the removed ones without a
/// branch.
template <class Op>
struct masked : default_hooks<masked<Op>> {
  using state = pair_of<typename Op::state, uint64_t>;
  static constexpr int max_steps = Op::max_steps;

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
      const Op& op = outer.op;
      tally<Op>::add(op, tally_, x.kept, at);
      if constexpr (Op::has_padding) {
        inner_.add(op, x.filled_with(Op::padding()), at);
      } else if constexpr (Op::has_neutral) {
        inner_.add(op, x.filled_with(op.neutral()), at);
      } else if (x.keeps_all()) {
        inner_.add(op, x.elements, at);
      } else if constexpr (Batch::size > 1) {
        AXISFOLD_UNROLL
        for (int i = 0; i < Batch::size; ++i) {
          if (x.keeps(i)) inner_.add(op, batch_of_one(x.elements[i]), at.after(i));
        }
      }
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

  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE state lift_batch(const Batch& x, const places& at) const {
    accumulator_around<state_accumulator<Op>> running(*this);
    running.add(*this, x, at);
    return running.total(*this, at.from, 0);
  }
};

template <class Op>
AXISFOLD_HOST_DEVICE masked<Op> with_mask(const Op& op) {
  return {{}, op};
}

/// Each of the two has a neutral element of its own.
template <class First, class Second>
AXISFOLD_HOST_DEVICE both<masked<First>, masked<Second>> with_mask(const both<First, Second>& op) {
  return {{}, with_mask(op.first), with_mask(op.second)};
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
