// Instantiates every family of calls, and every kind of kernel, for the hostile builds to compile.
#include <axisfold/axisfold.cuh>
#include <axisfold/reference.hpp>

namespace af = axisfold;

namespace {

struct count_above {
  using state = int;
  double threshold;
  __host__ __device__ static state identity() { return 0; }
  __host__ __device__ state lift(double x, std::int64_t /*index*/) const { return x > threshold ? 1 : 0; }
  __host__ __device__ static state combine(state a, state b) { return a + b; }
  __host__ __device__ double operator()(state count, double x) const { return x * count; }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): it would be dropped as unused.
void call_everything(const __half* halves, const __nv_bfloat16* brains, const __nv_fp8_e4m3* bytes,
                     const double* doubles, float* y, double* wide, std::int64_t* keys, int* index) {
  af::argmin(bytes, index, {3, 4}, 0, nullptr, af::skip_nan);
  af::argmax_keys(brains, keys, {3, 4}, 0, nullptr, af::index_offset{4}, af::strategy::block_per_output);
  af::indices_from_keys(keys, index, 4);
  af::log_softmax(doubles, wide, {3, 4}, 1, nullptr, af::strategy::thread_per_output);
  af::logsumexp(brains, y, {3, 4}, 1, nullptr, af::strategy::thread_per_output);
  af::argmax_logprob(brains, index, y, {3, 4}, 1, nullptr, af::strategy::block_per_output);
  af::min_softmax<__half, 1, 0, 128>(halves, y, {3, 4});
  af::aminmax(keys, keys, keys, {3, 4}, 1, nullptr, af::strategy::block_per_output);
  af::sum(brains, y, {3, 4}, 1, nullptr, af::strategy::block_per_output);
  af::var_mean(halves, y, nullptr, {3, 4}, 1, nullptr, af::strategy::block_per_output, af::correction{0});
  af::reduce_map(doubles, y, {3, 4}, 1, count_above{0}, count_above{}, nullptr, af::strategy::block_per_output);
  af::argmax(af::map(count_above{}, index, af::tensor(doubles, {4})), af::tensor(keys, {3}), {3, 4}, 1, nullptr,
             af::strategy::block_per_output, af::bit_mask{index});
  af::softmax(halves, y, {3, 4}, 1, nullptr, af::strategy::block_per_output, af::bias(halves, {4}),
              af::mask(reinterpret_cast<const bool*>(bytes), {4}));
  af::amax(bytes, y, {3, 4}, 1, nullptr, af::strategy::block_per_output, af::bias(y, {4}));
  af::topk(keys, nullptr, index, {3, 4}, 1, 2, nullptr, af::smallest);
  af::topk_softmax(halves, y, index, {3, 4}, 1, 2);
  af::sample(brains, doubles, index, {3, 4}, 1, nullptr, af::top_k{index}, af::min_p{0.1});
  af::cross_entropy(y, keys, y, {3, 4}, 1, nullptr, af::strategy::block_per_output, af::gradient{y, 0.5},
                    af::label_smoothing{0.1}, af::class_weights{y}, af::before_gather{{0, 1, 0, keys}});
  af::softmax_backward(halves, halves, y, {3, 4}, 1, nullptr, af::batch_invariant);
  af::layer_norm(halves, y, {3, 4}, 1, nullptr, af::strategy::block_per_output, af::weight(halves, {4}),
                 af::residual{const_cast<__half*>(halves)}, af::line_outputs(y, nullptr));
  af::reduce_map(doubles, af::outputs(const_cast<__nv_fp8_e4m3*>(bytes)), {3, 4}, 1, count_above{0}, count_above{},
                 nullptr, af::strategy::block_per_output, af::line_outputs(index));
  af::log_softmax(doubles, wide, {3, 4}, 1, nullptr, af::segments{keys, 2});
  af::argmax_logprob(brains, index, y, {3, 4}, 1, nullptr, af::after_gather{{0, 1, 0, keys}});
  af::reference::sum(doubles, wide, {3, 4}, 1, af::before_gather{{0, 1, 0, keys}});
  af::reference::rms_norm(doubles, wide, {3, 4}, 1, af::shift(y, {4}), af::residual{wide});
  af::reference::softmax_backward(halves, halves, y, {3, 4}, 1);
  af::reference::cross_entropy(doubles, index, wide, {3, 4}, 1, af::gradient{wide});
  af::reference::sample(brains, doubles, index, {3, 4}, 1);
  af::reference::var_mean(doubles, wide, wide, {3, 4}, 1);
  af::reference::amax(bytes, af::tensor(y, {3}), {3, 4}, 1, af::bias(y, {4}));
  af::reference::reduce_map(doubles, y, {3, 4}, 1, count_above{0}, count_above{});
  af::reference::min_softmax<__half, 1, 0>(halves, y, {3, 4});
  af::reference::argmin(bytes, index, {3, 4}, 0);
}
