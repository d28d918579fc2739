// The reference's own conversions for the small floating-point types, so that it needs no CUDA header.
#pragma once

#include <algorithm>
#include <axisfold/detail/element.hpp>
#include <cmath>
#include <cstring>
#include <limits>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {
namespace loops {

template <class T>
inline constexpr bool is_number = std::is_arithmetic_v<T> || is_floating<T>;

template <class T>
struct small_float {
  static constexpr int mantissa = mantissa_bits<T>;
  static constexpr int bias = (1 << (exponent_bits<T> - 1)) - 1;
  static constexpr int sign = 1 << (exponent_bits<T> + mantissa);
  static constexpr int nan = sign - 1;
  static constexpr int infinity = has_infinity<T> ? sign - (1 << mantissa) : nan;

  static double decode(int bits) {
    const int magnitude = bits & ~sign;
    const int exponent = magnitude >> mantissa;
    const int significand = (magnitude & ((1 << mantissa) - 1)) + (exponent == 0 ? 0 : 1 << mantissa);
    double number = std::ldexp(significand, std::max(exponent, 1) - bias - mantissa);
    if (magnitude == infinity) number = std::numeric_limits<double>::infinity();
    // NOLINTNEXTLINE(misc-redundant-expression): for e4m3 it is not.
    if (magnitude > infinity || magnitude == nan) number = std::numeric_limits<double>::quiet_NaN();
    return (bits & sign) != 0 ? -number : number;
  }

  /// Rounds to the nearest, and to even among two.
  static int encode(double number) {
    if (std::isnan(number)) return nan;
    const double size = std::min(std::fabs(number), std::ldexp(1.0, bias + 2));
    const int exponent = size == 0 ? 1 - bias : std::max(std::ilogb(size), 1 - bias);
    const auto significand = static_cast<int>(std::nearbyint(std::ldexp(size, mantissa - exponent)));
    const int magnitude = std::min(((exponent + bias - 1) << mantissa) + significand, infinity);
    return std::signbit(number) ? magnitude | sign : magnitude;
  }
};

/// An element's exact value, in a type that has comparisons.
template <class T>
auto number_of(const T& element) {
  if constexpr (std::is_arithmetic_v<T>) {
    return element;
  } else {
    bits_of<T> bits = 0;
    std::memcpy(&bits, &element, sizeof bits);
    return small_float<T>::decode(bits);
  }
}

template <class T>
void store_number(T& element, double number) {
  if constexpr (std::is_arithmetic_v<T>) {
    element = static_cast<T>(number);
  } else {
    const auto bits = static_cast<bits_of<T>>(small_float<T>::encode(number));
    std::memcpy(static_cast<void*>(&element), &bits, sizeof bits);
  }
}

/// Integers and 8-bit floats saturate.
template <class Out, class Result>
void store_result(Out& output, const Result& result) {
  constexpr bool converts_itself =
      std::is_same_v<Out, Result> || (std::is_integral_v<Result> && std::is_arithmetic_v<Out>);
  if constexpr (!is_number<Result> || !is_number<Out> || converts_itself) {
    output = static_cast<Out>(result);
  } else if constexpr (is_integer<Out>) {
    using limits = std::numeric_limits<Out>;
    const double number = std::isnan(number_of(result)) ? 0 : number_of(result);
    output = number >= static_cast<double>(limits::max())      ? limits::max()
             : number <= static_cast<double>(limits::lowest()) ? limits::lowest()
                                                               : static_cast<Out>(number);
  } else if constexpr (is_fp8<Out>) {
    const double largest = small_float<Out>::decode(small_float<Out>::infinity - 1);
    store_number(output, std::clamp(static_cast<double>(number_of(result)), -largest, largest));
  } else {
    store_number(output, static_cast<double>(number_of(result)));
  }
}

}  // namespace loops
}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
