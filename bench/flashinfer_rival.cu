// FlashInfer's top-k and norms, asked for the same answers.
#if __has_include(<flashinfer/topk.cuh>)  // Style checks read this file without those headers.
#include <flashinfer/math.cuh>
#include <flashinfer/norm.cuh>
#include <flashinfer/topk.cuh>

#include "rivals.hpp"

namespace bench {
namespace {

bool is_plain_norm(const workload& work) {
  const typed_call call = work.operands.call;
  const bool is_norm =
      call == typed_call::weighted_rms_norm || call == typed_call::add_rms_norm || call == typed_call::layer_norm;
  return is_norm && work.what.element == harness::type::bf16 && work.what.strides.empty() &&
         work.what.axes.size() == 1 && inner_extent(work.what) == 1 && work.what.input().size() <= INT32_MAX;
}

/// Its launches overlap, as axisfold's do. Its layer norm writes no statistics, and its residual form overwrites the
/// input.
contender norm_call(const workload& work) {
  using namespace flashinfer::norm;
  using bf16 = __nv_bfloat16;
  const auto lines = static_cast<std::uint32_t>(work.what.input().lines());
  const auto length = static_cast<std::uint32_t>(work.what.input().length());
  const int64_t size = work.what.input().size();
  const auto enqueue = [=, call = work.operands.call](const harness::operands& memory, cudaStream_t stream) {
    auto* x = const_cast<bf16*>(static_cast<const bf16*>(memory.x));
    bf16* weight = x + padded(size * int64_t{sizeof(bf16)}) / int64_t{sizeof(bf16)};
    auto* y = static_cast<bf16*>(memory.values);
    constexpr float epsilon = 1e-5F;
    if (call == typed_call::layer_norm) {
      return harness::check(LayerNorm(x, weight, weight, y, lines, length, epsilon, stream));
    }
    if (call == typed_call::add_rms_norm) {
      return harness::check(FusedAddRMSNorm(x, y, weight, lines, length, length, length, epsilon, true, stream));
    }
    // It has a kernel of its own for short lines.
    harness::check(
        length <= 256 ? QKRMSNorm(x, weight, y, lines, 1, length, length, length, length, length, epsilon, true, stream)
                      : RMSNorm(x, weight, y, lines, length, length, length, epsilon, true, stream));
  };
  const auto gather = [=, call = work.operands.call](const harness::operands& memory) {
    if (call == typed_call::add_rms_norm) {
      harness::copy(static_cast<bf16*>(memory.values) + size, memory.x, static_cast<std::size_t>(size) * sizeof(bf16));
    }
  };
  return {enqueue, gather, false};
}

/// It is sorted and deterministic, and ties go to the lowest index.
contender topk_call(const workload& work) {
  using namespace flashinfer::sampling;
  const auto lines = static_cast<std::uint32_t>(work.what.input().lines());
  const auto length = static_cast<std::uint32_t>(work.what.input().length());
  const auto k = static_cast<std::uint32_t>(work.operands.k);
  const harness::device_array<unsigned char> states(harness::bytes(std::size_t{1} << 20));
  const harness::device_array<int> narrow(std::vector<int>(std::size_t{lines} * k));

  const auto enqueue = [=, is_float = work.what.element == harness::type::f32](const harness::operands& memory,
                                                                               cudaStream_t stream) {
    const auto run = [&](auto zero) {
      using T = decltype(zero);
      harness::check(TopKDispatch(
          const_cast<T*>(static_cast<const T*>(memory.x)), narrow.data(), static_cast<T*>(memory.values), lines, k,
          length, reinterpret_cast<RadixRowState*>(states.data()), true, true, TopKTieBreak::Small, stream));
    };
    is_float ? run(float{}) : run(__nv_bfloat16{});
  };
  const auto widen = [=](const harness::operands& memory) {
    const std::vector<int> found = narrow.download();
    const std::vector<int64_t> wide(found.begin(), found.end());
    harness::copy(memory.indices, wide.data(), wide.size() * sizeof(int64_t));
  };
  return {enqueue, widen};
}

}  // namespace

bool flashinfer_applies(const workload& work) {
  const bool has_topk_type = work.what.element == harness::type::f32 || work.what.element == harness::type::bf16;
  return is_plain_norm(work) ||
         (is_plain_topk(work) && has_topk_type && work.operands.k <= flashinfer::sampling::FILTERED_TOPK_MAX_K);
}

contender flashinfer_call(const workload& work) { return is_plain_norm(work) ? norm_call(work) : topk_call(work); }

}  // namespace bench
#endif
