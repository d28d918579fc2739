// The operator of every order-based call: finds the winning key of a line, and its index.
// docs/architecture.md lists what an operator provides.
#pragma once

#include <axisfold/detail/ops/order.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A key and the precedence of its index. Key 0 also stands for no element, so its precedence means nothing.
template <class Key, class Precedence>
struct candidate {
  Key key;
  Precedence precedence;

  [[nodiscard]] AXISFOLD_DEVICE bool beats(const candidate& other) const {
    if constexpr (sizeof(candidate) == sizeof(uint64_t)) {
      return (uint64_t{key} << 32 | precedence) > (uint64_t{other.key} << 32 | other.precedence);
    } else {
      const bool precedes = precedence > other.precedence;
      const bool ties = key == other.key;
      return key > other.key || (ties && precedes);
    }
  }
};

template <class Format>
struct extremum {
  using format = Format;
  using ordering = order<Format>;
  using word = word_of<Format>;
  using partial = candidate<word, uint64_t>;

  static constexpr int across_lanes = ordering::lanes;
  /// A narrow key leaves room in its word for a step's precedence, and one integer maximum then tracks both.
  static constexpr bool shares_word = across_lanes > 1;
  static constexpr auto step_mask = static_cast<uint32_t>(shares_word ? ~ordering::top_lane : ~word{0});
  static constexpr int max_steps = static_cast<int>(lesser<uint32_t>(step_mask, 1U << 30));
  static constexpr bool merges_atomically = sizeof(word) == 4;

  ordering rule;

  [[nodiscard]] AXISFOLD_DEVICE const extremum& for_line(int64_t /*number*/) const { return *this; }

  AXISFOLD_DEVICE static partial identity() { return {0, 0}; }

  [[nodiscard]] AXISFOLD_DEVICE partial lift(bits_of<Format> element, int64_t index) const {
    return {ordering::on_top(rule.keys(element), 0), rule.precedence(static_cast<uint64_t>(index))};
  }

  AXISFOLD_DEVICE static partial merge(const partial& a, const partial& b) { return b.beats(a) ? b : a; }

  template <class Team>
  AXISFOLD_DEVICE static partial pool(const partial& mine, const Team& team) {
    const word key = team.greatest(mine.key);
    return {key, team.greatest(mine.key == key ? mine.precedence : 0)};
  }

  /// -1 where the line had no candidate.
  template <class Line>
  [[nodiscard]] AXISFOLD_DEVICE int64_t index(const partial& winner, const Line& line) const {
    if (winner.key == 0) return rule.winner_among_least(line.length());
    return static_cast<int64_t>(rule.precedence(winner.precedence));
  }

  /// A form that merges by one unsigned maximum, for lines shorter than 2^32.
  AXISFOLD_DEVICE static uint64_t to_atomic(const partial& it) {
    return uint64_t{it.key} << 32 | static_cast<uint32_t>(it.precedence);
  }

  [[nodiscard]] AXISFOLD_DEVICE partial from_atomic(uint64_t merged) const {
    return at_step(static_cast<word>(merged >> 32), 0, rule.precedence(static_cast<uint32_t>(merged)));
  }

  /// Follows one line through batches of elements, or `Lanes` lines through batches of words, one line in each lane.
  template <int Lanes>
  class across {
   public:
    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, Batch elements, int first_step, int stride) {
      AXISFOLD_UNROLL
      for (word& it : elements.at) it = op.rule.keys(it);
      add_keys(op, elements, first_step, stride);
    }

    template <class Batch>
    AXISFOLD_DEVICE void add_keys(const extremum& op, const Batch& keys, int first_step, int stride) {
      const uint32_t first = op.rule.precedence(static_cast<uint32_t>(first_step));
      const uint32_t rise = op.rule.precedence(static_cast<uint32_t>(stride)) - op.rule.precedence(0U);
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::size * Lanes; ++i) {
        const uint32_t precedence = first + static_cast<uint32_t>(i / Lanes) * rise;
        offer(best_[i % Lanes], keys.at[i / ordering::lanes], i % ordering::lanes, precedence);
      }
    }

    /// `first` is the index of step 0.
    [[nodiscard]] AXISFOLD_DEVICE partial result(const extremum& op, int lane, int64_t first) const {
      if constexpr (shares_word) {
        return op.at_step(best_[lane] & ~step_mask, first, op.rule.precedence(best_[lane]) & step_mask);
      } else {
        return op.at_step(best_[lane].key, first, op.rule.precedence(best_[lane].precedence));
      }
    }

   private:
    using entry = std::conditional_t<shares_word, uint32_t, candidate<word, uint32_t>>;

    AXISFOLD_DEVICE static void offer(entry& best, word keys, [[maybe_unused]] int lane, uint32_t precedence) {
      if constexpr (shares_word) {
        const int selector = ordering::lanes == 2 ? 0x1054 + 0x2200 * lane : 0x0654 + 0x1000 * lane;
        best = greater(best, pick_bytes(keys, precedence, static_cast<uint32_t>(selector)));
      } else if (const entry offered{keys, precedence}; offered.beats(best)) {
        best = offered;
      }
    }

    entry best_[Lanes] = {};
  };

  /// Follows one line through whole vectors. It keeps the winning vector, and looks for the index only at the end.
  class along {
   public:
    AXISFOLD_DEVICE void add(const extremum& op, vector_of<Format> elements, int step) {
      word top = 0;
      AXISFOLD_UNROLL
      for (word& it : elements.at) {
        it = op.rule.keys(it);
        AXISFOLD_UNROLL
        for (int lane = 0; lane < ordering::lanes; ++lane) top = greater(top, ordering::on_top(it, lane));
      }
      const candidate<word, uint32_t> offered{top & ordering::top_lane,
                                              op.rule.precedence(static_cast<uint32_t>(step))};
      if (offered.beats(best_)) {
        best_ = offered;
        best_keys_ = elements;
      }
    }

    /// `first` is the index of the first element of vector 0.
    [[nodiscard]] AXISFOLD_DEVICE partial result(const extremum& op, int64_t first) const {
      across<1> search;
      search.add_keys(op, best_keys_, 0, 1);
      return search.result(op, 0, first + int64_t{op.rule.precedence(best_.precedence)} * lanes_per_vector<Format>);
    }

   private:
    candidate<word, uint32_t> best_{};
    vector_of<Format> best_keys_{};
  };

 private:
  [[nodiscard]] AXISFOLD_DEVICE partial at_step(word key, int64_t first, uint32_t step) const {
    return {key, rule.precedence(static_cast<uint64_t>(first) + step)};
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
