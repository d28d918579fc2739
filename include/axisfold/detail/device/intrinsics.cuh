// One-line device primitives. Those of newer GPUs fall back here, or are left unused by the planner.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/element.hpp>

#ifdef __CUDA_ARCH__
#define AXISFOLD_ARCH __CUDA_ARCH__
#else
#define AXISFOLD_ARCH 0
#endif

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

AXISFOLD_DEVICE unsigned char* shared_memory() {
  extern __shared__ __align__(128) unsigned char axisfold_shared_memory[];
  return axisfold_shared_memory;
}

AXISFOLD_DEVICE uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

AXISFOLD_DEVICE void atomic_raise(uint64_t* word, uint64_t value) {
  atomicMax(reinterpret_cast<unsigned long long*>(word), static_cast<unsigned long long>(value));
}

/// Adds to a word of shared memory, and returns what it held.
AXISFOLD_DEVICE uint32_t atomic_add(uint32_t* word, uint32_t amount) { return atomicAdd(word, amount); }

/// The same for 1. The compiler would gather a warp's additions, which costs more than it saves where few lanes add.
AXISFOLD_DEVICE uint32_t atomic_increment(uint32_t* word) { return atomicInc(word, INT32_MAX); }

/// Each hexadecimal digit of `selector` picks a byte of the result: 0 to 3 from `low`, 4 to 7 from `high`. With 8
/// added, it gives copies of that byte's top bit.
AXISFOLD_DEVICE uint32_t pick_bytes(uint32_t low, uint32_t high, uint32_t selector) {
  asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selector));
  return low;
}

/// One instruction, where a shift and a mask would be two.
AXISFOLD_DEVICE std::uint8_t byte_of(uint32_t word, int slot) {
  const uint32_t byte = __byte_perm(word, 0, 0x4440U + static_cast<uint32_t>(slot));
  __builtin_assume(byte <= UINT8_MAX);
  return static_cast<std::uint8_t>(byte);
}

/// The word that starts `bits` modulo 32 into `low` and goes on in `high`.
AXISFOLD_DEVICE uint32_t funnel_shift(uint32_t low, uint32_t high, uint32_t bits) {
  return __funnelshift_r(low, high, bits);
}

AXISFOLD_DEVICE uint32_t reversed_bits(uint32_t word) { return __brev(word); }

AXISFOLD_DEVICE int count_ones(uint32_t word) { return __popc(word); }

/// `word` is not 0.
AXISFOLD_DEVICE int highest_one(uint32_t word) { return 31 - __clz(static_cast<int>(word)); }

/// Whether greater_halves is one instruction.
inline constexpr bool has_paired_maximum = AXISFOLD_ARCH >= 900;

/// The greater of each pair of unsigned 16-bit slots.
AXISFOLD_DEVICE uint32_t greater_halves(uint32_t slots, uint32_t others) { return __vmaxu2(slots, others); }
AXISFOLD_DEVICE uint32_t lesser_halves(uint32_t slots, uint32_t others) { return __vminu2(slots, others); }

template <class T>
inline constexpr bool has_packed_maximum = is_one_of<T, float, __half, __nv_bfloat16> && AXISFOLD_ARCH >= 800;

/// The greater of each pair of T in two words. Where either is NaN, PTX promises the canonical NaN, which has every bit
/// set but the sign. Without `KeepsNan`, it gives the other one.
template <class T, bool KeepsNan = true>
AXISFOLD_DEVICE uint32_t packed_maximum(uint32_t slots, uint32_t others) {
#define AXISFOLD_MAXIMUM(type)                                                             \
  if constexpr (KeepsNan) asm("max.NaN." type " %0, %0, %1;" : "+r"(slots) : "r"(others)); \
  if constexpr (!KeepsNan) asm("max." type " %0, %0, %1;" : "+r"(slots) : "r"(others))
  if constexpr (std::is_same_v<T, float>) {
    AXISFOLD_MAXIMUM("f32");
  } else if constexpr (std::is_same_v<T, __half>) {
    AXISFOLD_MAXIMUM("f16x2");
  } else {
    AXISFOLD_MAXIMUM("bf16x2");
  }
#undef AXISFOLD_MAXIMUM
  return slots;
}

/// Sets every bit of each slot where the first T is less than the second.
template <class T>
AXISFOLD_DEVICE uint32_t packed_less(uint32_t slots, uint32_t others) {
  if constexpr (std::is_same_v<T, float>) {
    asm("set.lt.u32.f32 %0, %0, %1;" : "+r"(slots) : "r"(others));
    return slots;
  } else {
    using pair = std::conditional_t<std::is_same_v<T, __half>, __half2, __nv_bfloat162>;
    return __hlt2_mask(bit_cast<pair>(slots), bit_cast<pair>(others));
  }
}

/// Most GPUs multiply doubles too slowly for canonical_product to pay.
template <class T>
inline constexpr bool has_packed_fma = has_packed_maximum<T> || (std::is_same_v<T, double> && AXISFOLD_ARCH == 900);

/// `slots * factors + 0` on each T of a word. Adding 0 makes every zero +0. Written as PTX, this keeps subnormals
/// under --use_fast_math.
template <class T>
AXISFOLD_DEVICE uint32_t packed_product(uint32_t slots, uint32_t factors) {
  if constexpr (std::is_same_v<T, float>) {
    asm("fma.rn.f32 %0, %0, %1, %2;" : "+r"(slots) : "r"(factors), "r"(0));
  } else if constexpr (std::is_same_v<T, __half>) {
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(slots) : "r"(factors), "r"(0));
  } else {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(slots) : "r"(factors), "r"(0));
  }
  return slots;
}

/// The same, and every NaN becomes the canonical one. PTX leaves the bits of a NaN from fma open.
template <class T, class Word>
AXISFOLD_DEVICE Word canonical_product(Word slots, Word factors) {
  if constexpr (std::is_same_v<T, double>) {
    asm("{ .reg .pred is_nan; fma.rn.f64 %0, %0, %1, %2; setp.nan.f64 is_nan, %0, %0; @is_nan mov.b64 %0, %3; }"
        : "+l"(slots)
        : "l"(factors), "l"(Word{0}), "n"(INT64_MAX));
    return slots;
  } else {
    slots = packed_product<T>(slots, factors);
    return packed_maximum<T>(slots, slots);
  }
}

/// It saturates, and NaN gives 0.
AXISFOLD_DEVICE int truncated(float number) { return __float2int_rz(number); }

/// To one unit in the last place.
AXISFOLD_DEVICE float reciprocal_of(float number) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(number));
  return number;
}

AXISFOLD_DEVICE float reciprocal_root(float number) {
  asm("rsqrt.approx.f32 %0, %0;" : "+f"(number));
  return number;
}

AXISFOLD_DEVICE float power_of_two(float exponent) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(exponent));
  return exponent;
}

/// An optimization barrier: values derived from the result are recomputed, not kept in registers.
template <class Integer>
AXISFOLD_DEVICE Integer opaque(Integer number) {
  if constexpr (sizeof(Integer) == 4) asm volatile("" : "+r"(number));
  if constexpr (sizeof(Integer) == 8) asm volatile("" : "+l"(number));
  return number;
}

/// Lets the stream's next kernel start, if it was launched to overlap this one.
AXISFOLD_DEVICE void admit_next_kernel() {
#if AXISFOLD_ARCH >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Every kernel calls this before it touches global memory, since its launch may have overlapped the kernel before it.
AXISFOLD_DEVICE void await_earlier_kernels() {
#if AXISFOLD_ARCH >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  admit_next_kernel();
}

// The hint has a misaligned warp fetch the cache lines at its ends whole.
#if AXISFOLD_ARCH >= 750
#define AXISFOLD_LOAD "ld.global.L2::128B"
#else
#define AXISFOLD_LOAD "ld.global"
#endif

/// Reads global memory at this point of the code. The compiler would put a plain load off until its use.
template <class Words>
AXISFOLD_DEVICE Words load_now(const Words* from) {
  if constexpr (sizeof(Words) == sizeof(uint4)) {
    uint4 words;  // NOLINT(misc-const-correctness): the PTX writes it.
    asm volatile(AXISFOLD_LOAD ".v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
                 : "l"(from));
    return bit_cast<Words>(words);
  } else if constexpr (sizeof(Words) == sizeof(uint2)) {
    uint2 words;  // NOLINT(misc-const-correctness)
    asm volatile(AXISFOLD_LOAD ".v2.u32 {%0, %1}, [%2];" : "=r"(words.x), "=r"(words.y) : "l"(from));
    return bit_cast<Words>(words);
  } else {
    return *from;
  }
}

#undef AXISFOLD_LOAD

/// Starts bringing an element into the L2 cache.
AXISFOLD_DEVICE void prefetch(const void* element) { asm volatile("prefetch.global.L2 [%0];" ::"l"(element)); }

/// Starts bringing some aligned vectors into the L2 cache, where the GPU can.
AXISFOLD_DEVICE void prefetch([[maybe_unused]] const void* first, [[maybe_unused]] uint32_t bytes) {
#if AXISFOLD_ARCH >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes));
#endif
}

/// Starts copying 4, 8 or 16 aligned bytes from global to shared memory.
template <int Bytes = vector_bytes>
AXISFOLD_DEVICE void copy_async(void* to, const void* from) {
#if AXISFOLD_ARCH >= 800
  if constexpr (Bytes == vector_bytes) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(shared_address(to)), "l"(from), "n"(Bytes)
                 : "memory");
  }
#else
  using words = std::conditional_t<Bytes == 16, uint4, std::conditional_t<Bytes == 8, uint2, uint32_t> >;
  *static_cast<words*>(to) = *static_cast<const words*>(from);
#endif
}

/// Waits for all the copies that the calling thread has started.
AXISFOLD_DEVICE void await_copies() {
#if AXISFOLD_ARCH >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// The rest needs sm_90. The planner asks for none of it in older code, where it only has to compile.
#if AXISFOLD_ARCH >= 900
#define AXISFOLD_SM90_PTX(...) asm volatile(__VA_ARGS__ : "memory")
#else
#define AXISFOLD_SM90_PTX(...) __trap()
#endif

/// Arrives at the cluster's barrier without publishing anything.
AXISFOLD_DEVICE void cluster_arrive() { AXISFOLD_SM90_PTX("barrier.cluster.arrive.relaxed;" ::); }
AXISFOLD_DEVICE void cluster_wait() { AXISFOLD_SM90_PTX("barrier.cluster.wait;" ::); }

/// An mbarrier counts the bytes that a block receives. One thread sets it up, before it arrives at the cluster's
/// barrier.
AXISFOLD_DEVICE void init_mbarrier([[maybe_unused]] uint64_t* mbarrier) {
  AXISFOLD_SM90_PTX(
      "mbarrier.init.shared.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(shared_address(mbarrier)));
}

/// Stores a word at the same place in the shared memory of some block of the cluster, whose mbarrier counts it.
AXISFOLD_DEVICE void send_word([[maybe_unused]] uint32_t word, [[maybe_unused]] uint32_t* place,
                               [[maybe_unused]] uint64_t* mbarrier, [[maybe_unused]] int block) {
#if CUDART_VERSION >= 12010
#define AXISFOLD_SEND "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [place], %0, [mbarrier];"
#else
#define AXISFOLD_SEND                                           \
  "st.shared::cluster.b32 [place], %0; fence.acq_rel.cluster; " \
  "mbarrier.complete_tx.relaxed.cluster.shared::cluster.b64 [mbarrier], 4;"
#endif
  AXISFOLD_SM90_PTX(
      "{ .reg .b32 place, mbarrier; mapa.shared::cluster.u32 place, %1, %3; mapa.shared::cluster.u32 mbarrier, %2, "
      "%3;" AXISFOLD_SEND "}" ::"r"(word),
      "r"(shared_address(place)), "r"(shared_address(mbarrier)), "r"(block));
#undef AXISFOLD_SEND
}

/// One thread says how many bytes the block receives in all. Some may have come already.
AXISFOLD_DEVICE void expect_bytes([[maybe_unused]] uint64_t* mbarrier, [[maybe_unused]] int bytes) {
  AXISFOLD_SM90_PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(mbarrier)), "r"(bytes));
}

AXISFOLD_DEVICE void await_bytes([[maybe_unused]] uint64_t* mbarrier) {
  AXISFOLD_SM90_PTX(
      "{ .reg .pred done; again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 done, [%0], 0; @!done bra again; "
      "}" ::"r"(shared_address(mbarrier)));
}

#undef AXISFOLD_SM90_PTX

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
