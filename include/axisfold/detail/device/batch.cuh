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
  using element = T;
  static constexpr int size = Count;
  T at[Count];

  AXISFOLD_DEVICE const T& operator[](int i) const { return at[i]; }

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
  using element = T;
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

/// Drops the first value, moves the others up, and puts `last` at the end. A loop that is not unrolled can so go
/// through registers, which cannot be indexed.
template <class Batch>
AXISFOLD_DEVICE void shift_in(Batch& values, const typename Batch::element& last) {
  values = Batch::of([&](int i) { return i + 1 < Batch::size ? values[lesser(i + 1, Batch::size - 1)] : last; });
}

/// The value at a place that is known only at run time. An index would put the values in memory.
template <int Count, int First = 0, class ValueAt>
AXISFOLD_DEVICE auto pick(uint32_t place, ValueAt value_at) {
  if constexpr (Count == 1) {
    return value_at(First);
  } else {
    const auto low = pick<Count / 2, First>(place, value_at);
    const auto high = pick<Count / 2, First + Count / 2>(place, value_at);
    return (place & Count / 2) != 0 ? high : low;
  }
}

/// Replaces each 32 bits of a value with `map` of them.
template <class T, class Map>
AXISFOLD_DEVICE T map_words(T value, Map map) {
  uint32_t words[ceil_div(sizeof(T), 4)] = {};
  memcpy(words, static_cast<const void*>(&value), sizeof(T));
  AXISFOLD_UNROLL
  for (uint32_t& word : words) word = map(word);
  memcpy(static_cast<void*>(&value), words, sizeof(T));
  return value;
}

/// A vector is the widest load of one thread.
template <class T>
using vector_of = word_batch<T, per_vector<T>>;

/// Whether a batch has the bytes of an array of its elements, and no more.
template <class T, int Count>
inline constexpr bool is_whole_words = fits_words<T> && Count * sizeof(T) % sizeof(word_of<T>) == 0;

/// Whether a batch of consecutive elements can be moved at once from that address on.
template <int Count, class T>
AXISFOLD_DEVICE bool is_aligned(const T* first) {
  return !is_whole_words<T, Count> || reinterpret_cast<std::uintptr_t>(first) % alignof(batch<T, Count>) == 0;
}

/// `first` is aligned for the batch, here and below.
template <int Count, class T>
AXISFOLD_DEVICE batch<T, Count> load_batch(const T* first) {
  if constexpr (is_whole_words<T, Count>) {
    return *reinterpret_cast<const batch<T, Count>*>(first);
  } else {
    return batch<T, Count>::of([&](int i) { return first[i]; });
  }
}

template <class T, class Batch>
AXISFOLD_DEVICE void store_batch(T* first, const Batch& elements) {
  if constexpr (is_whole_words<T, Batch::size>) {
    *reinterpret_cast<Batch*>(first) = elements;
  } else {
    AXISFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) first[i] = elements[i];
  }
}

/// Splits a run of elements into a body of aligned batches, and the loose elements at its two ends.
template <class T, int Count = per_vector<T>>
struct aligned_split {
  int head;
  int batches;
  int loose;

  AXISFOLD_DEVICE aligned_split(const T* start, int count) {
    const auto to_boundary = (0 - reinterpret_cast<std::uintptr_t>(start)) % (Count * sizeof(T)) / sizeof(T);
    head = lesser(count, static_cast<int>(to_boundary));
    batches = static_cast<int>(static_cast<unsigned>(count - head) / Count);
    loose = count - batches * Count;
  }

  [[nodiscard]] AXISFOLD_DEVICE int loose_index(int i) const { return i < head ? i : i + batches * Count; }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
