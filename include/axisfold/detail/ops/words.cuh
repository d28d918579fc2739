// The forms in which geometries hand elements to operators: words, and vectors of words.
#pragma once

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/element.hpp>

namespace axisfold::detail {

/// A register's worth of elements, each in a lane, the lowest address in the lowest bits.
template <class T>
using word_of = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <class T>
inline constexpr int lanes_per_word = static_cast<int>(sizeof(word_of<T>) / sizeof(T));

/// Aligned, so that it moves in as few instructions as its size allows.
template <class T, int Count>
struct alignas(lesser<std::size_t>(sizeof(T) * Count, vector_bytes)) pack {
  static constexpr int size = Count;
  T at[Count];
};

template <class T>
using vector_of = pack<word_of<T>, static_cast<int>(vector_bytes / sizeof(word_of<T>))>;

template <class T>
inline constexpr int lanes_per_vector = static_cast<int>(vector_bytes / sizeof(T));

template <class T, class Words>
AXISFOLD_DEVICE bits_of<T> element_of(const Words& words, int position) {
  return static_cast<bits_of<T>>(words.at[position / lanes_per_word<T>] >>
                                 (position % lanes_per_word<T> * 8 * sizeof(T)));
}

}  // namespace axisfold::detail
