// FlashInfer's top-k, asked for the same answer: sorted, deterministic, and with ties going to the lowest index.
#if __has_include(<flashinfer/topk.cuh>)  // Style checks read this file without those headers.
#include <flashinfer/math.cuh>
#include <flashinfer/topk.cuh>

#include "rivals.hpp"

namespace bench {

bool flashinfer_applies(const workload& work) {
  return is_plain_topk(work) && (work.what.element == harness::type::f32 || work.what.element == harness::type::bf16) &&
         work.operands.k <= flashinfer::sampling::FILTERED_TOPK_MAX_K;
}

contender flashinfer_call(const workload& work) {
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

}  // namespace bench
#endif
