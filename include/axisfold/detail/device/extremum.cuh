// The operator of the calls that return an index. It finds the winning key of a line, and where that is.
#pragma once

#include <axisfold/detail/device/operator.cuh>
#include <axisfold/detail/device/order.cuh>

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

template <class Key>
struct winner {
  Key key;
  int64_t index;  ///< It is -1 where the line had no candidate.
};

template <class Format>
struct extremum : default_hooks<extremum<Format>> {
  using pattern = bit_patterns<Format>;
  using word = word_of<Format>;
  using state = candidate<word, uint64_t>;

  /// A narrow key leaves room in its word for a step's precedence, and one integer maximum then tracks both.
  static constexpr bool shares_word = pattern::slots > 1;
  static constexpr auto step_mask = static_cast<uint32_t>(shares_word ? ~pattern::top_slot : ~word{0});
  static constexpr int max_steps = static_cast<int>(lesser<uint32_t>(step_mask, 1U << 30));
  static constexpr bool combines_atomically = sizeof(word) == 4;

  static constexpr bool has_neutral = true;

  order<Format> rule;

  AXISFOLD_DEVICE static state identity() { return {0, 0}; }
  [[nodiscard]] AXISFOLD_DEVICE Format neutral() const { return rule.least(); }

  [[nodiscard]] AXISFOLD_DEVICE state lift(Format x, int64_t index) const {
    return {pattern::on_top(rule.keys(bit_cast<bits_of<Format>>(x)), 0), rule.precedence(static_cast<uint64_t>(index))};
  }

  AXISFOLD_DEVICE static state combine(const state& a, const state& b) { return b.beats(a) ? b : a; }

  [[nodiscard]] AXISFOLD_DEVICE winner<word> finish(const state& best, int64_t count) const {
    return {best.key,
            best.key == 0 ? rule.winner_among_least(count) : static_cast<int64_t>(rule.precedence(best.precedence))};
  }

  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE state lift_batch(const Batch& x, const places& at) const {
    accumulator search(*this);
    search.add(*this, x, at);
    return search.total(*this, at.from, 0);
  }

  template <class Team>
  AXISFOLD_DEVICE static state combine_team(const state& mine, const Team& team) {
    const word key = team.greatest(mine.key);
    return {key, team.greatest(mine.key == key ? mine.precedence : 0)};
  }

  /// This form is for lines shorter than 2^32.
  AXISFOLD_DEVICE static uint64_t to_atomic(const state& best) {
    return uint64_t{best.key} << 32 | static_cast<uint32_t>(best.precedence);
  }

  [[nodiscard]] AXISFOLD_DEVICE state from_atomic(uint64_t merged) const {
    return at_step(static_cast<word>(merged >> 32), {}, rule.precedence(static_cast<uint32_t>(merged)));
  }

  /// Follows one line through batches of elements, or `Lines` lines through batches of words.
  template <int Lines>
  class stepping_accumulator {
   public:
    AXISFOLD_DEVICE explicit stepping_accumulator(const extremum& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, Batch x, const places& at) {
      AXISFOLD_UNROLL
      for (word& slotted : x.words) slotted = op.rule.keys(slotted);
      add_keys(op, x, at);
    }

    template <class Batch>
    AXISFOLD_DEVICE void add_keys(const extremum& op, const Batch& keys, const places& at) {
      const uint32_t first = op.step_precedence(at.from, at.first);
      const uint32_t rise = op.step_precedence(at.from, at.stride) - op.step_precedence(at.from, 0);
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::size * Lines; ++i) {
        const uint32_t precedence = first + static_cast<uint32_t>(i / Lines) * rise;
        offer(best_[i % Lines], keys.words[i / pattern::slots], i % pattern::slots, precedence);
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, const ruler& from, int slot) const {
      if constexpr (shares_word) {
        return op.at_step(best_[slot] & ~step_mask, from, op.step_precedence(from, best_[slot]) & step_mask);
      } else {
        return op.at_step(best_[slot].key, from, op.step_precedence(from, best_[slot].precedence));
      }
    }

   private:
    using entry = std::conditional_t<shares_word, uint32_t, candidate<word, uint32_t>>;

    AXISFOLD_DEVICE static void offer(entry& best, word keys, [[maybe_unused]] int slot, uint32_t precedence) {
      if constexpr (shares_word) {
        const int selector = pattern::slots == 2 ? 0x1054 + 0x2200 * slot : 0x0654 + 0x1000 * slot;
        best = greater(best, pick_bytes(keys, precedence, static_cast<uint32_t>(selector)));
      } else if (const entry offered{keys, precedence}; offered.beats(best)) {
        best = offered;
      }
    }

    entry best_[Lines] = {};
  };

  using accumulator = stepping_accumulator<1>;
  using word_accumulator = stepping_accumulator<pattern::slots>;

  /// Keeps the winning vector, and looks for the index within it only at the end.
  class vector_accumulator {
   public:
    AXISFOLD_DEVICE explicit vector_accumulator(const extremum& /*op*/) {}

    /// A load step may have made the elements wider or narrower than those of the vector that was read.
    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, const Batch& x, const places& at) {
      AXISFOLD_UNROLL
      for (int first = 0; first < Batch::size; first += per_vector<Format>) {
        vector_of<Format> keys{};
        AXISFOLD_UNROLL
        for (int i = 0; i < lesser(Batch::word_count, keys.word_count); ++i) {
          keys.words[i] = op.rule.keys(x.words[first / pattern::slots + i]);
        }
        if constexpr (Batch::size < pattern::slots) keys.words[0] &= (word{1} << Batch::size * pattern::slot_bits) - 1;
        const candidate<word, uint32_t> offered{pattern::greatest_slot(keys) & pattern::top_slot,
                                                op.step_precedence(at.from, at.first + first)};
        if (offered.beats(best_)) {
          best_ = offered;
          best_keys_ = keys;
        }
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, ruler from, int /*slot*/) const {
      accumulator search(op);
      from.origin += op.step_precedence(from, best_.precedence);
      search.add_keys(op, best_keys_, {from});
      return search.total(op, from, 0);
    }

   private:
    candidate<word, uint32_t> best_{};
    vector_of<Format> best_keys_{};
  };

  /// Steps take precedence as their indices do, which may fall as the steps rise. This is its own inverse.
  template <class Step>
  [[nodiscard]] AXISFOLD_DEVICE uint32_t step_precedence(const ruler& from, Step step) const {
    return static_cast<uint32_t>(step) ^ rule.precedence(from.index_step < 0 ? ~0U : 0U);
  }

  [[nodiscard]] AXISFOLD_DEVICE state at_step(word key, const ruler& from, uint32_t step) const {
    return {key, rule.precedence(static_cast<uint64_t>(from.index(step)))};
  }
};

template <class T>
extremum<format_of<T>> extremum_of(direction wanted, const settings& options) {
  return {{}, order<format_of<T>>::template of<T>(wanted, options)};
}

/// An optional array of indices. Their width is a run-time value, so that all share their kernels.
struct index_output {
  void* data = nullptr;
  int index_bytes = 0;

  index_output() = default;

  template <class Index>
  explicit index_output(Index* index) : data(index), index_bytes(sizeof(Index)) {}

  AXISFOLD_DEVICE void write(int64_t offset, int64_t index) const {
    if (index_bytes == 8) {
      static_cast<int64_t*>(data)[offset] = index;
    } else if (index_bytes == 1) {
      static_cast<std::uint8_t*>(data)[offset] = static_cast<std::uint8_t>(index);
    } else {
      if (index_bytes == 4) static_cast<uint32_t*>(data)[offset] = static_cast<uint32_t>(index);
      if (index_bytes == 2) static_cast<std::uint16_t*>(data)[offset] = static_cast<std::uint16_t>(index);
    }
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
