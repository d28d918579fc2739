// Which element types the calls take, and how their bits are laid out. Needs no CUDA header.
#pragma once

#include <axisfold/detail/config.hpp>
#include <cstdint>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier): CUDA's own names.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
// NOLINTEND(bugprone-reserved-identifier)

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

template <class T, class... Candidates>
inline constexpr bool is_one_of = (std::is_same_v<T, Candidates> || ...);

/// The widths of a floating-point type's fields; 0 for any other type.
template <class T>
inline constexpr int exponent_bits = std::is_same_v<T, double>             ? 11
                                     : is_one_of<T, float, __nv_bfloat16>  ? 8
                                     : is_one_of<T, __half, __nv_fp8_e5m2> ? 5
                                     : std::is_same_v<T, __nv_fp8_e4m3>    ? 4
                                                                           : 0;
template <class T>
inline constexpr int mantissa_bits = exponent_bits<T> == 0 ? 0 : 8 * static_cast<int>(sizeof(T)) - 1 - exponent_bits<T>;

template <class T>
inline constexpr bool is_floating = exponent_bits<T> != 0;

template <class T>
inline constexpr bool is_fp8 = is_one_of<T, __nv_fp8_e4m3, __nv_fp8_e5m2>;

/// e4m3 spends its top exponent on numbers, all but one NaN.
template <class T>
inline constexpr bool has_infinity = is_floating<T> && !std::is_same_v<T, __nv_fp8_e4m3>;

template <class T>
inline constexpr bool is_ordered = is_floating<T> || (std::is_integral_v<T> && sizeof(T) <= 8);

template <class T>
inline constexpr bool is_index =
    std::is_integral_v<T> && std::is_signed_v<T> && !std::is_const_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <class T>
inline constexpr bool is_integer = std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= 8;

/// The type that floating-point calls compute in.
template <class T>
using real_of = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class In, class Out>
inline constexpr bool is_real_pair = (is_one_of<In, float, double> && std::is_same_v<In, Out>) ||
                                     (is_one_of<In, __half, __nv_bfloat16> && is_one_of<Out, In, float>);

/// The unsigned integer of T's size.
template <class T>
using bits_of =
    std::conditional_t<sizeof(T) == 1, std::uint8_t,
                       std::conditional_t<sizeof(T) == 2, std::uint16_t,
                                          std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>>;

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
