// The calls on cuda::std::mdspan. They name a strategy, which compiles one kernel: only the forwarding is new here.
#include <axisfold/interop/mdspan.cuh>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "accessors.cuh"
#include "harness/rms.hpp"
#include "typed.hpp"

namespace af = axisfold;
namespace cs = cuda::std;
using Catch::Matchers::ContainsSubstring;
using harness::close;
using harness::device_array;
using harness::output;

namespace {

template <class T, std::size_t Rank, class Layout = cs::layout_right>
using tensor = cs::mdspan<T, cs::dextents<int, Rank>, Layout>;

/// One axis that runs backwards, so that its first element is its last in memory.
struct layout_reversed {
  template <class Extents>
  struct mapping : cs::layout_right::mapping<Extents> {
    using layout_type = layout_reversed;
    using cs::layout_right::mapping<Extents>::mapping;

    __host__ __device__ int operator()(int i) const { return this->extents().extent(0) - 1 - i; }
    __host__ __device__ static int stride(std::size_t /*axis*/) { return -1; }
  };
};

constexpr auto simply = af::strategy::thread_per_output;

}  // namespace

TEST_CASE("An mdspan of any layout is read in its logical order", "[interop]") {
  const device_array<float> x({1, 5, 3, 7, 0, 2});
  const auto argmax = [](auto input) {
    return harness::written<int>(2,
                                 [&](int* index) { af::argmax(input, tensor<int, 1>(index, 2), 1, nullptr, simply); });
  };
  const cs::layout_stride::mapping<cs::dextents<int, 2>> corners(cs::dextents<int, 2>(2, 2), cs::array<int, 2>{3, 2});
  CHECK(argmax(tensor<const float, 2>(x.data(), 2, 3)) == std::vector{1, 0});
  CHECK(argmax(tensor<float, 2, cs::layout_left>(x.data(), 2, 3)) == std::vector{1, 1});
  CHECK(argmax(tensor<float, 2, cs::layout_stride>(x.data(), corners)) == std::vector{1, 0});
  CHECK(argmax(cs::mdspan<float, cs::extents<std::size_t, 2, 3>>(x.data())) == std::vector{1, 0});
}

TEST_CASE("A layout may put the first element anywhere, in an input or an output", "[interop]") {
  const device_array<float> x({1, 5, 3, 0});
  const tensor<float, 1, layout_reversed> reversed(x.data(), 4);
  CHECK(harness::written<int>(
            1, [&](int* index) { af::argmax(reversed, tensor<int, 0>(index), 0, nullptr, simply); }) == std::vector{2});
  CHECK(harness::written<int>(2, [&](int* index) {
          af::argmax(tensor<float, 2>(x.data(), 2, 2), tensor<int, 1, layout_reversed>(index, 2), 1, nullptr, simply);
        }) == std::vector{0, 1});
}

TEST_CASE("An mdspan's output has its segments in the axis's place", "[interop]") {
  const device_array<float> x({1, 5, 3, 7, 0, 2});
  const device_array<int> offsets({0, 1, 3});
  CHECK(harness::written<float>(4, [&](float* sums) {
          af::sum(tensor<const float, 2>(x.data(), 2, 3), tensor<float, 2>(sums, 2, 2), 1, nullptr,
                  af::segments{offsets.data(), 2});
        }) == std::vector<float>{1, 8, 7, 2});
}

TEST_CASE("Each form of call takes mdspans", "[interop]") {
  const device_array<float> memory({1, 1, 4, 1});
  const tensor<const float, 2> x(memory.data(), 2, 2);
  const auto values = output<float>(4);
  const auto indices = output<int>(2);

  af::softmax(x, tensor<float, 2>(values.data(), 2, 2), 1, nullptr, simply, af::scale{std::log(2.0)});
  CHECK(close(values.download(), {0.5, 0.5, 8.0 / 9, 1.0 / 9}));
  af::max_softmax(x, tensor<float, 1>(values.data(), 2), af::reduce_axis{1}, af::softmax_axis{0}, nullptr, simply,
                  af::scale{std::log(2.0)});
  CHECK(close(values.download(), {1.0 / 9, 8.0 / 9, 8.0 / 9, 1.0 / 9}));
  af::max_with_index(x, tensor<float, 2>(values.data(), 1, 2), tensor<int, 1>(indices.data(), 2), 0, nullptr, simply);
  CHECK(close(values.download(), {4, 1, 8.0 / 9, 1.0 / 9}));
  CHECK(indices.download() == std::vector{1, 0});
  af::argmax(x, tensor<int, 0>(indices.data()), af::all_axes, nullptr, simply);
  CHECK(indices.download() == std::vector{2, 0});
}

TEST_CASE("Sums and a caller's operator take mdspans", "[interop]") {
  const device_array<float> memory({3, 3, 1, 7});
  const tensor<const float, 2> x(memory.data(), 2, 2);
  const auto values = output<float>(4);
  const tensor<float, 1> first(values.data(), 2);
  const tensor<float, 1> second(values.data() + 2, 2);

  af::var_mean(x, first, second, 1, nullptr, simply);
  CHECK(values.download() == std::vector<float>{0, 18, 3, 4});
  af::var_mean(x, second, nullptr, 1, nullptr, simply, af::correction{0});
  CHECK(values.download() == std::vector<float>{0, 18, 0, 9});
  af::reduce(x, first, 1, harness::squares<float>{}, nullptr, simply);
  CHECK(close(values.download(), {1.0 / 3, 0.2, 0, 9}));
  af::reduce_map(x, tensor<float, 2>(values.data(), 2, 2), 1, harness::squares<float>{}, harness::times{}, nullptr,
                 simply);
  CHECK(close(values.download(), {1, 1, 0.2, 1.4}));
  CHECK(af::sum(x, tensor<float, 1>(values.data(), 3), 1, nullptr, simply, af::nothrow).message() ==
        "axisfold::sum: the output has shape [3]; expected [2]");
}

TEST_CASE("Groups of outputs, line outputs and a residual may hold mdspans", "[interop]") {
  const device_array<float> memory({3, 3, 1, 7});
  const tensor<const float, 2> x(memory.data(), 2, 2);
  const auto values = output<float>(4);
  const auto factors = output<float>(2);
  const tensor<float, 2, cs::layout_left> y(values.data(), 2, 2);
  const tensor<float, 1> per_line(factors.data(), 2);

  af::reduce_map(x, af::outputs(y), 1, harness::squares<float>{}, harness::times{}, nullptr, simply,
                 af::line_outputs(per_line));
  CHECK(close(values.download(), {1, 0.2, 1, 1.4}));
  CHECK(close(factors.download(), {1.0 / 3, 0.2}));

  const device_array<float> sum({0, 4, 4, 3});
  af::layer_norm(x, y, 1, nullptr, simply, af::residual{tensor<float, 2>(sum.data(), 2, 2)}, af::epsilon{0},
                 af::line_outputs(per_line, nullptr));
  CHECK(sum.download() == std::vector<float>{3, 7, 5, 10});
  CHECK(close(values.download(), {-1, -1, 1, 1}));
  CHECK(close(factors.download(), {5, 7.5}));
}

TEST_CASE("Pointer calls still work beside the mdspan ones", "[interop]") {
  const device_array<float> x({1, 5, 3});
  CHECK(harness::written<int>(1, [&](int* index) { af::argmax(x.data(), index, {3}, 0, nullptr, simply); })[0] == 1);
}

TEST_CASE("An mdspan output of the wrong shape is misuse", "[interop][misuse]") {
  const auto memory = output<float>(12);
  const tensor<float, 2> x(memory.data(), 2, 3);
  CHECK_THROWS_WITH(af::amax(x, tensor<float, 1>(memory.data() + 6, 3), 1, nullptr, simply),
                    "axisfold::amax: the value has shape [3]; expected [2]");
}

TEST_CASE("An mdspan output may be strided, and the options may read tensors", "[interop]") {
  const device_array<float> x({0, 0, 7, 0, 7, 0});
  const device_array<std::uint8_t> flags({1, 1, 0});
  const auto y = harness::written<float>(6, [&](float* out) {
    af::softmax(tensor<float, 2>(x.data(), 2, 3), tensor<float, 2, cs::layout_left>(out, 2, 3), 1, nullptr, simply,
                af::mask(flags.data(), {3}));
  });
  const double odds = std::exp(7.0);
  CHECK(harness::close(y, {0.5, 1 / (1 + odds), 0.5, odds / (1 + odds), 0, 0}));
}

TEST_CASE("An accessor is taken only if it leaves the elements where they are", "[interop][misuse]") {
  const device_array<float> x({1, 5, 3, 0, 9, 0});
  const auto argmax = [&](std::size_t step) {
    using stepping_span = harness::vector_span<float, harness::stepping_accessor>;
    harness::stepping_accessor accessor;
    accessor.step = step;
    const stepping_span input(x.data(), stepping_span::mapping_type(cs::dextents<int, 1>(3)), accessor);
    return harness::written<int>(1, [&](int* index) { af::argmax(input, tensor<int, 0>(index), 0, nullptr, simply); });
  };
  CHECK(argmax(1)[0] == 1);
  CHECK_THROWS_WITH(argmax(2), ContainsSubstring("the accessor of the input moves element 1"));
}

TEST_CASE("A class that derives from mdspan, as cuda::device_mdspan does, is taken", "[interop]") {
  struct derived : tensor<float, 1> {};
  const device_array<float> x({1, 5, 3});
  const auto found = harness::written<int>(1, [&](int* index) {
    af::argmax(derived{tensor<float, 1>(x.data(), 3)}, tensor<int, 0>(index), 0, nullptr, simply);
  });
  CHECK(found[0] == 1);
}

TEST_CASE("Top-k, sample and the training calls take mdspans", "[interop]") {
  const device_array<float> memory({0, 0, 1, 0});
  const device_array<int> labels({1, 0});
  const tensor<const float, 2> x(memory.data(), 2, 2);
  const tensor<const float, 1> ends(memory.data() + 1, 2);
  const auto values = output<float>(4);
  const auto losses = output<float>(2);
  const auto indices = output<int>(2);

  af::topk(x, nullptr, tensor<int, 2>(indices.data(), 2, 1), 1, 1, nullptr, af::smallest);
  CHECK(indices.download() == std::vector{0, 1});
  af::sample(x, ends, tensor<int, 1>(indices.data(), 2), 0);
  CHECK(indices.download() == std::vector{0, 1});
  af::cross_entropy(x, tensor<const int, 1>(labels.data(), 2), tensor<float, 1>(losses.data(), 2), 1, nullptr, simply,
                    af::scale{std::log(3.0)}, af::gradient{tensor<float, 2>(values.data(), 2, 2), 1 / std::log(3.0)});
  CHECK(close(losses.download(), {std::log(2.0), -std::log(0.75)}));
  CHECK(close(values.download(), {0.5, -0.5, -0.25, 0.25}));
  af::log_softmax_backward(x, x, tensor<float, 2>(values.data(), 2, 2), 1, nullptr, simply);
  CHECK(close(values.download(), {0, 0, 1 - std::exp(1.0), -1}));
}
