#include "elements.cuh"

namespace axisfold_torch::launch {

namespace {

struct counted_loss {
  double sum;
  double count;
};

struct count_unless_ignored {
  int64_t ignored;

  __device__ counted_loss operator()(double loss, int64_t target) const {
    return {loss, target == ignored ? 0.0 : 1.0};
  }
};

struct add_losses {
  using state = counted_loss;
  bool averages;

  __device__ static state identity() { return {0, 0}; }
  __device__ static state lift(counted_loss one, int64_t /*index*/) { return one; }
  __device__ static state combine(state a, state b) { return {a.sum + b.sum, a.count + b.count}; }
  [[nodiscard]] __device__ double finish(state all, int64_t /*count*/) const {
    return averages ? all.sum / all.count : all.sum;
  }
};

}  // namespace

void cross_entropy(const call& on, const labels& given, void* losses) {
  for_real(on.x.type, [&](auto zero) {
    using T = decltype(zero);
    af::cross_entropy(on.x.as<T>(), given.targets, static_cast<real_of<T>*>(losses), on.x.layout, on.axes, on.stream,
                      on.scratch, given.ignored, given.smoothing);
  });
}

void total_loss(const call& on, const labels& given, bool averages, const array& total) {
  for_real(total.type, [&](auto zero) {
    using T = decltype(zero);
    af::reduce(af::map(count_unless_ignored{given.ignored.value}, on.x.as<real_of<T>>(), given.targets), total.as<T>(),
               on.x.layout, on.axes, add_losses{averages}, on.stream, on.scratch);
  });
}

}  // namespace axisfold_torch::launch
