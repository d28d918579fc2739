// What may stand in the place of a call's pointers, and the options that read a tensor. Plain C++.
//
// These types only carry pointers and numbers. The call that receives them checks them.
#pragma once

#include <axisfold/options.hpp>
#include <utility>

namespace axisfold {

/// A device pointer with a layout of its own: braces, a range of extents, a shape or a strided view.
///
/// As an input, it broadcasts to the call's shape by NumPy's rules. As an output, it has the result's shape, in which
/// the reduced axes are left out or have extent 1. Its elements must not overlap, and its gaps are never written.
template <class T>
struct tensor {
  tensor(T* data, const detail::view& layout) : data(data), layout(layout) {}

  T* data;
  detail::view layout;
};

/// An operand of a map: the element's position on that axis, as an int64_t. Negative axes count from the end.
struct coordinate : detail::integer {
  constexpr explicit coordinate(integer axis) : integer(axis) {}
};

namespace detail {

template <std::size_t Place, class T>
struct member {
  T value;
};

/// A tuple that device code can read without a compiler flag.
template <class Places, class... Types>
struct members;
template <std::size_t... Places, class... Types>
// NOLINTNEXTLINE(misc-multiple-inheritance): each base is one member.
struct members<std::index_sequence<Places...>, Types...> : member<Places, Types>... {};

template <class... Types>
using pack = members<std::index_sequence_for<Types...>, Types...>;

}  // namespace detail

/// An input whose elements are `function(operands...)`, and are never stored.
///
/// An operand is a pointer, which is laid out as the call's shape says, a tensor, or a coordinate. Up to 8 read memory.
/// The function is pure. It is given only elements that count, some perhaps twice.
template <class Function, class... Operands>
struct map {
  explicit map(Function function, Operands... operands) : function(std::move(function)), operands{{operands}...} {}

  Function function;
  detail::pack<Operands...> operands;
};

/// Each element of a floating-point input becomes `scale * x + bias`, computed in float, or in double for double.
/// It broadcasts as a tensor does, and has the input's type or float. For any call but the fused ones.
template <class T>
struct bias : detail::option {
  bias(const T* data, const detail::view& layout) : data(data), layout(layout) {}

  const T* data;
  detail::view layout;
};

/// Removes the elements where it holds 0, as `lengths` removes a line's end. It broadcasts as a tensor does, and is
/// bool or uint8_t. For any call but the fused ones.
struct mask : detail::option {
  template <class T>
  mask(const T* data, const detail::view& layout) : data(data), layout(layout) {
    static_assert(detail::is_one_of<T, bool, std::uint8_t>, "axisfold: a mask is bool or uint8_t");
  }

  const void* data;
  detail::view layout;
};

/// A mask for one reduced axis, in which element i of a line is bit i % 32 of its 32-bit word i / 32. Lines are in the
/// order of `lengths`, and `pitch` words apart, or by default as close as they can be.
struct bit_mask : detail::option {
  template <class Word>
  explicit bit_mask(const Word* words) : words(words) {
    static_assert(std::is_integral_v<Word> && sizeof(Word) == 4, "axisfold: a bit mask is made of 32-bit integers");
  }
  template <class Word>
  bit_mask(const Word* words, detail::integer pitch) : bit_mask(words) {
    this->pitch = pitch.value;
    has_pitch = true;
  }

  const void* words;
  std::int64_t pitch = 0;
  bool has_pitch = false;
};

}  // namespace axisfold
