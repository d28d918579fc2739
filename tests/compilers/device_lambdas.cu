// The host compiler sees only a stand-in for a device lambda, so the checks of a caller's functions have to allow it.
#include <axisfold/reduce.cuh>

// NOLINTBEGIN(misc-use-internal-linkage): the call would be dropped as unused.
struct total {
  using state = float;
  __device__ static state identity() { return 0; }
  __device__ static state lift(float x, std::int64_t /*index*/) { return x; }
  __device__ static state combine(state a, state b) { return a + b; }
};

void pair_with_sums(const float* x, float2* y) {
  const auto square = [] __device__(float element) -> float { return element * element; };
  const auto pair = [] __device__(float sum, float element) { return float2{sum, element}; };
  axisfold::reduce_map(axisfold::map(square, x), y, {3, 4}, 1, total{}, pair, nullptr,
                       axisfold::strategy::block_per_output);
  axisfold::reduce_map(x, axisfold::outputs(&y->x, nullptr), {3, 4}, 1, total{}, pair, nullptr,
                       axisfold::strategy::block_per_output);
}
// NOLINTEND(misc-use-internal-linkage)
