// Integer helpers for host and device code alike.
#pragma once

#include <axisfold/detail/config.hpp>
#include <cstdint>
#include <cstring>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

using std::int64_t;
using std::uint32_t;
using std::uint64_t;

inline constexpr int warp_size = 32;
inline constexpr int max_block_size = 1024;
/// The widest load of one thread.
inline constexpr int vector_bytes = 16;

template <class T>
AXISFOLD_HOST_DEVICE constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
AXISFOLD_HOST_DEVICE constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

/// Where the bounds cross, `low` wins.
template <class T>
AXISFOLD_HOST_DEVICE constexpr T clamp(T value, T low, T high) {
  return greater(low, lesser(value, high));
}

template <class T, class U>
AXISFOLD_HOST_DEVICE constexpr T ceil_div(T count, U unit) {
  return count == 0 ? 0 : static_cast<T>((count - 1) / unit + 1);
}

template <class T, class U>
AXISFOLD_HOST_DEVICE constexpr T round_up(T count, U unit) {
  return static_cast<T>(ceil_div(count, unit) * unit);
}

/// Bytes past the last vector boundary.
AXISFOLD_HOST_DEVICE int misalignment_of(const void* address) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(address) % vector_bytes);
}

/// The largest power of two up to `value`, and at least 1.
constexpr int64_t floor_power_of_two(int64_t value) {
  value = greater<int64_t>(value, 1);
  for (int shift = 1; shift < 64; shift *= 2) value |= value >> shift;
  return value - value / 2;
}

/// The least power of two from `value` on, and at most 2^62.
constexpr int64_t ceil_power_of_two(int64_t value) {
  return floor_power_of_two(lesser(value, int64_t{1} << 62) - 1) * (value > 1 ? 2 : 1);
}

/// The exponent of floor_power_of_two().
constexpr int floor_log2(int64_t value) {
  int exponent = 0;
  while (value >> (exponent + 1) > 0) ++exponent;
  return exponent;
}

template <class To, class From>
AXISFOLD_HOST_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  union storage {  // To need not have a default constructor.
    AXISFOLD_HOST_DEVICE storage() : none() {}
    char none;
    To value;
  } to;
  memcpy(static_cast<void*>(&to.value), static_cast<const void*>(&from), sizeof(To));
  return to.value;
}

/// The upper half of a product.
AXISFOLD_HOST_DEVICE uint64_t high_product(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  return __umul64hi(a, b);
#else
  const uint64_t middle = (a >> 32) * (b & UINT32_MAX) + ((a & UINT32_MAX) * (b & UINT32_MAX) >> 32);
  return (a >> 32) * (b >> 32) + (middle >> 32) + (((a & UINT32_MAX) * (b >> 32) + (middle & UINT32_MAX)) >> 32);
#endif
}

struct division {
  int quotient;
  int remainder;
};

/// A positive int, prepared on the host so that a kernel divides by it with one multiplication.
class divisor {
 public:
  divisor() = default;

  explicit divisor(int64_t value) : value_(static_cast<int>(value)) {
    while ((int64_t{1} << shift_) < value) ++shift_;
    const bool is_power_of_two = int64_t{1} << shift_ == value;  // It needs no division, which is slow on a host too.
    if (!is_power_of_two) multiplier_ = static_cast<uint32_t>((((int64_t{1} << shift_) - value) << 32) / value + 1);
  }

  AXISFOLD_HOST_DEVICE operator int() const { return value_; }

  /// `dividend` is below 2^31.
  [[nodiscard]] AXISFOLD_HOST_DEVICE division divide(uint32_t dividend) const {
    const auto high = static_cast<uint32_t>((uint64_t{dividend} * multiplier_) >> 32);
    const auto quotient = static_cast<int>((high + dividend) >> shift_);
    return {quotient, static_cast<int>(dividend) - quotient * value_};
  }

 private:
  int value_ = 1;
  uint32_t multiplier_ = 1;
  int shift_ = 0;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
