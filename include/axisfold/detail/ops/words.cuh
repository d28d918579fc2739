// The forms in which geometries hand elements to operators: words, and batches of words.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/element.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A register's worth of elements, each in a lane, the lowest address in the lowest bits.
template <class T>
using word_of = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
inline constexpr int lanes_per_word = int{sizeof(word_of<T>)} / int{sizeof(T)};

/// Multiplies an element's bits into every lane.
template <class T>
inline constexpr word_of<T> each_lane = ~word_of<T>{0} / static_cast<bits_of<T>>(~word_of<T>{0});

template <class T>
inline constexpr word_of<T> sign_bits = each_lane<T> << (8 * sizeof(T) - 1);

template <class T>
inline constexpr word_of<T> top_exponent = (word_of<T>{1} << exponent_bits<T>)-1;

template <class T>
inline constexpr word_of<T> minus_infinities = sign_bits<T> | (top_exponent<T> << mantissa_bits<T>)*each_lane<T>;

/// Aligned, so that it moves in as few instructions as its size allows.
template <class T, int Count>
struct alignas(lesser<std::size_t>(sizeof(T) * Count, vector_bytes)) pack {
  static constexpr int size = Count;
  T at[Count];
};

/// `Count` values of type `Unit`, side by side in words. Aligned like a pack of the power of two that divides `Count`.
template <class Unit, int Count>
struct alignas(clamp<std::size_t>(sizeof(Unit) * (Count & -Count), sizeof(word_of<Unit>), vector_bytes)) batch {
  static constexpr int size = Count;
  static constexpr int words = ceil_div(Count, lanes_per_word<Unit>);
  word_of<Unit> at[words];

  AXISFOLD_DEVICE Unit operator[](int i) const { return static_cast<Unit>(at[i / lanes_per_word<Unit>] >> shift(i)); }

  /// Of read(0), read(1) and so on.
  template <class Read>
  AXISFOLD_DEVICE static batch of(Read read) {
    batch gathered{};
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) gathered.at[i / lanes_per_word<Unit>] |= word_of<Unit>{read(i)} << shift(i);
    return gathered;
  }

 private:
  AXISFOLD_DEVICE static int shift(int i) { return i % lanes_per_word<Unit> * 8 * static_cast<int>(sizeof(Unit)); }
};

template <class T>
inline constexpr int lanes_per_vector = static_cast<int>(vector_bytes / sizeof(T));

template <class T>
using vector_of = batch<bits_of<T>, lanes_per_vector<T>>;

/// A run of elements as a body of aligned vectors, and the loose elements at its two ends.
template <class T>
struct vector_split {
  int head;
  int vectors;
  int loose;

  AXISFOLD_DEVICE vector_split(const T* start, int count) {
    const auto to_boundary = (0 - reinterpret_cast<std::uintptr_t>(start)) % vector_bytes / sizeof(T);
    head = lesser(count, static_cast<int>(to_boundary));
    vectors = static_cast<int>(static_cast<unsigned>(count - head) / lanes_per_vector<T>);
    loose = count - vectors * lanes_per_vector<T>;
  }

  [[nodiscard]] AXISFOLD_DEVICE int loose_index(int i) const {
    return i < head ? i : i + vectors * lanes_per_vector<T>;
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
