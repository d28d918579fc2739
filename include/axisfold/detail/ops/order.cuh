// The comparisons of the order-based calls. An order maps elements to unsigned keys, of which the greatest wins.
//
// Minimum or maximum, signedness, the rule for NaN and the rule for ties are all constants inside the mapping,
// so they share their kernels and cost nothing to choose.
#pragma once

#include <axisfold/detail/host/settings.hpp>
#include <axisfold/detail/ops/words.cuh>
#include <axisfold/detail/platform/intrinsics.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Format>
class order {
 public:
  using word = word_of<Format>;
  using bits = bits_of<Format>;
  static constexpr int lanes = lanes_per_word<Format>;
  static constexpr int lane_bits = 8 * sizeof(Format);
  /// A key on its own sits in the top lane of a word, where plain integer comparisons see it first.
  static constexpr int top_shift = (lanes - 1) * lane_bits;
  static constexpr word top_lane = ~word{0} << top_shift;

  template <class T>
  static order of(direction wanted, const settings& options) {
    order made;
    const bool least = wanted == direction::least;
    if constexpr (is_floating<Format>) {
      // NaN tops the keys of x and of -x alike, so the opposite order, inverted, has it at the bottom.
      made.negate_ = least != options.skip_nan ? signs : 0;
      made.factors_ = one * each_lane<Format> ^ made.negate_;
      made.invert_ = options.skip_nan ? ~word{0} : 0;
    } else {
      made.invert_ = (std::is_signed_v<T> ? signs : 0) ^ (least ? ~word{0} : 0);
    }
    made.tie_flip_ = options.last_tie ? 0 : ~uint64_t{0};
    return made;
  }

  /// The keys of all lanes at once. Both zeros share one key, and so do all NaNs.
  [[nodiscard]] AXISFOLD_DEVICE word keys(word elements) const {
    if constexpr (!is_floating<Format>) {
      return elements ^ invert_;
    } else if constexpr (has_packed_fma<Format>) {
      const word canonical = canonical_product<Format>(elements, factors_);
      return (canonical | signs) ^ spread(canonical) ^ invert_;
    } else {
      // Adding to a magnitude carries into the lane's top bit exactly when it passes a threshold.
      const word magnitudes = elements & ~signs;
      const word negative = spread((elements ^ negate_) & (magnitudes + ~signs));
      const word nan = spread(magnitudes + (~signs - largest * each_lane<Format>));
      return (((elements | signs) ^ negative) | nan) ^ invert_;
    }
  }

  /// Moves one lane's key to the top lane. The bits below it are left over from other lanes.
  AXISFOLD_DEVICE static word on_top(word keys, int lane) { return keys << (top_shift - lane * lane_bits); }

  /// An element with this key.
  [[nodiscard]] AXISFOLD_DEVICE bits element(word key) const {
    key ^= invert_;
    if constexpr (is_floating<Format>) key = ((key & top_bit) != 0 ? key ^ top_bit : ~key) ^ negate_;
    return static_cast<bits>(key >> top_shift);
  }

  /// Whether other bit patterns have the key of this one.
  AXISFOLD_DEVICE static bool shares_key(bits element) {
    const word magnitude = element & ~signs;
    return is_floating<Format> && (magnitude == 0 || magnitude > largest);
  }

  /// Among equal keys the index with the greatest precedence wins. This is its own inverse, and its low bits alone
  /// serve for indices that fit them.
  template <class Unsigned>
  [[nodiscard]] AXISFOLD_DEVICE Unsigned precedence(Unsigned index) const {
    return index ^ static_cast<Unsigned>(tie_flip_);
  }

  /// The winner where all `length` elements have key 0, or -1. A floating-point type has that key for skipped NaNs.
  [[nodiscard]] AXISFOLD_DEVICE int64_t winner_among_least(int64_t length) const {
    if (is_floating<Format> || length == 0) return -1;
    return tie_flip_ == 0 ? length - 1 : 0;
  }

 private:
  static constexpr word signs = sign_bits<Format>;
  static constexpr word top_bit = signs & top_lane;
  static constexpr word one = top_exponent<Format> / 2 << mantissa_bits<Format>;
  /// The largest magnitude that is not NaN.
  static constexpr word largest = has_infinity<Format> ? top_exponent<Format> << mantissa_bits<Format> : 0x7E;

  AXISFOLD_DEVICE static word spread(word top_bits) {
    if constexpr (lanes == 1) {
      return word{0} - (top_bits >> (lane_bits - 1));
    } else {
      return spread_top_bits<sizeof(Format)>(top_bits);
    }
  }

  word negate_ = 0;
  word factors_ = 0;  ///< 1 or -1 in each lane.
  word invert_ = 0;
  uint64_t tie_flip_ = 0;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
