// How a thread that walks down a line of a tile reads the other operands of a load step.
//
// An operand that has the input's strides is staged: it passes through shared memory in a tile of its own, which has
// the shape of the input's. Any other is broadcast as a rule, and comes from the caches.
#pragma once

#include <axisfold/detail/kernels/sources.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The word that starts at any address, which is `phase` modulo 4.
AXISFOLD_DEVICE uint32_t unaligned_word(const unsigned char* start, int phase) {
  const auto* words = reinterpret_cast<const uint32_t*>(start - (phase & 3));
  return funnel_shift(words[0], words[1], static_cast<uint32_t>(phase) * 8);
}

/// The shared memory for a stage's operands, which follows the input's. It has room for `span` elements of each.
struct operand_buffer {
  int start;
  int span;
  uint32_t corner;  ///< The low bits of the offset that the stage's first element has in global memory.

  /// Where that element is, for an operand that follows others of `bytes_before` in all.
  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE int first_byte(const tensor_source<T>& operand, int bytes_before) const {
    return start + span * bytes_before + operand.misalignment(corner * uint32_t{sizeof(T)});
  }
};

/// The places of a walk, in its line and in its stage.
struct staged_places : places {
  operand_buffer buffer;
  int element;  ///< From the stage's first to the walk's first.
  int hop;
};

/// Four places at which the input is read as a whole. A cursor then tries to do the same.
struct contiguous_places : places {};

/// Moves evenly through shared or global memory. Finding each batch anew would cost more than reducing it.
template <class T>
class cursor {
 public:
  using four = batch<T, 4>;

  AXISFOLD_DEVICE cursor(const T* first, int64_t hop, bool is_staged)
      : next_(first),
        hop_(opaque(hop * int64_t{sizeof(T)})),
        // Only shared memory has room around the bytes of an unaligned word.
        reads_fours_(hop == 1 && (sizeof(T) == 1 ? is_staged : address() % alignof(four) == 0)) {}

  template <int Count>
  AXISFOLD_DEVICE batch<T, Count> read() {
    return batch<T, Count>::of([&](int /*i*/) {
      const T* element = next_;
      next_ = reinterpret_cast<const T*>(bytes() + hop_);
      return *element;
    });
  }

  /// These come before any single elements.
  AXISFOLD_DEVICE four read_four() {
    if constexpr (fits_words<T>) {
      if (reads_fours_) return read_contiguous();
    }
    return read<4>();
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE const unsigned char* bytes() const {
    return reinterpret_cast<const unsigned char*>(next_);
  }
  [[nodiscard]] AXISFOLD_DEVICE std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(next_); }

  AXISFOLD_DEVICE four read_contiguous() {
    next_ += 4;
    if constexpr (sizeof(T) == 1) {
      return {{unaligned_word(bytes() - 4, static_cast<int>(address() % 4))}};
    } else {
      return *reinterpret_cast<const four*>(next_ - 4);
    }
  }

  const T* next_;
  int64_t hop_;  ///< In bytes.
  bool reads_fours_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
