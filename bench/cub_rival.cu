// CUB's device-wide argmax, argmin, sum and top-k, which take contiguous lines.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#if CUB_VERSION >= 300500
#include <cub/device/device_batched_topk.cuh>
#include <cub/device/device_topk.cuh>
#include <cuda/iterator>
#endif

#include "rivals.hpp"
#include "segments.hpp"

namespace bench {
namespace {

using harness::op;
using harness::operands;
using harness::type;

/// Each winner starts with its index.
template <class Winner>
__global__ void extract_indices(const Winner* winners, int64_t* indices, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) indices[i] = *reinterpret_cast<const int*>(winners + i);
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

template <class Offset>
contender float_sum(int64_t lines, int64_t length, const harness::device_array<Offset>& offsets) {
  return with_storage([=](void* storage, std::size_t& bytes, const operands& memory, cudaStream_t stream) {
    const auto* x = static_cast<const float*>(memory.x);
    auto* sums = static_cast<float*>(memory.values);
    if (lines == 1) return cub::DeviceReduce::Sum(storage, bytes, x, sums, length, stream);
    return cub::DeviceSegmentedReduce::Sum(storage, bytes, x, sums, static_cast<int>(lines), offsets.data(),
                                           offsets.data() + 1, stream);
  });
}

constexpr bool is_cub_3_5 = CUB_VERSION >= 300500;
constexpr int longest_batched_line = 1024;

/// With `FixedSize`, CUB is told that all lines have one length.
template <class T, bool FixedSize>
contender segmented(bool least, int64_t lines, int64_t length) {
  const auto offsets = starts_of(lines, length);
  using winner = std::conditional_t<FixedSize, cuda::std::pair<int, T>, cub::KeyValuePair<int, T>>;
  const harness::device_array<winner> winners{std::vector<winner>(static_cast<std::size_t>(lines))};

  contender it = with_storage([=](void* storage, std::size_t& bytes, const operands& memory, cudaStream_t stream) {
    const auto* x = static_cast<const T*>(memory.x);
    const auto count = static_cast<int>(lines);
    const auto reduce = [&](auto... segments) {
      return least ? cub::DeviceSegmentedReduce::ArgMin(storage, bytes, x, winners.data(), count, segments..., stream)
                   : cub::DeviceSegmentedReduce::ArgMax(storage, bytes, x, winners.data(), count, segments..., stream);
    };
    if constexpr (FixedSize) return reduce(static_cast<int>(length));
    if constexpr (!FixedSize) return reduce(offsets.data(), offsets.data() + 1);
  });
  it.convert = [=](const operands& memory) {
    extract_indices<<<static_cast<unsigned>(lines / 256 + 1), 256>>>(winners.data(),
                                                                     static_cast<int64_t*>(memory.indices), lines);
  };
  return it;
}

template <bool FixedSize>
contender segmented_of(const harness::call& what) {
  const bool least = what.operation == op::argmin;
  const int64_t lines = what.input().lines();
  const int64_t length = what.input().length();
  // clang-format off
  switch (what.element) {
    case type::f32: return segmented<float, FixedSize>(least, lines, length);
    case type::f16: return segmented<__half, FixedSize>(least, lines, length);
    case type::bf16: return segmented<__nv_bfloat16, FixedSize>(least, lines, length);
    case type::i8: return segmented<std::int8_t, FixedSize>(least, lines, length);
    default: return segmented<std::uint8_t, FixedSize>(least, lines, length);
  }
  // clang-format on
}

[[maybe_unused]] void sort_winners(const operands& memory, std::size_t lines, std::size_t k) {
  std::vector<float> values(lines * k);
  std::vector<int64_t> indices(lines * k);
  harness::copy(values.data(), memory.values, values.size() * sizeof(float));
  harness::copy(indices.data(), memory.indices, indices.size() * sizeof(int64_t));
  std::vector<std::pair<float, int64_t>> line(k);
  for (std::size_t first = 0; first < lines * k; first += k) {
    for (std::size_t i = 0; i < k; ++i) line[i] = {-values[first + i], indices[first + i]};
    std::sort(line.begin(), line.end());
    for (std::size_t i = 0; i < k; ++i) {
      std::tie(values[first + i], indices[first + i]) = std::pair(-line[i].first, line[i].second);
    }
  }
  harness::copy(memory.values, values.data(), values.size() * sizeof(float));
  harness::copy(memory.indices, indices.data(), indices.size() * sizeof(int64_t));
}

}  // namespace

bool cub_applies(const workload& work) {
  const harness::call& what = work.what;
  const bool compiled = what.element == type::f32 || what.element == type::f16 || what.element == type::bf16 ||
                        what.element == type::i8 || what.element == type::u8;
  const bool has_call =
      (what.operation <= op::argmin && compiled) || (what.operation == op::sum && what.element == type::f32);
  return has_call && (is_plain(work) || (work.operands.segments != 0 && what.input().lines() == 1)) &&
         inner_extent(what) == 1 && what.input().size() <= INT32_MAX;
}

contender cub_call(const workload& work) {
  const harness::call& what = work.what;
  const int64_t lines = what.input().lines();
  const int64_t length = what.input().length();
  if (const int64_t count = work.operands.segments; count != 0) {
    return float_sum(count, length, make_offsets(length, work.operands));
  }
  if (what.operation == op::sum) return float_sum(lines, length, starts_of(lines, length));
#if CUB_VERSION >= 200800
  if (lines == 1 && what.element == type::f32 && what.operation == op::argmax) {
    const harness::device_array<float> value({0});
    return with_storage([=](void* storage, std::size_t& bytes, const operands& memory, cudaStream_t stream) {
      return cub::DeviceReduce::ArgMax(storage, bytes, static_cast<const float*>(memory.x), value.data(),
                                       static_cast<int64_t*>(memory.indices), length, stream);
    });
  }
#endif
  return segmented_of<false>(what);
}

bool cub_fixed_size_applies(const workload& work) {
  return is_cub_3_5 && cub_applies(work) && work.what.operation != op::sum;
}

contender cub_fixed_size_call(const workload& work) { return segmented_of<is_cub_3_5>(work.what); }

bool cub_topk_applies(const workload& work) {
  const auto input = work.what.input();
  return is_cub_3_5 && is_plain_topk(work) && work.what.element == type::f32 &&
         (input.lines() == 1 || input.length() <= longest_batched_line);
}

contender cub_topk_call([[maybe_unused]] const workload& work) {
  contender it;
#if CUB_VERSION >= 300500
  const int64_t lines = work.what.input().lines();
  const auto length = static_cast<int>(work.what.input().length());
  const auto k = static_cast<int>(work.operands.k);
  it = with_storage([=](void* storage, std::size_t& bytes, const operands& memory, cudaStream_t stream) {
    namespace execution = cuda::execution;
    const auto* x = static_cast<const float*>(memory.x);
    auto* values = static_cast<float*>(memory.values);
    auto* indices = static_cast<int64_t*>(memory.indices);
    const auto counting = cuda::make_counting_iterator(0);
    const auto with = [&](auto... waived) {
      return cuda::std::execution::env{cuda::stream_ref{stream}, execution::require(waived...)};
    };
    if (lines == 1) {
      return cub::DeviceTopK::MaxPairs(
          storage, bytes, x, values, counting, indices, length, k,
          with(execution::determinism::not_guaranteed, execution::output_ordering::unsorted));
    }
    const auto every = [](auto* first, int step) {
      return cuda::make_strided_iterator(cuda::make_counting_iterator(first), step);
    };
    const auto batched = [&](auto bounds) {
      return cub::DeviceBatchedTopK::MaxPairs(
          storage, bytes, every(x, length), every(values, k), cuda::make_constant_iterator(counting), every(indices, k),
          cuda::args::immediate{length, bounds}, cuda::args::immediate{k, bounds}, lines,
          with(execution::determinism::not_guaranteed, execution::tie_break::unspecified,
               execution::output_ordering::unsorted));
    };
    return length <= 256 ? batched(cuda::args::bounds<1, 256>())
                         : batched(cuda::args::bounds<1, longest_batched_line>());
  });
  it.convert = [=](const operands& memory) {
    sort_winners(memory, static_cast<std::size_t>(lines), static_cast<std::size_t>(k));
  };
#endif
  return it;
}

}  // namespace bench
