// A layer norm that saves its statistics, and its backward pass from an operator of our own.
#include <axisfold/norm.cuh>
#include <axisfold/reduce.cuh>
#include <axisfold/reference.hpp>
#include <cmath>
#include <vector>

#include "support.hpp"

namespace af = axisfold;

namespace {

struct alignas(8) term {
  float gradient;
  float normal;  ///< The element, less the mean and over the deviation.
};

struct make_term {
  __device__ term operator()(float x, float dy, float mean, float factor, float weight = 1) const {
    return {dy * weight, (x - mean) * factor};
  }
};

/// Down the columns, these sums are the gradients of the shift and of the weight.
struct two_sums {
  struct state {
    float of_gradients, of_products;
  };

  __device__ static state identity() { return {0, 0}; }
  __device__ static state lift(term x, std::int64_t /*index*/) { return {x.gradient, x.gradient * x.normal}; }
  __device__ static state combine(state a, state b) {
    return {a.of_gradients + b.of_gradients, a.of_products + b.of_products};
  }
};

/// Along the rows, they are what the mean and the deviation take from each element's gradient.
struct input_gradient {
  float share;  ///< One over the length of a row.

  __device__ float operator()(two_sums::state row, term x, float factor) const {
    return factor * (x.gradient - share * (row.of_gradients + x.normal * row.of_products));
  }
};

constexpr std::size_t rows = 12;
constexpr std::size_t width = 40;

/// The sum of the outputs times their gradients, whose slopes the backward pass has to give.
double objective(const std::vector<double>& all, const float* dy) {
  const double* weight = all.data() + rows * width;
  std::vector<double> y(rows * width);
  af::reference::layer_norm(all.data(), y.data(), {rows, width}, 1, af::weight(weight, {width}),
                            af::shift(weight + width, {width}));
  double total = 0;
  for (std::size_t i = 0; i < y.size(); ++i) total += y[i] * dy[i];
  return total;
}

}  // namespace

int main() {
  if (count_gpus() == 0) return skipped;
  // The input, the weight and the shift lie end to end, and so do their gradients.
  constexpr std::size_t count = (rows + 2) * width;
  const auto inputs = managed_array<float>(count);
  const auto gradients = managed_array<float>(count);
  const auto y = managed_array<float>(rows * width);
  const auto dy = managed_array<float>(rows * width);
  const auto statistics = managed_array<float>(2 * rows);
  for (std::size_t i = 0; i < count; ++i) inputs[i] = 3 + std::sin(static_cast<float>(i * i));
  for (std::size_t i = 0; i < rows * width; ++i) dy[i] = std::cos(static_cast<float>(7 * i));
  const float* x = inputs.get();
  const af::tensor weight(x + rows * width, {width});
  const af::tensor mean(statistics.get(), {rows, 1});
  const af::tensor factor(statistics.get() + rows, {rows, 1});
  float* dweight = gradients.get() + rows * width;

  af::layer_norm(x, y.get(), {rows, width}, 1, nullptr, af::weight(weight.data, {width}),
                 af::shift(weight.data + width, {width}), af::line_outputs(mean, factor));
  af::reduce_map(af::map(make_term{}, x, dy.get(), mean, factor, weight), gradients.get(), {rows, width}, 1, two_sums{},
                 input_gradient{1.0F / width}, nullptr, af::with(factor));
  af::reduce(af::map(make_term{}, x, dy.get(), mean, factor), af::outputs(dweight + width, dweight), {rows, width}, 0,
             two_sums{});

  check(cudaDeviceSynchronize());
  bool right = true;
  std::vector<double> moved(x, x + count);
  const double before = objective(moved, dy.get());
  for (std::size_t i = 0; i < count; ++i) {
    moved[i] += 1e-7;
    const double slope = (objective(moved, dy.get()) - before) / 1e-7;
    moved[i] = x[i];
    right &= std::abs(gradients[i] - slope) <= 1e-4 * std::max(std::abs(slope), 1.0);
  }
  std::puts(right ? "All three gradients match finite differences." : "A gradient is wrong.");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
