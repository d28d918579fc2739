// The forms in which kernels hand elements to operators: words, batches and vectors.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/element.hpp>
#include <utility>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A word is a register's worth of elements. Each has a slot in it, and the lowest address has the lowest bits.
template <class T>
using word_of = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
inline constexpr int per_word = int{sizeof(word_of<T>)} / int{sizeof(T)};

template <class T>
inline constexpr int per_vector = vector_bytes / int{sizeof(T)};

/// Whether an array of T can be moved as words, wherever it starts.
template <class T>
inline constexpr bool fits_words = sizeof(T) == sizeof(bits_of<T>) && alignof(T) == sizeof(T);

/// A few values of any type, which need not have a default constructor.
template <class T, int Count>
struct plain_batch {
  static constexpr int size = Count;
  T at[Count];

  AXISFOLD_DEVICE const T& operator[](int i) const { return at[i]; }

  /// Takes the first value out, and moves the others up. A loop can so go through registers, which cannot be indexed.
  AXISFOLD_DEVICE T pop_front() {
    const T first = at[0];
    AXISFOLD_UNROLL
    for (int i = 1; i < Count; ++i) at[i - 1] = at[i];
    return first;
  }

  /// Gathers read(0), read(1) and so on.
  template <class Read>
  AXISFOLD_DEVICE static plain_batch of(Read read) {
    return of(read, std::make_integer_sequence<int, Count>{});
  }

 private:
  template <class Read, int... I>
  AXISFOLD_DEVICE static plain_batch of(Read read, std::integer_sequence<int, I...> /*all*/) {
    return {{read(I)...}};
  }
};

/// A value of any type, with every bit 0.
template <class T>
AXISFOLD_DEVICE T zeros() {
  return bit_cast<T>(plain_batch<unsigned char, sizeof(T)>{});
}

/// A few elements, side by side in words. It is aligned so that it moves in as few instructions as its size allows.
template <class T, int Count>
struct alignas(clamp<std::size_t>(sizeof(T) * (Count & -Count), sizeof(word_of<T>), vector_bytes)) word_batch {
  static constexpr int size = Count;
  static constexpr int word_count = ceil_div(Count, per_word<T>);
  word_of<T> words[word_count];

  AXISFOLD_DEVICE T operator[](int i) const {
    return bit_cast<T>(static_cast<bits_of<T>>(words[i / per_word<T>] >> shift(i)));
  }

  /// Gathers read(0), read(1) and so on.
  template <class Read>
  AXISFOLD_DEVICE static word_batch of(Read read) {
    word_batch gathered{};
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) {
      gathered.words[i / per_word<T>] |= word_of<T>{bit_cast<bits_of<T>, T>(read(i))} << shift(i);
    }
    return gathered;
  }

 private:
  AXISFOLD_DEVICE static int shift(int i) { return i % per_word<T> * 8 * int{sizeof(T)}; }
};

template <class T, int Count>
using batch = std::conditional_t<fits_words<T>, word_batch<T, Count>, plain_batch<T, Count>>;

template <class T>
AXISFOLD_DEVICE batch<T, 1> batch_of_one(const T& element) {
  return batch<T, 1>::of([&](int /*i*/) { return element; });
}

/// A vector is the widest load of one thread.
template <class T>
using vector_of = word_batch<T, per_vector<T>>;

/// Writes a batch to consecutive places, which start at a multiple of the batch's alignment.
template <class T, class Batch>
AXISFOLD_DEVICE void store_batch(T* first, const Batch& elements) {
  if constexpr (sizeof(Batch) == Batch::size * sizeof(T)) {
    *reinterpret_cast<Batch*>(first) = elements;
  } else {  // The last word is partly empty.
    AXISFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) first[i] = elements[i];
  }
}

/// A thread counts the steps of its walk along a line in 32 bits. A ruler turns them into positions in that line, which
/// follow memory, and into the indices that operators see.
struct ruler {
  int64_t origin = 0;       ///< The position at step 0.
  int64_t first_index = 0;  ///< The index at position 0.
  int64_t index_step = 1;

  [[nodiscard]] AXISFOLD_DEVICE int64_t index(int64_t step) const { return first_index + (origin + step) * index_step; }
};

/// Where the elements of a batch are in their line.
struct places {
  ruler from;
  int first = 0;
  int stride = 1;

  [[nodiscard]] AXISFOLD_DEVICE int64_t position(int i) const { return from.origin + (first + i * stride); }
  [[nodiscard]] AXISFOLD_DEVICE int64_t index(int i) const { return from.index(first + i * stride); }
  /// Whether the indices rise one by one. The first then takes no multiplication.
  [[nodiscard]] AXISFOLD_DEVICE bool are_consecutive() const { return stride == 1 && from.index_step == 1; }
  [[nodiscard]] AXISFOLD_DEVICE int64_t first_consecutive() const { return from.first_index + from.origin + first; }
  /// The places from element i on.
  [[nodiscard]] AXISFOLD_DEVICE places after(int i) const { return {from, first + i * stride, stride}; }
};

/// Consecutive places, at which all the operands of a load step are contiguous and aligned for the batch.
struct aligned_places : places {};

/// Splits a run of elements into a body of aligned vectors, and the loose elements at its two ends.
template <class T>
struct vector_split {
  int head;
  int vectors;
  int loose;

  AXISFOLD_DEVICE vector_split(const T* start, int count) {
    const auto to_boundary = (0 - reinterpret_cast<std::uintptr_t>(start)) % vector_bytes / sizeof(T);
    head = lesser(count, static_cast<int>(to_boundary));
    vectors = static_cast<int>(static_cast<unsigned>(count - head) / per_vector<T>);
    loose = count - vectors * per_vector<T>;
  }

  [[nodiscard]] AXISFOLD_DEVICE int loose_index(int i) const { return i < head ? i : i + vectors * per_vector<T>; }
};

/// Visits the steps first, first + stride, ... below `end`, by calling `visit(step, count)`. It takes `Size` at a time,
/// so that their reads overlap, and the rest singly. `count` is a type whose `value` says how many.
template <int Size = 4, class Visit>
AXISFOLD_DEVICE void in_batches(int first, int end, int stride, Visit visit) {
  int step = first;
  if constexpr (Size > 1) {
    AXISFOLD_NO_UNROLL
    for (; step < end - (Size - 1) * stride; step += Size * stride) visit(step, std::integral_constant<int, Size>{});
  }
  AXISFOLD_NO_UNROLL
  for (; step < end; step += stride) visit(step, std::integral_constant<int, 1>{});
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
