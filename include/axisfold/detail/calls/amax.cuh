// amax, amin and aminmax. With no index to find, ties need no care, so these keys are cheaper than an order's, and each
// turns back into its element.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/device/bit_patterns.cuh>
#include <axisfold/detail/device/both.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Flipping the magnitude of a negative float puts floats in the order of signed integers, with NaNs at both ends.
/// Adding a constant then rotates that order, so that all the NaNs are above the numbers, or with skip_nan below them.
template <class Format>
struct extreme_value : default_hooks<extreme_value<Format>> {
  using pattern = bit_patterns<Format>;
  using word = word_of<Format>;
  using state = word;  ///< The greatest key so far, in the top slot.
  static constexpr bool uses_indices = false;
  static constexpr bool combines_atomically = true;
  static constexpr bool has_padding = true;

  word invert;
  word rotation;
  bool skips_nans;

  AXISFOLD_DEVICE static state identity() { return 0; }
  AXISFOLD_DEVICE static state combine(state a, state b) { return greater(a, b); }

  [[nodiscard]] AXISFOLD_DEVICE Format padding() const {
    const word of_floats = skips_nans ? pattern::absent : pattern::minus_infinity ^ (invert & pattern::signs);
    return bit_cast<Format>(static_cast<bits_of<Format>>(is_floating<Format> ? of_floats : invert));
  }

  [[nodiscard]] AXISFOLD_DEVICE Format finish(state best, int64_t count) const {
    const word on_top = flip_negatives(unrotated(best) ^ invert);
    return bit_cast<Format>(count == 0 ? pattern::absent : static_cast<bits_of<Format>>(on_top >> pattern::top_shift));
  }

  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE state lift_batch(const Batch& x, const places& /*at*/) const {
    state best = 0;
    AXISFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) {
      best = greater(best, key(in_order(x.words[i / pattern::slots]), i % pattern::slots));
    }
    return best;
  }

  template <class Team>
  AXISFOLD_DEVICE static state combine_team(state mine, const Team& team) {
    return team.greatest(mine);
  }

  AXISFOLD_DEVICE static uint64_t to_atomic(state best) { return best; }
  AXISFOLD_DEVICE static state from_atomic(uint64_t merged) { return static_cast<state>(merged); }

  /// Keeps a key for each slot.
  class keys_of_slots {
   public:
    AXISFOLD_DEVICE explicit keys_of_slots(const extreme_value& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const extreme_value& op, const Batch& x, const places& /*at*/) {
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) {
        state& best = best_[i % pattern::slots];
        best = greater(best, op.key(op.in_order(x.words[i / pattern::slots]), i % pattern::slots));
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extreme_value& /*op*/, const ruler& /*from*/, int slot) const {
      return best_[slot];
    }

   private:
    state best_[pattern::slots] = {};
  };

  /// The GPU compares two 16-bit floats in one instruction. Following both rules for NaN costs less than choosing one.
  class floats_of_slots {
   public:
    AXISFOLD_DEVICE explicit floats_of_slots(const extreme_value& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const extreme_value& op, const Batch& x, const places& /*at*/) {
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::word_count; ++i) {
        const word mirrored = x.words[i] ^ (op.invert & pattern::signs);
        with_nans_ = packed_maximum<Format>(with_nans_, mirrored);
        without_nans_ = packed_maximum<Format, false>(without_nans_, mirrored);
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const extreme_value& op, const ruler& /*from*/, int slot) const {
      return op.key(flip_negatives(op.skips_nans ? without_nans_ : with_nans_), slot);
    }

   private:
    word with_nans_ = pattern::minus_infinity * pattern::each_slot;
    word without_nans_ = pattern::absent * pattern::each_slot;
  };

  /// The host, which plans their shared memory, may choose otherwise than the device. So the two have one size.
  using word_accumulator =
      std::conditional_t<has_packed_maximum<Format> && pattern::slots == 2, floats_of_slots, keys_of_slots>;

 private:
  /// This is its own inverse.
  AXISFOLD_DEVICE static word flip_negatives(word slotted) {
    return is_floating<Format> ? slotted ^ (pattern::spread(slotted) & ~pattern::signs) : slotted;
  }

  [[nodiscard]] AXISFOLD_DEVICE word in_order(word elements) const { return flip_negatives(elements) ^ invert; }

  [[nodiscard]] AXISFOLD_DEVICE state key(word ordered, int slot) const {
    return pattern::on_top(ordered, slot) + (is_floating<Format> ? rotation : 0);
  }

  [[nodiscard]] AXISFOLD_DEVICE word unrotated(state best) const { return best - (is_floating<Format> ? rotation : 0); }
};

template <class T>
extreme_value<format_of<T>> extreme_value_of(direction wanted, bool skip_nan) {
  using pattern = bit_patterns<format_of<T>>;
  using word = typename pattern::word;
  const word mirror = wanted == direction::least ? ~word{0} : 0;
  const word numbers_of_one_sign = (pattern::largest + 1) << pattern::top_shift;
  return {{},
          mirror ^ (std::is_integral_v<T> && std::is_signed_v<T> ? pattern::signs : 0),
          skip_nan ? 0 - numbers_of_one_sign : numbers_of_one_sign,
          skip_nan};
}

template <class Reducer, class Input, class Value>
failure enqueue(const value_call& call, const Reducer& lines, const Input& x, Value* value) {
  const auto op = extreme_value_of<element_of<Input>>(call.wanted, lines.options.skip_nan);
  return lines.without_repeats(x).reduce(as_format(x), op, line_store(as_format(value)));
}

template <class Reducer, class Input, class Value>
failure enqueue(const range_call& /*call*/, const Reducer& lines, const Input& x, Value* least, Value* greatest) {
  using element = element_of<Input>;
  using extreme = extreme_value<format_of<element>>;
  const bool skip_nan = lines.options.skip_nan;
  const both<extreme, extreme> op{{},
                                  extreme_value_of<element>(direction::least, skip_nan),
                                  extreme_value_of<element>(direction::greatest, skip_nan)};
  return lines.without_repeats(x).reduce(
      as_format(x), op, pair_store<line_store<format_of<Value>>>(as_format(least), as_format(greatest)));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
