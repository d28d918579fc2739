// What the operators that compare elements by their bits know of those bits.
#pragma once

#include <axisfold/detail/device/batch.cuh>
#include <axisfold/detail/device/intrinsics.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The type that such kernels are compiled for. Integers of one size share theirs, whatever their sign.
template <class T>
using format_of = std::conditional_t<is_floating<T>, T, bits_of<T>>;

template <class T>
auto* as_format(T* elements) {
  using format = format_of<std::remove_const_t<T>>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const format, format>*>(elements);
}

template <class Format>
struct bit_patterns {
  using word = word_of<Format>;
  using bits = bits_of<Format>;
  static constexpr int slots = per_word<Format>;
  static constexpr int slot_bits = 8 * sizeof(Format);

  /// A key on its own sits in the top slot of a word, where plain integer comparisons see it first.
  static constexpr int top_shift = (slots - 1) * slot_bits;
  static constexpr word top_slot = ~word{0} << top_shift;
  /// Multiplying by this copies an element's bits into every slot.
  static constexpr word each_slot = ~word{0} / static_cast<bits>(~word{0});
  static constexpr word signs = each_slot << (slot_bits - 1);
  static constexpr word top_exponent = (word{1} << exponent_bits<Format>)-1;
  /// The largest magnitude that is not NaN.
  static constexpr word largest = has_infinity<Format> ? top_exponent << mantissa_bits<Format> : 0x7E;
  static constexpr auto minus_infinity = static_cast<bits>(signs | largest);
  /// The value of a line without elements: NaN in every floating-point format, and otherwise 0.
  static constexpr auto absent = static_cast<bits>(is_floating<Format> ? ~signs : 0);

  /// Fills each slot with copies of its top bit.
  AXISFOLD_DEVICE static word spread(word top_bits) {
    if constexpr (slots == 1) {
      return word{0} - (top_bits >> (slot_bits - 1));
    } else {
      return pick_bytes(top_bits, 0, slots == 4 ? 0xBA98 : 0xBB99);
    }
  }

  /// Moves one slot to the top. The bits below it are left over from other slots.
  AXISFOLD_DEVICE static word on_top(word slotted, int slot) { return slotted << (top_shift - slot * slot_bits); }

  /// The greatest of all the slots of some whole words, as unsigned numbers, on top of a word.
  template <class Batch>
  AXISFOLD_DEVICE static word greatest_slot(const Batch& keys) {
    word top = 0;
    if constexpr (slots > 1 && has_paired_maximum) {
      AXISFOLD_UNROLL
      for (const word slotted : keys.words) {
        top = greater_halves(top, slots == 2 ? slotted : greater_halves(slotted, slotted << 8));
      }
      return greater(top, top << 16);
    } else {
      AXISFOLD_UNROLL
      for (int i = 0; i < keys.size; ++i) top = greater(top, on_top(keys.words[i / slots], i % slots));
      return top;
    }
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
