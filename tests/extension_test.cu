// The core takes a new operation, and a new load step, without a change to its kernels.
#include <axisfold/softmax.cuh>
#include <recipe.cuh>

#include "generator.hpp"
#include "typed.hpp"

using namespace axisfold::detail;
using harness::device_array;

namespace {

/// Adds a second tensor to the first as it is loaded.
struct biased_source : tensor_source<float> {
  static constexpr bool is_plain = false;
  const float* bias;

  template <class Batch, class Locate>
  AXISFOLD_DEVICE Batch load(const Batch& stored, Locate locate) const {
    return Batch::of([&](int i) { return stored[i] + bias[locate(i).of[extra_operand]]; });
  }
};

}  // namespace

TEST_CASE("The manual's recipe for a new operation works", "[extension]") {
  const device_array<int> x({0, 5, 3, 0, 0, -1});
  CHECK(harness::written<int>(2, [&](int* out) { count_nonzero(x.data(), out, {2, 3}, 1); }) == std::vector{2, 1});
  CHECK(harness::written<int>(3, [&](int* out) { count_nonzero(x.data(), out, {2, 3}, 0); }) == std::vector{0, 1, 2});
  CHECK_THROWS_AS(count_nonzero(x.data(), x.data(), {2, 3}, 2), std::invalid_argument);
}

TEST_CASE("A load step can read a second operand, on any plan", "[extension]") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    harness::generator random(seed);
    const int64_t rows = random.between(1, seed % 2 == 0 ? 5 : 200);
    const int64_t columns = random.between(1, seed % 2 == 0 ? 900 : 20);
    const int axis = random.one_in(2) ? 0 : 1;
    // The bias of each column cancels the input, so the softmax is uniform.
    std::vector<float> bias(static_cast<std::size_t>(columns));
    std::vector<float> numbers;
    for (float& number : bias) number = static_cast<float>(random.between(-9, 9));
    for (int64_t i = 0; i < rows * columns; ++i) numbers.push_back(-bias[static_cast<std::size_t>(i % columns)]);
    const device_array<float> x(numbers);
    const device_array<float> b(bias);

    const tuning tuned = random.tiny_tuning();
    reducer<names_strategy::no> lines;
    lines.options.tuned = &tuned;
    REQUIRE_FALSE(check_view("", {rows, columns}, axis, lines.input));
    operand_strides operands(lines.input, true);
    operands.along[1].of[extra_operand] = 1;
    const auto y = harness::written<float>(numbers.size(), [&](float* out) {
      REQUIRE_FALSE(lines.reduce(biased_source{source_of(x.data(), lines.input), b.data()},
                                 exp_sum<float, probability<float>>::of({}), softmax_store<float>{{}, out, {}},
                                 operands));
    });
    CHECK(harness::close(y, std::vector<double>(y.size(), 1 / static_cast<double>(lines.input.length()))));
  }
}
