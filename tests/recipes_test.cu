// The examples' operators for quantization and attention sinks, on the inputs that such kernels often get wrong.
#include <axisfold/reduce.cuh>

#include "../examples/attention_sink.cuh"
#include "../examples/quantizers.cuh"
#include "generator.hpp"
#include "typed.hpp"

namespace af = axisfold;
using namespace harness;
using floats = std::vector<float>;

namespace {

constexpr auto simply = af::strategy::thread_per_output;

struct quantized_rows {
  floats values;
  floats scales;
};

/// Each row has `length` elements.
template <class Out, class Op, class Function>
quantized_rows quantize(const floats& rows, std::size_t length, const Op& op, Function function) {
  const device_array<float> x(rows);
  const auto values = output<Out>(rows.size());
  const auto scales = output<float>(rows.size() / length);
  af::reduce_map(x.data(), values.data(), {rows.size() / length, length}, 1, op, function, nullptr, simply,
                 af::line_outputs(scales.data(), nullptr));
  quantized_rows result{{}, scales.download()};
  for (const Out& value : values.download()) result.values.push_back(static_cast<float>(value));
  return result;
}

quantized_rows to_e4m3(const floats& rows, std::size_t length = 2) {
  return quantize<__nv_fp8_e4m3>(rows, length, quantizers::tight_scale{{}, quantizers::largest_e4m3},
                                 quantizers::to_fp8{});
}

quantized_rows by_powers_of_two(const floats& rows) {
  return quantize<__nv_fp8_e4m3>(rows, 2, quantizers::power_of_two_scale{}, quantizers::to_fp8{});
}

quantized_rows to_int8(const floats& row, float limit) {
  return quantize<std::int8_t>(row, row.size(), quantizers::tight_scale{{}, limit}, quantizers::to_int8{});
}

/// Requires the weights and then the logsumexp of one row, on plans that split it in many ways.
void require_sink(const floats& scores, int length, float sink, std::vector<double> wanted, double logsumexp) {
  wanted.push_back(logsumexp);
  const device_array<float> x(scores);
  const device_array<float> of_head({sink});
  const device_array<int> lengths({length});
  for (unsigned seed = 0; seed < (scores.size() > 1000 ? 4U : 12U); ++seed) {
    const af::detail::tuning tuned = seed == 0 ? af::detail::tuning{} : generator(seed).tiny_tuning();
    af::detail::settings options;
    options.tuned = &tuned;
    const auto got = written<float>(wanted.size(), [&](float* y) {
      af::reduce_map(af::map(sinks::scale_and_pad{0.5F}, x.data(), af::tensor(of_head.data(), {}),
                             af::tensor(lengths.data(), {}), af::coordinate{0}),
                     y, {scores.size()}, 0, sinks::softmax{}, sinks::softmax{}, nullptr, options,
                     af::line_outputs(y + scores.size(), nullptr, nullptr));
    });
    CAPTURE(seed);
    REQUIRE(close(got, wanted));
  }
}

}  // namespace

TEST_CASE("A zero or tiny magnitude gets a finite, positive scale, and zeros stay 0", "[recipes]") {
  for (const quantized_rows& got : {to_e4m3({0, 0, 0, 6.3e-38F}), by_powers_of_two({0, 0, 0, 6.3e-38F})}) {
    CHECK(got.values == floats{0, 0, 0, 5.5F});
    CHECK((got.scales[0] > 0 && std::isfinite(got.scales[0])));
    CHECK(got.scales[1] == FLT_MIN);
  }
  const float tenth = __half2float(__float2half(0.1F));
  const auto wide = quantize<__nv_fp8_e5m2>(
      {0, 0, tenth, tenth}, 4, quantizers::tight_scale{{}, quantizers::largest_e5m2}, quantizers::to_fp8{});
  CHECK(wide.values == floats{0, 0, 57344, 57344});
  CHECK(close(wide.scales, {1.74344e-6}));
}

TEST_CASE("Quantized values round, and neither wrap nor overflow into NaN", "[recipes]") {
  CHECK(to_int8({127, 63.5F, 2.5F, -0.75F}, 127).values == floats{127, 64, 2, -1});
  CHECK(to_int8({127.6F, -127.6F}, 127.6F).values == floats{127, -128});
  const auto capped = quantize<__nv_fp8_e4m3>({500, 1}, 2, quantizers::tight_scale{{}, 500}, quantizers::to_fp8{});
  CHECK(capped.values == floats{448, 1});
}

TEST_CASE("A power-of-two scale is never a step short, and no scale hides NaN or an infinity", "[recipes]") {
  CHECK(by_powers_of_two({1, 458752.03125F, 1, 458752}).scales == floats{2048, 1024});
  const floats special = {1, NAN, NAN, 1, 1, INFINITY, -INFINITY, 1};
  for (const quantized_rows& got : {to_e4m3(special), by_powers_of_two(special)}) {
    for (const float scale : got.scales) CHECK_FALSE(std::isfinite(scale));
  }
}

TEST_CASE("Other rows do not leak into a row's scale", "[recipes]") {
  floats rows(std::size_t{64} * 5);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i] = i < 40 ? std::sin(static_cast<float>(i)) : i % 2 == 0 ? NAN : 1e30F;
  }
  const quantized_rows alone = to_e4m3({rows.begin(), rows.begin() + 40}, 5);
  const quantized_rows among = to_e4m3(rows, 5);
  CHECK(floats(among.values.begin(), among.values.begin() + 40) == alone.values);
  CHECK(floats(among.scales.begin(), among.scales.begin() + 8) == alone.scales);
}

TEST_CASE("A sink enters its softmax once, unscaled, and counts for the maximum", "[recipes]") {
  require_sink({2, 4}, 2, 1, {0.211941558, 0.576116885}, 2.55144471);
  floats late(100'002, -INFINITY);
  std::vector<double> wanted(late.size());
  late[100'000] = 2;
  late[100'001] = 4;
  wanted[100'000] = 0.211941558;
  wanted[100'001] = 0.576116885;
  require_sink(late, 100'002, 1, wanted, 2.55144471);
  require_sink({NAN, 7}, 0, 0.5F, {0, 0}, 0.5);
  require_sink({-40, -40}, 2, 100, {0, 0}, 100);
}
