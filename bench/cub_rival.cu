// CUB's device-wide argmax, argmin and sum, which take contiguous lines.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "rivals.hpp"

namespace bench {
namespace {

using harness::op;
using harness::operands;
using harness::type;

template <class T>
using winner = cub::KeyValuePair<int, T>;

template <class T>
__global__ void extract_indices(const winner<T>* winners, int64_t* indices, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) indices[i] = winners[i].key;
}

/// Gives `reduce(storage, bytes, memory, stream)` the temporary storage that it asks for.
template <class Reduce>
contender with_storage(const Reduce& reduce) {
  std::size_t bytes = 0;
  harness::check(reduce(nullptr, bytes, {}, nullptr));
  return {[reduce, bytes, storage = harness::allocate(bytes)](const operands& memory, cudaStream_t stream) {
    std::size_t available = bytes;
    harness::check(reduce(storage.get(), available, memory, stream));
  }};
}

harness::device_array<int64_t> starts_of(int64_t lines, int64_t length) {
  std::vector<int64_t> starts;
  for (int64_t line = 0; line <= lines; ++line) starts.push_back(line * length);
  return harness::device_array<int64_t>(starts);
}

contender float_sum(int64_t lines, int64_t length) {
  return with_storage([=, offsets = starts_of(lines, length)](void* storage, std::size_t& bytes, const operands& memory,
                                                              cudaStream_t stream) {
    const auto* x = static_cast<const float*>(memory.x);
    auto* sums = static_cast<float*>(memory.values);
    if (lines == 1) return cub::DeviceReduce::Sum(storage, bytes, x, sums, length, stream);
    return cub::DeviceSegmentedReduce::Sum(storage, bytes, x, sums, static_cast<int>(lines), offsets.data(),
                                           offsets.data() + 1, stream);
  });
}

template <class T>
contender segmented(bool least, int64_t lines, int64_t length) {
  const auto offsets = starts_of(lines, length);
  const harness::device_array<winner<T>> winners{std::vector<winner<T>>(static_cast<std::size_t>(lines))};

  contender it = with_storage([=](void* storage, std::size_t& bytes, const operands& memory, cudaStream_t stream) {
    const auto* x = static_cast<const T*>(memory.x);
    const auto count = static_cast<int>(lines);
    return least ? cub::DeviceSegmentedReduce::ArgMin(storage, bytes, x, winners.data(), count, offsets.data(),
                                                      offsets.data() + 1, stream)
                 : cub::DeviceSegmentedReduce::ArgMax(storage, bytes, x, winners.data(), count, offsets.data(),
                                                      offsets.data() + 1, stream);
  });
  it.convert = [=](const operands& memory) {
    extract_indices<<<static_cast<unsigned>(lines / 256 + 1), 256>>>(winners.data(),
                                                                     static_cast<int64_t*>(memory.indices), lines);
  };
  return it;
}

}  // namespace

bool cub_applies(const workload& work) {
  const harness::call& what = work.what;
  const bool compiled = what.element == type::f32 || what.element == type::f16 || what.element == type::bf16 ||
                        what.element == type::i8 || what.element == type::u8;
  const bool has_call =
      (what.operation <= op::argmin && compiled) || (what.operation == op::sum && what.element == type::f32);
  return has_call && is_plain(work) && inner_extent(what) == 1 && what.input().size() <= INT32_MAX;
}

contender cub_call(const harness::call& what) {
  const bool least = what.operation == op::argmin;
  const int64_t lines = what.input().lines();
  const int64_t length = what.input().length();
  if (what.operation == op::sum) return float_sum(lines, length);
#if CUB_VERSION >= 200800
  if (lines == 1 && what.element == type::f32 && !least) {
    const harness::device_array<float> value({0});
    return with_storage([=](void* storage, std::size_t& bytes, const operands& memory, cudaStream_t stream) {
      return cub::DeviceReduce::ArgMax(storage, bytes, static_cast<const float*>(memory.x), value.data(),
                                       static_cast<int64_t*>(memory.indices), length, stream);
    });
  }
#endif
  // clang-format off
  switch (what.element) {
    case type::f32: return segmented<float>(least, lines, length);
    case type::f16: return segmented<__half>(least, lines, length);
    case type::bf16: return segmented<__nv_bfloat16>(least, lines, length);
    case type::i8: return segmented<std::int8_t>(least, lines, length);
    default: return segmented<std::uint8_t>(least, lines, length);
  }
  // clang-format on
}

}  // namespace bench
