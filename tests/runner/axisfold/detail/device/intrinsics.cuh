// The CPU runner's version of the library's header.
#pragma once

#include <cuda_fp16.h>
#include <vector_types.h>

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/element.hpp>
#include <cmath>

#include "runner.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's own names.
#undef __launch_bounds__
#undef __grid_constant__
#define __launch_bounds__(...)
#define __grid_constant__
inline const runner::coordinate& threadIdx = runner::thread_index;
inline const runner::coordinate& blockIdx = runner::block_index;
inline const runner::coordinate& blockDim = runner::block_size;
inline const runner::coordinate& gridDim = runner::grid_size;
inline void __syncthreads() { runner::sync_block(); }
inline void __syncwarp() { runner::sync_warp(); }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

using runner::await_bytes;
using runner::await_copies;
using runner::cluster_arrive;
using runner::cluster_wait;
using runner::expect_bytes;
using runner::init_mbarrier;
using runner::send_word;

inline unsigned char* shared_memory() { return runner::shared_memory; }
inline void atomic_raise(uint64_t* word, uint64_t value) { *word = greater(*word, value); }
inline uint32_t atomic_add(uint32_t* word, uint32_t amount) { return (*word += amount) - amount; }

inline uint32_t reversed_bits(uint32_t word) {
  uint32_t reversed = 0;
  for (int i = 0; i < 32; ++i) reversed |= (word >> i & 1) << (31 - i);
  return reversed;
}

inline int count_ones(uint32_t word) { return __builtin_popcount(word); }
inline int highest_one(uint32_t word) { return 31 - __builtin_clz(word); }

inline uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  const uint64_t both = uint64_t{high} << 32 | low;
  uint32_t picked = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const auto byte = static_cast<uint32_t>(both >> 8 * (selector & 7) & 0xFF);
    picked |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * i;
  }
  return picked;
}

inline std::uint8_t byte_of(uint32_t word, int slot) { return static_cast<std::uint8_t>(word >> 8 * slot); }

inline uint32_t funnel_shift(uint32_t low, uint32_t high, uint32_t bits) {
  return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> bits % 32);
}

/// bfloat16 takes the integer path here, as it does before sm_80.
template <class T>
inline constexpr bool has_packed_maximum = is_one_of<T, float, __half>;
template <class T>
inline constexpr bool has_packed_fma = has_packed_maximum<T>;

/// Applies `combine` to each pair of slots, and makes every NaN the canonical one.
template <class T, class Combine>
uint32_t for_each_slot(uint32_t slots, uint32_t others, Combine combine) {
  constexpr int slot_bits = 8 * sizeof(T);
  uint32_t combined = 0;
  for (int shift = 0; shift < 32; shift += slot_bits) {
    const auto number_in = [&](uint32_t word) -> float { return bit_cast<T>(static_cast<bits_of<T>>(word >> shift)); };
    const float number = combine(number_in(slots), number_in(others));
    combined |= (std::isnan(number) ? ~0U >> (33 - slot_bits) : bit_cast<bits_of<T>>(static_cast<T>(number))) << shift;
  }
  return combined;
}

template <class T>
uint32_t packed_product(uint32_t slots, uint32_t factors) {
  return for_each_slot<T>(slots, factors, [](float a, float b) { return a * b + 0.0F; });
}

template <class T>
uint32_t packed_less(uint32_t slots, uint32_t others) {
  const uint32_t signs = for_each_slot<T>(slots, others, [](float a, float b) { return a < b ? -0.0F : 0.0F; });
  return (signs >> (8 * sizeof(T) - 1)) * static_cast<bits_of<T>>(~0U);
}

inline int truncated(float number) {
  return std::isnan(number) ? 0 : static_cast<int>(clamp<double>(number, INT32_MIN, INT32_MAX));
}

template <class T>
uint32_t canonical_product(uint32_t slots, uint32_t factors) {
  return packed_product<T>(slots, factors);
}

template <class T, bool KeepsNan = true>
uint32_t packed_maximum(uint32_t slots, uint32_t others) {
  return for_each_slot<T>(slots, others, [](float a, float b) {
    if (std::isunordered(a, b)) return KeepsNan ? NAN : std::isnan(a) ? b : a;
    return a == b && std::signbit(a) ? b : std::fmax(a, b);  // A GPU takes +0 to be above -0.
  });
}

inline constexpr bool has_paired_maximum = true;

inline uint32_t greater_halves(uint32_t slots, uint32_t others) {
  return greater(slots & 0xFFFF0000U, others & 0xFFFF0000U) | greater(slots & 0xFFFFU, others & 0xFFFFU);
}

inline uint32_t lesser_halves(uint32_t slots, uint32_t others) { return ~greater_halves(~slots, ~others); }

inline uint32_t atomic_increment(uint32_t* word) { return atomic_add(word, 1); }

inline float reciprocal_of(float number) { return 1 / number; }

inline float reciprocal_root(float number) { return 1 / std::sqrt(number); }

inline float power_of_two(float exponent) { return std::exp2(exponent); }

/// These read, so that the sanitizers see a stray one.
inline void prefetch(const void* element) {
  [[maybe_unused]] const char byte = *static_cast<const volatile char*>(element);
}

inline void prefetch(const void* first, uint32_t bytes) {
  prefetch(first);
  prefetch(static_cast<const char*>(first) + bytes - 1);
}

template <class Words>
Words load_now(const Words* from) {
  return *from;
}

template <class Integer>
Integer opaque(Integer number) {
  return number;
}

inline void admit_next_kernel() {}
inline void await_earlier_kernels() {}

template <int Bytes = vector_bytes>
void copy_async(void* to, const void* from) {
  runner::copy_async(to, from, Bytes);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
