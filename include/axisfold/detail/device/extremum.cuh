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

  class accumulator {
   public:
    AXISFOLD_DEVICE explicit accumulator(const extremum& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, const Batch& x, const places& at) {
      const uint32_t first = op.step_precedence(at.from, at.first);
      const uint32_t rise = op.step_precedence(at.from, at.stride) - op.step_precedence(at.from, 0);
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) {
        offer(op.rule.keys(x.words[i / pattern::slots]), i % pattern::slots, first + static_cast<uint32_t>(i) * rise);
      }
    }

    AXISFOLD_DEVICE void offer(word keys, [[maybe_unused]] int slot, uint32_t precedence) {
      if constexpr (shares_word) {
        const int selector = pattern::slots == 2 ? 0x1054 + 0x2200 * slot : 0x0654 + 0x1000 * slot;
        best_ = greater(best_, pick_bytes(keys, precedence, static_cast<uint32_t>(selector)));
      } else if (const entry offered{keys, precedence}; offered.beats(best_)) {
        best_ = offered;
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, const ruler& from, int /*slot*/) const {
      if constexpr (shares_word) {
        return op.at_step(best_ & ~step_mask, from, op.step_precedence(from, best_) & step_mask);
      } else {
        return op.at_step(best_.key, from, op.step_precedence(from, best_.precedence));
      }
    }

   private:
    using entry = std::conditional_t<shares_word, uint32_t, candidate<word, uint32_t>>;

    entry best_ = {};
  };

  /// Keeps a running maximum for each slot, and the step at which that last changed. So the first of a tie stays.
  class rising_maxima {
   public:
    AXISFOLD_DEVICE explicit rising_maxima(const extremum& op) : best_(op.rule.least_merits()) {}

    template <class Words>
    AXISFOLD_DEVICE void add(const extremum& op, const Words& words, const places& at) {
      op.rule.with_maximum([&](auto maximum) {
        AXISFOLD_UNROLL
        for (int i = 0; i < Words::size; ++i) {
          const word next = maximum(best_, op.rule.merits(words[i]));
          const auto step = static_cast<uint32_t>(at.first + i);
          if constexpr (pattern::slots == 1) {
            if (next != best_) steps_ = step;
          } else {  // A half is 1 where it changed and 0 elsewhere. Steps rise, so the greatest is the latest.
            steps_ = greater_halves(steps_, lesser_halves(next ^ best_, pattern::each_slot) * step);
          }
          best_ = next;
        }
      });
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, const ruler& from, int slot) const {
      const uint32_t step = pattern::slots == 1 ? steps_ : steps_ >> slot * 16 & UINT16_MAX;
      return op.at_step(pattern::on_top(op.rule.keys_of_merits(best_), slot) & pattern::top_slot, from, step);
    }

   private:
    word best_;
    uint32_t steps_ = 0;  ///< One in each slot.
  };

  /// The same for bytes. Each key gets its inverted step as a low byte, and one instruction then follows two lines.
  class rising_bytes {
   public:
    AXISFOLD_DEVICE explicit rising_bytes(const extremum& /*op*/) {}

    template <class Words>
    AXISFOLD_DEVICE void add(const extremum& op, const Words& words, const places& at) {
      AXISFOLD_UNROLL
      for (int i = 0; i < Words::size; ++i) {
        const uint32_t keys = op.rule.keys(words[i]);
        const uint32_t earliness = ~static_cast<uint32_t>(at.first + i);
        pairs_[0] = greater_halves(pairs_[0], pick_bytes(keys, earliness, 0x1404));
        pairs_[1] = greater_halves(pairs_[1], pick_bytes(keys, earliness, 0x3424));
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, const ruler& from, int slot) const {
      const uint32_t entry = pairs_[slot / 2] >> slot % 2 * 16;
      return op.at_step(entry << 16 & pattern::top_slot, from, ~entry & UINT8_MAX);
    }

   private:
    uint32_t pairs_[2] = {};
  };

  using word_accumulator = std::conditional_t<sizeof(Format) == 1, rising_bytes, rising_maxima>;
  static constexpr int max_word_steps = 1 << lesser(pattern::slot_bits, 30);

  /// Keeps the winning vector, and looks for the index within it only at the end.
  class vector_accumulator {
   public:
    AXISFOLD_DEVICE explicit vector_accumulator(const extremum& /*op*/) {}

    /// A load step may have made the elements wider or narrower than those of the vector that was read.
    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, const Batch& x, const places& at) {
      count_ = lesser(Batch::size, per_vector<Format>);
      AXISFOLD_UNROLL
      for (int first = 0; first < Batch::size; first += per_vector<Format>) {
        constexpr int words = lesser(Batch::word_count, vector::word_count);
        vector part{};
        AXISFOLD_UNROLL
        for (int i = 0; i < words; ++i) part.words[i] = x.words[first / pattern::slots + i];
        if constexpr (Batch::size < pattern::slots) part = vector::of([&](int i) { return x[i % Batch::size]; });
        const candidate<word, uint32_t> offered{op.rule.template rank<words>([&](int i) { return part.words[i]; }),
                                                op.step_precedence(at.from, at.first + first)};
        if (offered.beats(best_)) {
          best_ = offered;
          best_elements_ = part;
        }
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, ruler from, int /*slot*/) const {
      from.origin += op.step_precedence(from, best_.precedence);
      accumulator search(op);
      AXISFOLD_UNROLL
      for (int i = 0; i < vector::size; ++i) {
        const word keys = op.rule.keys(best_elements_.words[i / pattern::slots]);
        if (i < count_) search.offer(keys, i % pattern::slots, op.step_precedence(from, i));
      }
      return best_.key == 0 ? identity() : search.total(op, from, 0);
    }

   private:
    using vector = vector_of<Format>;

    candidate<word, uint32_t> best_{};
    vector best_elements_{};
    int count_ = vector::size;  ///< Of the elements that the vector has.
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
