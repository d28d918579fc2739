#include "elements.cuh"

namespace axisfold_torch::launch {

namespace {

struct weighted_loss {
  double sum;
  double weight;
};

template <class Real>
struct with_weight {
  int64_t ignored;
  const Real* class_weights;
  int64_t classes;

  __device__ weighted_loss operator()(double loss, int64_t target) const {
    const bool has_weight = class_weights != nullptr && target >= 0 && target < classes;
    return {loss, target == ignored ? 0.0 : has_weight ? class_weights[target] : 1.0};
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

}  // namespace

void total_loss(const call& on, const labels& given, bool averages, const array& total, void* share) {
  for_real(total.type, [&](auto zero) {
    using real = real_of<decltype(zero)>;
    const with_weight<real> weigh{given.ignored.value, static_cast<const real*>(given.class_weights), given.classes};
    af::reduce(af::map(weigh, on.x.as<real>(), given.targets),
               af::outputs(total.as<decltype(zero)>(), static_cast<real*>(share)), on.x.layout, on.axes,
               add_losses{averages}, on.stream, on.scratch);
  });
}

}  // namespace axisfold_torch::launch
