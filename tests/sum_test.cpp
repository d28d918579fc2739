// The faults that sums, means, variances and ranges are prone to, on every plan.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "ways.hpp"

using namespace harness;

namespace {

/// Every line gives exactly `wanted`, which has a number for each of the call's outputs.
void expect(const std::vector<experiment>& ways, const std::vector<double>& wanted) {
  for (const experiment& it : ways) {
    const outcome result = verify(it);
    const auto values = to_doubles(it.what.value_type(), result.got.values);
    CAPTURE(to_string(it.what), to_string(result.planned));
    REQUIRE(values.size() == wanted.size() * static_cast<std::size_t>(it.what.input().lines()));
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double number = wanted[i * wanted.size() / values.size()];
      CAPTURE(i, values[i], number);
      REQUIRE((std::isnan(number) ? std::isnan(values[i]) : values[i] == number));
    }
  }
}

std::vector<experiment> with_correction(std::vector<experiment> ways, double correction) {
  for (experiment& it : ways) it.what.options.correction = correction;
  return ways;
}

/// The ends of a line of 300, and both sides of the boundaries of vectors, warps and pieces.
const std::vector<std::size_t> positions = {0, 1, 3, 4, 15, 16, 31, 32, 127, 128, 255, 256, 299};

}  // namespace

TEST_CASE("A large mean does not cancel the variance", "[sums]") {
  for (const auto& [element, centre] :
       {std::pair{type::f32, 1e7}, {type::f64, 1e15}, {type::f16, 2000.0}, {type::bf16, 250.0}}) {
    for (const std::size_t length : {4, 400, 4000}) {
      std::vector<double> line(length);
      for (std::size_t i = 0; i < length; ++i) {
        line[i] = centre + std::floor(4 * static_cast<double>(i) / static_cast<double>(length));
      }
      for (const experiment& it : with_correction(every_way(op::var_mean, element, line), 0)) {
        CHECK(std::abs(to_doubles(element, verify(it).got.values)[0] - 1.25) <= 1.25e-4);
      }
    }
  }
}

TEST_CASE("One far element does not spoil a variance, wherever it is", "[sums]") {
  for (const std::size_t position : positions) {
    std::vector<double> line(300, 1e6);
    line[position] = 0;
    for (const experiment& it : every_way(op::var_mean, type::f32, line, 2)) verify(it);
  }
}

TEST_CASE("A constant line has a variance of exactly 0", "[sums]") {
  for (const type element : types_of(op::var_mean)) {
    for (const double number : {0.1, -60001.0, element == type::f16 ? 1e-7 : 3e38}) {
      const double stored = to_doubles(element, from_doubles(element, {number}))[0];
      expect(every_way(op::var_mean, element, std::vector<double>(777, number)), {0, stored});
    }
  }
}

TEST_CASE("A variance is NaN unless the count exceeds the correction", "[sums]") {
  expect(every_way(op::var_mean, type::f32, {3}), {NAN, 3});
  expect(with_correction(every_way(op::var_mean, type::f32, {1, 3}), 2.5), {NAN, 2});
  expect(with_correction(every_way(op::var_mean, type::f32, {1, 3}), 1.5), {4, 2});
}

TEST_CASE("An empty line has sum 0, and mean and variance NaN", "[sums]") {
  expect(every_way(op::sum, type::f32, {}), {0});
  expect(every_way(op::sum, type::i8, {}), {0});
  expect(every_way(op::mean, type::f16, {}), {NAN});
  expect(with_correction(every_way(op::var_mean, type::f64, {}), -1), {NAN, NAN});
}

TEST_CASE("A mean fits where the sum would overflow its type", "[sums]") {
  for (const type element : {type::f16, type::bf16}) {
    const std::vector<double> ones(70000, 1);
    expect(every_way(op::mean, element, ones, 2), {1});
    expect(every_way(op::var_mean, element, ones, 2), {0, 1});
  }
}

TEST_CASE("A sum or a mean that fits does not overflow on the way", "[sums]") {
  for (const auto& [element, large] : {std::pair{type::f32, 0x1p127}, {type::bf16, 0x1p127}, {type::f64, 0x1p1023}}) {
    for (const std::size_t length : {4, 512}) {
      std::vector<double> line(length, large);
      expect(every_way(op::mean, element, line, 2), {large});
      expect(every_way(op::sum, element, line, 2), {HUGE_VAL});
      std::fill(line.begin() + static_cast<std::ptrdiff_t>(length / 2), line.end(), -large);
      line.back() = 0;
      expect(every_way(op::sum, element, line, 2), {large});
      for (const experiment& it : every_way(op::var_mean, element, line, 2)) verify(it);
    }
  }
}

TEST_CASE("A variance that fits does not overflow on the way", "[sums]") {
  const auto require_finite = [](const std::vector<experiment>& ways) {
    for (const experiment& it : ways) REQUIRE(std::isfinite(to_doubles(it.what.element, verify(it).got.values)[0]));
  };
  for (const auto& [element, large] : {std::pair{type::f32, 1e19}, {type::bf16, 1e19}, {type::f64, 1e154}}) {
    require_finite(every_way(op::var_mean, element, {large, -large, large, -large}));
    generator random(0);
    std::vector<double> noise(device_is_fast() ? 1 << 22 : 3000);
    for (double& number : noise) number = large * (random.fraction() - 0.5);
    require_finite(every_plan({{op::var_mean, element, {static_cast<int64_t>(noise.size())}, {0}}, noise}));
    for (const std::size_t position : positions) {
      std::vector<double> line(300, 1);
      line[position] = 15 * large;  // Its square alone does not fit.
      require_finite(every_way(op::var_mean, element, line, 2));
    }
  }
  require_finite(every_way(op::var_mean, type::f32, {1e-18, -1e-18, 2e-18, 0}));
}

TEST_CASE("A few large elements do not take var_mean's mean out of its bound", "[sums]") {
  generator random(0);
  for (const type element : {type::f32, type::f64}) {
    for (const std::size_t length : {2, 9, 16, 36, 72, 73, 137, 1000}) {
      for (const std::ptrdiff_t large : {1, 2, 4, 8}) {
        std::vector<double> line(length, large == 1 ? 0 : 1e-3 * random.fraction());
        std::fill_n(line.begin(), std::min(large, static_cast<std::ptrdiff_t>(length)),
                    large == 1 ? 1.7 : 1 + random.fraction());
        for (const experiment& it : every_way(op::var_mean, element, line, 2)) verify(it);
      }
    }
  }
}

TEST_CASE("A long sum does not drift", "[sums]") {
  const int64_t side = device_is_fast() ? 4500 : 450;
  const auto count = static_cast<std::size_t>(side * side);
  expect(every_plan({{op::mean, type::f32, {side, side}, {0, 1}}, std::vector<double>(count, -1)}, 1), {-1});
  // Every addition of a tenth rounds, and in the same direction.
  for (const experiment& it :
       every_plan({{op::sum, type::f32, {side, side}, {0, 1}}, std::vector<double>(count, 0.1)}, 1)) {
    verify(it);
  }
}

TEST_CASE("Sums of integers do not wrap before 2^64", "[sums]") {
  std::vector<double> all_bytes(256);
  for (std::size_t i = 0; i < all_bytes.size(); ++i) all_bytes[i] = static_cast<double>(i);
  expect(every_way(op::sum, type::u8, all_bytes), {32640});
  expect(every_way(op::sum, type::i32, std::vector<double>(4, 0x1p30)), {0x1p32});
  expect(every_way(op::sum, type::i32, std::vector<double>(4096, -0x1p31)), {-0x1p43});
  expect(every_way(op::sum, type::u16, std::vector<double>(70000, 65535), 2), {70000.0 * 65535});
  expect(every_way(op::sum, type::u64, std::vector<double>(5, 0x1p62)), {0x1p62});
  expect(every_way(op::sum, type::boolean, std::vector<double>(300, 1)), {300});
}

TEST_CASE("Infinities and NaN add as in IEEE arithmetic, wherever they are", "[sums]") {
  for (const type element : types_of(op::mean)) {
    for (const std::size_t position : positions) {
      std::vector<double> line(300, 1);
      line[position] = -HUGE_VAL;
      expect(every_way(op::sum, element, line, 2), {-HUGE_VAL});
      expect(every_way(op::var_mean, element, line, 2), {NAN, -HUGE_VAL});
      line[(position + 150) % 300] = HUGE_VAL;
      expect(every_way(op::mean, element, line, 2), {NAN});
    }
  }
}

TEST_CASE("Both halves of aminmax keep a NaN, wherever it is", "[sums]") {
  for (const type element : types_of(op::aminmax)) {
    if (!is_floating(element)) continue;
    expect(every_way(op::aminmax, element, {NAN, NAN}), {NAN, NAN});
    expect(every_way(op::aminmax, element, {1, -4, 2}), {-4, 2});
    for (const std::size_t position : positions) {
      std::vector<double> line(300, 1);
      line[position] = position % 2 == 0 ? NAN : -NAN;
      expect(every_way(op::aminmax, element, line, 4), {NAN, NAN});
    }
  }
}
