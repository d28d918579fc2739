#include <axisfold/softmax.cuh>
#include <axisfold/sum.cuh>
#include <cmath>

#include "segments.hpp"

harness::device_array<int> bench::make_offsets(int64_t length, const operand_form& form) {
  if (form.segments < 0 || length > INT32_MAX) throw std::invalid_argument("segments need a count and 32-bit offsets");
  std::vector<double> totals = {0};
  for (int64_t i = 0; i < form.segments; ++i) {
    // Multiplying by a prime shuffles them.
    const double u = (static_cast<double>(i * 2654435761 % form.segments) + 0.5) / static_cast<double>(form.segments);
    totals.push_back(totals.back() + std::pow(u, static_cast<double>(-form.skew_percent) / 100));
  }
  std::vector<int> offsets(totals.size());
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    offsets[i] = static_cast<int>(std::lround(totals[i] / totals.back() * static_cast<double>(length)));
  }
  return harness::device_array<int>(offsets);
}

void bench::run_with_segments(const harness::call& what, const harness::operands& memory, cudaStream_t stream) {
  const auto& cuts = what.options.segments;
  const bool is_sum = what.operation == harness::op::sum;
  if (!cuts || what.element != harness::type::f32 || !(is_sum || what.operation == harness::op::softmax)) {
    throw std::invalid_argument("the benchmark is not compiled for this call with segments");
  }
  const auto* x = static_cast<const float*>(memory.x);
  auto* y = static_cast<float*>(memory.values);
  const axisfold::axes axes(what.axes);
  if (is_sum) return axisfold::sum(x, y, what.view(), axes, stream, what.options, *cuts);
  axisfold::softmax(x, y, what.view(), axes, stream, what.options, *cuts);
}
