// The limits of floating-point types, and the conversions between element types.
// Those use named intrinsics alone, since PyTorch extensions switch the half types' operators off.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <axisfold/detail/device/batch.cuh>
#include <axisfold/detail/device/intrinsics.cuh>
#include <axisfold/outputs.hpp>
#include <cmath>
#include <limits>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Number>
inline constexpr Number largest_of = std::numeric_limits<Number>::max();
template <class Integer>
inline constexpr Integer lowest_of = std::numeric_limits<Integer>::lowest();
template <class Real>
inline constexpr Real least_normal = std::numeric_limits<Real>::min();
template <class Real>
inline constexpr Real infinity = std::numeric_limits<Real>::infinity();
template <class Real>
inline constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

template <class Real>
AXISFOLD_DEVICE bool is_finite(Real number) {
  return std::fabs(number) < infinity<Real>;
}

/// Whether it is finite and positive. The test is on the bits, since fast math takes a subnormal for 0.
AXISFOLD_DEVICE bool is_valid_scale(float scale) { return bit_cast<uint32_t>(scale) - 1 < 0x7F7FFFFFU; }

AXISFOLD_DEVICE double reciprocal_of(double number) { return 1 / number; }
AXISFOLD_DEVICE double reciprocal_root(double number) { return 1 / std::sqrt(number); }

template <class T>
inline constexpr bool is_half = is_one_of<T, __half, __nv_bfloat16>;

/// NaN gives 0.
template <class Integer, class Real>
AXISFOLD_DEVICE Integer saturated(Real number) {
  if constexpr (std::is_same_v<Real, float> && sizeof(Integer) < sizeof(int)) {
    return static_cast<Integer>(clamp<int>(truncated(number), lowest_of<Integer>, largest_of<Integer>));
  } else {
    if (number >= static_cast<Real>(largest_of<Integer>)) return largest_of<Integer>;
    if (number <= static_cast<Real>(lowest_of<Integer>)) return lowest_of<Integer>;
    return std::isnan(number) ? 0 : static_cast<Integer>(number);
  }
}

template <class Fp8>
inline constexpr __nv_fp8_interpretation_t fp8_kind = std::is_same_v<Fp8, __nv_fp8_e4m3> ? __NV_E4M3 : __NV_E5M2;

/// To a floating-point type, this rounds to the nearest, once. An 8-bit float saturates, but keeps NaN. To an integer,
/// it truncates as C++ does, and saturates.
template <class To, class From>
AXISFOLD_DEVICE To convert(const From& value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<To, skipped>) {
    return {};
  } else if constexpr (is_fp8<From> && is_ordered<To>) {
    return convert<To>(__half(__nv_cvt_fp8_to_halfraw(bit_cast<std::uint8_t>(value), fp8_kind<From>)));
  } else if constexpr (std::is_same_v<From, __half>) {
    return convert<To>(__half2float(value));
  } else if constexpr (std::is_same_v<From, __nv_bfloat16>) {
    return convert<To>(bit_cast<float>(uint32_t{bit_cast<std::uint16_t>(value)} << 16));
  } else if constexpr (is_fp8<To> && std::is_arithmetic_v<From>) {
    return bit_cast<To>(std::is_same_v<From, double>
                            ? __nv_cvt_double_to_fp8(static_cast<double>(value), __NV_SATFINITE, fp8_kind<To>)
                            : __nv_cvt_float_to_fp8(static_cast<float>(value), __NV_SATFINITE, fp8_kind<To>));
  } else if constexpr (is_integer<To> && std::is_floating_point_v<From>) {
    return saturated<To>(value);
  } else if constexpr (!is_half<To> || !std::is_arithmetic_v<From>) {
    return static_cast<To>(value);
  } else if constexpr (std::is_same_v<To, __half>) {
    return std::is_same_v<From, float> ? __float2half_rn(static_cast<float>(value))
                                       : __double2half(static_cast<double>(value));
  } else {
    return std::is_same_v<From, float> ? __float2bfloat16_rn(static_cast<float>(value))
                                       : __double2bfloat16(static_cast<double>(value));
  }
}

template <class T>
AXISFOLD_DEVICE real_of<T> to_real(const T& element) {
  return convert<real_of<T>>(element);
}

/// A batch of value(0), value(1) and so on, converted. Two floats round to 16 bits, or to 8, in one instruction.
template <class To, int Count, class Value>
AXISFOLD_DEVICE batch<To, Count> convert_batch(Value value) {
  if constexpr (is_half<To> && std::is_same_v<decltype(value(0)), float>) {
    batch<To, Count> rounded;
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; i += 2) {
      const float low = value(i);
      const float high = i + 1 < Count ? value(i + 1) : 0;
      rounded.words[i / 2] = std::is_same_v<To, __half> ? bit_cast<uint32_t>(__floats2half2_rn(low, high))
                                                        : bit_cast<uint32_t>(__floats2bfloat162_rn(low, high));
    }
    return rounded;
  } else if constexpr (is_fp8<To> && std::is_same_v<decltype(value(0)), float> && Count % 2 == 0) {
    return bit_cast<batch<To, Count>>(batch<std::uint16_t, Count / 2>::of([&](int i) {
      return __nv_cvt_float2_to_fp8x2({value(2 * i), value(2 * i + 1)}, __NV_SATFINITE, fp8_kind<To>);
    }));
  } else {
    return batch<To, Count>::of([&](int i) { return convert<To>(value(i)); });
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
