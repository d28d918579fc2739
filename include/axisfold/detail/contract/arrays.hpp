// Pointers, tensors and packs of them, as the calls' templates see them.
#pragma once

#include <axisfold/outputs.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

inline constexpr int max_map_operands = 8;  ///< That read memory.
inline constexpr int max_group_size = 4;    ///< Of outputs, of line_outputs, and of the operands of with that do.

template <std::size_t Place, class T>
AXISFOLD_HOST_DEVICE const T& member_at(const member<Place, T>& found) {
  return found.value;
}

template <std::size_t Place, class T>
AXISFOLD_HOST_DEVICE T& member_at(member<Place, T>& found) {
  return found.value;
}

template <class... Types>
AXISFOLD_HOST_DEVICE pack<Types...> member_pack(const Types&... values) {
  return {{values}...};
}

/// The element type of a pointer, a tensor or a coordinate, with its const.
template <class Operand>
struct operand_type {
  static_assert(is_one_of<Operand, coordinate, skipped>,
                "axisfold: an operand is a raw pointer, a tensor or a coordinate, and an output one of the first two");
  using type = std::conditional_t<std::is_same_v<Operand, skipped>, skipped, std::int64_t>;
};
template <class T>
struct operand_type<T*> {
  using type = T;
};
template <class T>
struct operand_type<tensor<T>> {
  using type = T;
};

template <class Operand>
using element_in = typename operand_type<Operand>::type;
template <class Operand>
using value_in = std::remove_const_t<element_in<Operand>>;

template <class T>
inline constexpr bool is_tensor = false;
template <class T>
inline constexpr bool is_tensor<tensor<T>> = true;

template <class T>
inline constexpr bool is_map = false;
template <class Function, class... Operands>
inline constexpr bool is_map<map<Function, Operands...>> = true;

template <class T>
inline constexpr bool is_array = std::is_pointer_v<T> || is_tensor<T>;

/// Enables the form of a call that takes a shape, beside its overloads for other libraries' tensors.
template <class Input, class... Arrays>
using if_operands = std::enable_if_t<(is_array<Input> || is_map<Input>) && (is_array<Arrays> && ...), int>;

template <class T>
inline constexpr bool is_outputs = false;
template <class... Arrays>
inline constexpr bool is_outputs<outputs<Arrays...>> = true;

/// The same for a call whose output may be a group.
template <class Input, class Output>
using if_operands_or_group = if_operands<Input, std::conditional_t<is_outputs<Output>, void*, Output>>;

template <class T>
T* pointer_of(T* pointer) {
  return pointer;
}
template <class T>
T* pointer_of(const tensor<T>& array) {
  return array.data;
}

/// Null for a pointer.
template <class Array>
const view* layout_of([[maybe_unused]] const Array& array) {
  if constexpr (is_tensor<Array>) {
    return &array.layout;
  } else {
    return nullptr;
  }
}

/// A pointer becomes a tensor with that layout.
template <class Operand>
auto laid_out(const Operand& operand, [[maybe_unused]] const view& layout) {
  if constexpr (std::is_pointer_v<Operand>) {
    return tensor(operand, layout);
  } else {
    return operand;
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
