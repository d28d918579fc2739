// The call with the largest kernel argument, which has to fit the 4,096 bytes that CUDA 12.0 allows, and a selection.
#include <axisfold/axisfold.cuh>

namespace af = axisfold;

namespace {

struct first_of_many {
  template <class... Others>
  __device__ double operator()(double first, Others... /*others*/) const {
    return first;
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): it would be dropped as unused.
void call_largest(const bool* kept, double* y, std::int64_t* keys, int* index) {
  const af::tensor each(y, {4});
  const af::coordinate at{0};
  af::cross_entropy(af::map(first_of_many{}, each, each, each, each, at, at, at, at, at, at, at, at), keys, y, {3, 4},
                    1, nullptr, af::strategy::thread_per_output, af::gradient{y}, af::bias(y, {4}), af::bit_mask{index},
                    af::mask(kept, {4}));
  af::sample(y, y, index, {3, 4}, 1, nullptr, af::top_k{index}, af::bias(y, {4}), af::bit_mask{index});
}
