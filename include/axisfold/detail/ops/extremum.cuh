// The operator of every order-based call: finds the winning key of a line, and its index.
// docs/architecture.md lists what an operator provides.
#pragma once

#include <axisfold/detail/ops/order.cuh>

namespace axisfold::detail {

/// A key and the precedence of its index. All zeros stands for no element.
template <class Key, class Precedence>
struct candidate {
  Key key;
  Precedence precedence;

  [[nodiscard]] AXISFOLD_DEVICE bool beats(const candidate& other) const {
    if constexpr (sizeof(candidate) == sizeof(uint64_t)) {
      return (uint64_t{key} << 32 | precedence) > (uint64_t{other.key} << 32 | other.precedence);
    } else {
      return key == other.key ? precedence > other.precedence : key > other.key;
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

  /// -1 where the line had no candidate.
  [[nodiscard]] AXISFOLD_DEVICE int64_t index(const partial& winner) const {
    return rule.is_skipped(winner.key) ? -1 : static_cast<int64_t>(rule.ordinal(winner.precedence)) - 1;
  }

  /// A form that merges by one unsigned maximum, for lines shorter than 2^32.
  AXISFOLD_DEVICE static uint64_t to_atomic(const partial& it) {
    return uint64_t{it.key} << 32 | static_cast<uint32_t>(it.precedence);
  }

  [[nodiscard]] AXISFOLD_DEVICE partial from_atomic(uint64_t merged) const {
    return widen(static_cast<word>(merged >> 32), rule.ordinal(static_cast<uint32_t>(merged)), 0);
  }

  /// Follows `Lanes` lines, one in each of the low lanes of the words that it is given.
  template <int Lanes>
  class across {
   public:
    template <class Words>
    AXISFOLD_DEVICE void add(const extremum& op, const Words& words, int first_step, int stride) {
      AXISFOLD_UNROLL
      for (int i = 0; i < Words::size; ++i) {
        const word keys = op.rule.keys(words.at[i]);
        AXISFOLD_UNROLL
        for (int lane = 0; lane < Lanes; ++lane) {
          offer(op, lane, ordering::on_top(keys, lane), first_step + i * stride);
        }
      }
    }

    AXISFOLD_DEVICE void offer(const extremum& op, int lane, word key_on_top, int step) {
      const uint32_t precedence = op.rule.precedence(static_cast<uint32_t>(step));
      if constexpr (shares_word) {
        best_[lane] = greater(best_[lane], (key_on_top & ~step_mask) | (precedence & step_mask));
      } else {
        const entry offered{key_on_top, precedence};
        if (offered.beats(best_[lane])) best_[lane] = offered;
      }
    }

    /// `first` is the index of step 0.
    [[nodiscard]] AXISFOLD_DEVICE partial result(const extremum& op, int lane, int64_t first) const {
      if constexpr (shares_word) {
        return op.widen(best_[lane] & ~step_mask, op.rule.ordinal(best_[lane]) & step_mask, first);
      } else {
        return op.widen(best_[lane].key, op.rule.ordinal(best_[lane].precedence), first);
      }
    }

   private:
    using entry = std::conditional_t<shares_word, uint32_t, candidate<word, uint32_t>>;
    entry best_[Lanes] = {};
  };

  /// Follows one line through whole vectors. It keeps the winning vector, and looks for the index only at the end.
  class along {
   public:
    AXISFOLD_DEVICE void add(const extremum& op, const vector_of<Format>& elements, int step) {
      vector_of<Format> keys;
      word top = 0;
      AXISFOLD_UNROLL
      for (int i = 0; i < keys.size; ++i) {
        keys.at[i] = op.rule.keys(elements.at[i]);
        AXISFOLD_UNROLL
        for (int lane = 0; lane < ordering::lanes; ++lane) top = greater(top, ordering::on_top(keys.at[i], lane));
      }
      const candidate<word, uint32_t> offered{top & ordering::top_lane,
                                              op.rule.precedence(static_cast<uint32_t>(step))};
      if (offered.beats(best_)) {
        best_ = offered;
        best_keys_ = keys;
      }
    }

    /// `first` is the index of the first element of vector 0.
    [[nodiscard]] AXISFOLD_DEVICE partial result(const extremum& op, int64_t first) const {
      if (best_.precedence == 0) return identity();
      across<1> search;
      AXISFOLD_UNROLL
      for (int i = 0; i < lanes_per_vector<Format>; ++i) {
        search.offer(op, 0, ordering::on_top(best_keys_.at[i / ordering::lanes], i % ordering::lanes), i);
      }
      const int64_t step = op.rule.ordinal(best_.precedence) - 1;
      return search.result(op, 0, first + step * lanes_per_vector<Format>);
    }

   private:
    candidate<word, uint32_t> best_{};
    vector_of<Format> best_keys_{};
  };

 private:
  [[nodiscard]] AXISFOLD_DEVICE partial widen(word key, uint32_t ordinal, int64_t first) const {
    return {key, ordinal == 0 ? 0 : rule.precedence(static_cast<uint64_t>(first + ordinal - 1))};
  }
};

}  // namespace axisfold::detail
