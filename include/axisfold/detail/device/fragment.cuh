// A fragment is a few elements in a thread's registers. It is a batch where they all count, and otherwise a masked
// batch.
#pragma once

#include <axisfold/detail/device/bit_patterns.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The lowest `count` bits, for any count up to 32.
AXISFOLD_DEVICE uint32_t low_bits(int count) { return ~static_cast<uint32_t>(~uint64_t{0} << greater(count, 0)); }

/// Some elements, with a bit for each that is set where it counts. No higher bit is set.
template <class Batch>
struct masked_batch {
  using element = typename Batch::element;
  static constexpr int size = Batch::size;

  Batch elements;
  uint32_t kept;

  [[nodiscard]] AXISFOLD_DEVICE bool keeps(int i) const { return (kept >> i & 1) != 0; }
  [[nodiscard]] AXISFOLD_DEVICE bool keeps_all() const { return kept == low_bits(size); }

  /// Puts `padding` in the place of each element that does not count, a word at a time.
  [[nodiscard]] AXISFOLD_DEVICE Batch filled_with(element padding) const {
    constexpr int slots = per_word<element>;
    const word_of<element> paddings = bit_cast<bits_of<element>>(padding) * bit_patterns<element>::each_slot;
    [[maybe_unused]] const auto opaque_paddings =
        opaque(paddings);  // The compiler would mask a known 0 in three instructions.
    Batch filled;
    AXISFOLD_UNROLL
    for (int i = 0; i < Batch::word_count; ++i) {
      if constexpr (slots == 1) {
        filled.words[i] = keeps(i) ? elements.words[i] : opaque_paddings;
      } else {
        // The product moves each of the word's bits to the top of its slot.
        const uint32_t tops = (kept >> i * slots & low_bits(slots)) * (slots == 4 ? 0x10204080U : 0x40008000U);
        const uint32_t kept_slots = bit_patterns<element>::spread(tops);
        filled.words[i] = (elements.words[i] & kept_slots) | (paddings & ~kept_slots);
      }
    }
    return filled;
  }
};

template <class Fragment>
inline constexpr bool is_masked = false;
template <class Batch>
inline constexpr bool is_masked<masked_batch<Batch>> = true;

/// Any fragment as a masked batch, in which only those of its elements count that are also in `kept`.
template <class Fragment>
AXISFOLD_DEVICE auto as_masked(const Fragment& x, uint32_t kept = ~0U) {
  if constexpr (is_masked<Fragment>) {
    return Fragment{x.elements, x.kept & kept};
  } else {
    return masked_batch<Fragment>{x, kept & low_bits(Fragment::size)};
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
