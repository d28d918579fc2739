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

  template <class Read>
  AXISFOLD_DEVICE auto element(Read read) const {
    return read(index);
  }
};

template <class Format>
struct extremum : default_hooks<extremum<Format>> {
  using pattern = bit_patterns<Format>;
  using word = word_of<Format>;
  using state = candidate<word, uint64_t>;

  static constexpr int max_steps = pattern::slots == 1 ? 1 << 30 : 1 << pattern::top_shift;
  static constexpr bool combines_atomically = sizeof(word) == 4;
  static constexpr bool has_padding = true;

  order<Format> rule;

  AXISFOLD_DEVICE static state identity() { return {0, 0}; }
  [[nodiscard]] AXISFOLD_DEVICE Format padding() const { return rule.least(); }

  AXISFOLD_DEVICE static state combine(const state& a, const state& b) { return b.beats(a) ? b : a; }

  /// Padding can win only where all the elements have the least key. They then tie, so the winner is known.
  [[nodiscard]] AXISFOLD_DEVICE winner<word> finish(const state& best, int64_t count) const {
    const bool all_tie = best.key <= rule.least_key();
    return {best.key,
            all_tie ? rule.winner_among_least(count) : static_cast<int64_t>(rule.precedence(best.precedence))};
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

  /// A narrow key leaves room in its word for its step's precedence, and one integer maximum then tracks both.
  class key_with_step {
   public:
    AXISFOLD_DEVICE explicit key_with_step(const extremum& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, const Batch& x, const places& at) {
      const uint32_t flip = op.step_flip(at.from);
      uint32_t of_batch = 0;
      AXISFOLD_UNROLL
      for (uint32_t i = 0; i < Batch::size; ++i) {
        // One word has the precedences of four steps in its bytes. The key goes on top of one of them, sign-extended.
        const uint32_t precedences = (0x03020100U + 0x04040404U * (i / 4)) ^ flip;
        const uint32_t slot = i % pattern::slots;
        const uint32_t selector =
            pattern::slots == 2 ? 0x10C4 + 0x2200 * slot + 0x11 * (i % 4) : 0x0CC4 + 0x1000 * slot + 0x111 * (i % 4);
        of_batch = greater(of_batch, pick_bytes(op.rule.keys(x.words[i / pattern::slots]), precedences, selector));
      }
      best_ = greater(best_, of_batch + static_cast<uint32_t>(at.first) * (flip | 1));
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, const ruler& from, int /*slot*/) const {
      const uint32_t step = (best_ ^ op.step_flip(from)) & ~pattern::top_slot;
      return op.at_step(best_ & pattern::top_slot, from, step);
    }

   private:
    uint32_t best_ = 0;
  };

  class key_and_step {
   public:
    AXISFOLD_DEVICE explicit key_and_step(const extremum& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, const Batch& x, const places& at) {
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) {
        const candidate<word, uint32_t> next{op.rule.keys(x.words[i]), ~op.step_flip(at.from)};
        if (!next.beats({key_, 0})) continue;
        key_ = next.key;
        step_ = static_cast<uint32_t>(at.first + i);
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, const ruler& from, int /*slot*/) const {
      return op.at_step(key_, from, step_);
    }

   private:
    word key_ = 0;
    uint32_t step_ = 0;
  };

  using accumulator = std::conditional_t<pattern::slots == 1, key_and_step, key_with_step>;

  /// Keeps a running maximum for each slot, and the step at which that last changed. So the first of a tie stays.
  class rising_maxima {
   public:
    AXISFOLD_DEVICE explicit rising_maxima(const extremum& op) : best_(op.rule.least_merits()) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, const Batch& x, const places& at) {
      op.rule.with_maximum([&](auto maximum) {
        AXISFOLD_UNROLL
        for (int i = 0; i < Batch::word_count; ++i) {
          const word next = maximum(best_, op.rule.merits(x.words[i]));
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

    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, const Batch& x, const places& at) {
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::word_count; ++i) {
        const uint32_t keys = op.rule.keys(x.words[i]);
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
    AXISFOLD_DEVICE explicit vector_accumulator(const extremum& op)
        : merit_(op.rule.least_merits()), best_(vector::of([&](int /*i*/) { return op.padding(); })) {}

    /// Computed elements may be wider or narrower than those of the vector that was read.
    template <class Batch>
    AXISFOLD_DEVICE void add(const extremum& op, const Batch& x, const places& at) {
      if constexpr (Batch::size == vector::size) {
        const auto word_at = [&](int i) { return x.words[i]; };
        if (!op.rule.template raise<vector::word_count>(merit_, word_at, op.prefers_later(at.from))) return;
        best_ = x;
        step_ = static_cast<uint32_t>(at.first);
      } else {
        AXISFOLD_UNROLL
        for (int first = 0; first < Batch::size; first += vector::size) {
          add(op, vector::of([&](int i) { return first + i < Batch::size ? x[first + i] : op.padding(); }),
              at.after(first));
        }
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extremum& op, const ruler& from, int /*slot*/) const {
      accumulator search(op);
      search.add(op, best_, {from});
      return search.total(op, {from.index(step_), from.index_step}, 0);
    }

   private:
    using vector = vector_of<Format>;

    word merit_;
    vector best_;
    uint32_t step_ = 0;
  };

  /// The bits that turn a step into its precedence: none where the later one wins a tie, else all. Indices may fall as
  /// steps rise.
  [[nodiscard]] AXISFOLD_DEVICE uint32_t step_flip(const ruler& from) const {
    return rule.precedence(static_cast<uint32_t>(from.index_step >> 63));
  }
  [[nodiscard]] AXISFOLD_DEVICE bool prefers_later(const ruler& from) const { return step_flip(from) == 0; }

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
    if (index_bytes == 8) return void(static_cast<int64_t*>(data)[offset] = index);
    if (index_bytes == 1) static_cast<std::uint8_t*>(data)[offset] = static_cast<std::uint8_t>(index);
    if (index_bytes == 2) static_cast<std::uint16_t*>(data)[offset] = static_cast<std::uint16_t>(index);
    if (index_bytes == 4) static_cast<uint32_t*>(data)[offset] = static_cast<uint32_t>(index);
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
