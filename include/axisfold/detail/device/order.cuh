// The comparisons of the calls that return an index. An order maps elements to unsigned keys, of which the greatest
// wins, and elements that tie get equal keys.
//
// Minimum or maximum, signedness, the rule for NaN and the rule for ties are all constants inside the mapping,
// so they share their kernels and cost nothing to choose.
#pragma once

#include <axisfold/detail/contract/catalog.hpp>
#include <axisfold/detail/device/bit_patterns.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Format>
class order {
 public:
  using pattern = bit_patterns<Format>;
  using word = word_of<Format>;

  template <class T>
  static order of(direction wanted, const settings& options) {
    order made;
    const bool least = wanted == direction::least;
    if constexpr (is_floating<Format>) {
      // NaN tops the keys of x and of -x alike, so the opposite order, inverted, has it at the bottom.
      constexpr word one = pattern::top_exponent / 2 << mantissa_bits<Format>;
      made.negate_ = least != options.skip_nan ? signs : 0;
      made.factors_ = one * pattern::each_slot ^ made.negate_;
      made.invert_ = options.skip_nan ? ~word{0} : 0;
    } else {
      made.invert_ = (std::is_signed_v<T> ? signs : 0) ^ (least ? ~word{0} : 0);
    }
    made.tie_flip_ = options.last_tie ? 0 : ~uint64_t{0};
    return made;
  }

  /// The keys of all slots at once. Both zeros share one key, and so do all NaNs.
  [[nodiscard]] AXISFOLD_DEVICE word keys(word elements) const {
    if constexpr (!is_floating<Format>) {
      return elements ^ invert_;
    } else if constexpr (has_packed_fma<Format>) {
      const word canonical = canonical_product<Format>(elements, factors_);
      return (canonical | signs) ^ pattern::spread(canonical) ^ invert_;
    } else {
      // Adding to a magnitude carries into the slot's top bit exactly when it passes a threshold.
      const word magnitudes = elements & ~signs;
      const word negative = pattern::spread((elements ^ negate_) & (magnitudes + ~signs));
      const word nan = pattern::spread(magnitudes + (~signs - pattern::largest * pattern::each_slot));
      return (((elements | signs) ^ negative) | nan) ^ invert_;
    }
  }

  /// The greatest key in some words, on top of a word. Where the GPU can compare the elements themselves, only the best
  /// becomes a key.
  template <int Count, class WordAt>
  [[nodiscard]] AXISFOLD_DEVICE word greatest_key(WordAt word_at) const {
    if constexpr (has_packed_maximum<Format>) {
      return keys_of_merits(with_maximum([&](auto maximum) { return greatest_merit<Count>(word_at, maximum); })) &
             pattern::top_slot;
    } else {
      word_batch<Format, Count * pattern::slots> all;
      AXISFOLD_UNROLL
      for (int i = 0; i < Count; ++i) all.words[i] = keys(word_at(i));
      return pattern::greatest_slot(all) & pattern::top_slot;
    }
  }

  /// Raises `best`, which starts as least_merits(), to the greatest in some words. Returns whether that changes it, or
  /// with `ties_win`, whether they reach it.
  template <int Count, class WordAt>
  AXISFOLD_DEVICE bool raise(word& best, WordAt word_at, bool ties_win) const {
    const word earlier = best;
    const auto update = [&](word top, auto maximum) {
      best = maximum(best, top);
      return (best != earlier) | (ties_win & (best == top));
    };
    if constexpr (has_packed_maximum<Format>) {
      return with_maximum([&](auto maximum) { return update(greatest_merit<Count>(word_at, maximum), maximum); });
    } else {
      return update(greatest_key<Count>(word_at), [](word a, word b) { return greater(a, b); });
    }
  }

  // A running maximum needs no keys where the GPU can compare the elements themselves. It works on *merits*: the
  // elements, negated for a minimum, or else their keys. Equal merits have equal bits.

  [[nodiscard]] AXISFOLD_DEVICE word merits(word elements) const {
    if constexpr (has_packed_maximum<Format>) {
      return packed_product<Format>(elements, factors_ ^ (invert_ & signs));
    } else {
      return keys(elements);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE word least_merits() const {
    return has_packed_maximum<Format> ? (invert_ != 0 ? pattern::absent : pattern::minus_infinity) * pattern::each_slot
                                      : 0;
  }

  [[nodiscard]] AXISFOLD_DEVICE word keys_of_merits(word merits) const {
    return has_packed_maximum<Format> ? keys(merits ^ mirror()) : merits;
  }

  /// Returns `use(maximum)`, where that takes the greater merit in each slot of two words. The rule for NaN costs one
  /// branch here, and not one for each word.
  template <class Use>
  AXISFOLD_DEVICE auto with_maximum(Use use) const {
    if constexpr (has_packed_maximum<Format>) {
      if (invert_ != 0) return use([](word a, word b) { return packed_maximum<Format, false>(a, b); });
      return use([](word a, word b) { return packed_maximum<Format>(a, b); });
    } else if constexpr (pattern::slots == 2) {
      return use([](word a, word b) { return greater_halves(a, b); });
    } else {
      static_assert(pattern::slots == 1);
      return use([](word a, word b) { return greater(a, b); });
    }
  }

  /// Marks elements whose keys are surely below `key`, or with `Above`, surely above it. Each of up to `slot_bits`
  /// words gets a bit in each slot. Where the GPU can compare the elements themselves, a NaN leaves them in doubt.
  template <bool Above, int Count, class WordAt>
  [[nodiscard]] AXISFOLD_DEVICE uint32_t beyond(word key, WordAt word_at) const {
    uint32_t marks = 0;
    if constexpr (has_packed_maximum<Format>) {
      const word bound = merits(bit_cast<bits_of<Format>>(element(key)) * pattern::each_slot);
      AXISFOLD_UNROLL
      for (int i = 0; i < Count; ++i) {
        const word next = merits(word_at(i));
        marks |= packed_less<Format>(Above ? bound : next, Above ? next : bound) & pattern::each_slot << i;
      }
    } else {
      AXISFOLD_UNROLL
      for (int i = 0; i < Count * pattern::slots; ++i) {
        const word next = pattern::on_top(keys(word_at(i / pattern::slots)), i % pattern::slots);
        if (Above ? next > (key | ~pattern::top_slot) : next < key) {
          marks |= 1U << (i / pattern::slots + i % pattern::slots * pattern::slot_bits);
        }
      }
    }
    return marks;
  }

  /// An element that has this key.
  [[nodiscard]] AXISFOLD_DEVICE Format element(word key) const {
    constexpr word top_bit = signs & pattern::top_slot;
    key ^= invert_;
    if constexpr (is_floating<Format>) key = ((key & top_bit) != 0 ? key ^ top_bit : ~key) ^ negate_;
    return bit_cast<Format>(static_cast<bits_of<Format>>(key >> pattern::top_shift));
  }

  /// An element that has the least key.
  [[nodiscard]] AXISFOLD_DEVICE Format least() const {
    const word of_floats = invert_ != 0 ? pattern::absent : pattern::minus_infinity ^ negate_;
    return bit_cast<Format>(static_cast<bits_of<Format>>(is_floating<Format> ? of_floats : invert_));
  }

  /// Whether other bit patterns have the key of this one.
  AXISFOLD_DEVICE static bool shares_key(Format element) {
    const word magnitude = bit_cast<bits_of<Format>>(element) & ~signs;
    return is_floating<Format> && (magnitude == 0 || magnitude > pattern::largest);
  }

  /// Among equal keys the index with the greatest precedence wins. This is its own inverse, and its low bits alone
  /// serve for indices that fit them.
  template <class Unsigned>
  [[nodiscard]] AXISFOLD_DEVICE Unsigned precedence(Unsigned index) const {
    return index ^ static_cast<Unsigned>(tie_flip_);
  }

  /// The key of least(), on top of a word.
  [[nodiscard]] AXISFOLD_DEVICE word least_key() const {
    return is_floating<Format> ? ~(word{pattern::minus_infinity} << pattern::top_shift) & pattern::top_slot & ~invert_
                               : 0;
  }

  /// The winner where all `length` elements have the least key, or -1 where those are skipped NaNs.
  [[nodiscard]] AXISFOLD_DEVICE int64_t winner_among_least(int64_t length) const {
    if ((is_floating<Format> && invert_ != 0) || length == 0) return -1;
    return tie_flip_ == 0 ? length - 1 : 0;
  }

 private:
  static constexpr word signs = pattern::signs;

  /// It is in every slot.
  template <int Count, class WordAt, class Maximum>
  [[nodiscard]] AXISFOLD_DEVICE word greatest_merit(WordAt word_at, Maximum maximum) const {
    word top = merits(word_at(0));
    AXISFOLD_UNROLL
    for (int i = 1; i < Count; ++i) top = maximum(top, merits(word_at(i)));
    // One maximum at least has to pass over a NaN, to make it the canonical one.
    if constexpr (pattern::slots == 1) return Count > 1 ? top : maximum(top, top);
    if constexpr (pattern::slots > 1) return maximum(top, pick_bytes(top, top, 0x1032));
  }

  /// The signs, for a minimum.
  [[nodiscard]] AXISFOLD_DEVICE word mirror() const { return negate_ ^ (invert_ & signs); }

  word negate_ = 0;
  word factors_ = 0;  ///< 1 or -1 in each slot.
  word invert_ = 0;
  uint64_t tie_flip_ = 0;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
