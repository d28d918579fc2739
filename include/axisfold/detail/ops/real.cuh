// The type that the softmax family computes in, and its conversions to and from stored bits.
// Those use named intrinsics alone, since PyTorch extensions switch the half types' operators off.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <axisfold/detail/ops/words.cuh>
#include <axisfold/detail/platform/intrinsics.cuh>
#include <cmath>
#include <limits>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T>
using real_of = std::conditional_t<std::is_same_v<T, double>, double, float>;

template <class Real>
inline constexpr Real largest_real = std::numeric_limits<Real>::max();
template <class Real>
inline constexpr Real least_normal = std::numeric_limits<Real>::min();
template <class Real>
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
template <class Real>
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

AXISFOLD_DEVICE double reciprocal_of(double number) { return 1 / number; }

/// The terms of the Taylor series of 2^x from x^Power on, over x^Power.
template <int Power>
AXISFOLD_DEVICE double series_from(double x, double coefficient) {
  if constexpr (Power == 11) {
    return coefficient;
  } else {
    return std::fma(series_from<Power + 1>(x, coefficient * 0.6931471805599453 / (Power + 1)), x, coefficient);
  }
}

/// Within 1e-14, for exponents up to 1000, +inf and NaN. CUDA's exp2 branches, which makes the kernels spill registers.
AXISFOLD_DEVICE double power_of_two(double exponent) {
  const double whole = std::rint(exponent);
  const uint64_t whole_in_low_bits = bit_cast<uint64_t>(whole + 0x1.8p52);
  const uint64_t power = bit_cast<uint64_t>(series_from<0>(exponent - whole, 1)) + (whole_in_low_bits << 52);
  return std::fabs(exponent) <= 1000 ? bit_cast<double>(power) : exponent < 0 ? 0 : exponent;
}

template <class T>
AXISFOLD_DEVICE real_of<T> to_real(bits_of<T> element) {
  if constexpr (std::is_same_v<T, __half>) {
    return __half2float(bit_cast<__half>(element));
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return bit_cast<float>(uint32_t{element} << 16);
  } else {
    return bit_cast<T>(element);
  }
}

/// Rounds a word's worth of numbers to T. Two 16-bit ones take one instruction.
template <class T>
AXISFOLD_DEVICE word_of<T> to_word(const real_of<T>* numbers) {
  if constexpr (std::is_same_v<T, __half>) {
    return bit_cast<uint32_t>(__floats2half2_rn(numbers[0], numbers[1]));
  } else if constexpr (std::is_same_v<T, __nv_bfloat16>) {
    return bit_cast<uint32_t>(__floats2bfloat162_rn(numbers[0], numbers[1]));
  } else {
    return bit_cast<word_of<T>>(numbers[0]);
  }
}

template <class T>
AXISFOLD_DEVICE bits_of<T> to_bits(real_of<T> number) {
  const real_of<T> padded[2] = {number, 0};
  return static_cast<bits_of<T>>(to_word<T>(padded));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
