#include "elements.cuh"

namespace axisfold_torch::launch {

namespace {

struct weighted_loss {
  double sum;
  double weight;
};

template <class T>
struct with_weight {
  int64_t ignored;
  const T* class_weights;
  int64_t classes;

  __device__ weighted_loss operator()(double loss, int64_t target) const {
    const bool has_weight = class_weights != nullptr && target >= 0 && target < classes;
    return {loss, target == ignored ? 0.0 : has_weight ? af::detail::to_real(class_weights[target]) : 1.0};
  }
};

struct add_losses {
  using state = weighted_loss;
  struct result {
    double total;
    double share;
  };
  bool averages;

  __device__ static state identity() { return {0, 0}; }
  __device__ static state lift(weighted_loss one, int64_t /*index*/) { return one; }
  __device__ static state combine(state a, state b) { return {a.sum + b.sum, a.weight + b.weight}; }
  [[nodiscard]] __device__ result finish(state all, int64_t /*count*/) const {
    return averages ? result{all.sum / all.weight, 1 / all.weight} : result{all.sum, 1};
  }
};

template <class T>
__global__ void multiply(const T* incoming, const real_of<T>* share, real_of<T>* weight) {
  *weight = af::detail::to_real(*incoming) * *share;
}

}  // namespace

void total_loss(const call& on, const labels& given, bool averages, const array& total, void* share) {
  for_real(total.type, [&](auto zero) {
    using T = decltype(zero);
    using real = real_of<T>;
    const with_weight<T> weigh{given.ignored.value, given.class_weights ? given.class_weights->as<T>() : nullptr,
                               given.classes};
    af::reduce(af::map(weigh, on.x.as<real>(), given.targets), af::outputs(total.as<T>(), static_cast<real*>(share)),
               on.x.layout, on.axes, add_losses{averages}, on.stream, on.scratch);
  });
}

void line_weight(cudaStream_t stream, const array& incoming, const void* share, void* weight) {
  for_real(incoming.type, [&](auto zero) {
    using T = decltype(zero);
    multiply<<<1, 1, 0, stream>>>(incoming.as<T>(), static_cast<const real_of<T>*>(share),
                                  static_cast<real_of<T>*>(weight));
  });
}

}  // namespace axisfold_torch::launch
