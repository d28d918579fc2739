// rms_norm and layer_norm: against the reference on random scenes, and against known values on every plan.
#include <axisfold/norm.cuh>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "scene.hpp"
#include "typed.hpp"

namespace af = axisfold;
using Catch::Matchers::ContainsSubstring;
using harness::device_array;
using harness::op;
using harness::output;
using harness::reduced_axes;
using harness::scene;
using harness::side;
using bf16 = __nv_bfloat16;
using numbers = std::vector<double>;

namespace {

constexpr auto simply = af::strategy::thread_per_output;

template <class T>
device_array<T> on_device(const numbers& values) {
  std::vector<T> elements(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) af::detail::loops::store_number(elements[i], values[i]);
  return device_array<T>(elements);
}

/// Each is to be within `tolerance` times the greater of its wanted value and `least`.
template <class T>
void require_near(const device_array<T>& array, const numbers& wanted, double tolerance = 0, double least = 0) {
  const auto got = array.download();
  REQUIRE(got.size() == wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double number = af::detail::loops::number_of(got[i]);
    if (!(std::abs(number - wanted[i]) <= tolerance * std::max(std::abs(wanted[i]), least))) {
      FAIL("element " << i << " is " << number << ", not " << wanted[i]);
    }
  }
}

/// Calls `check(spread, shape, axis, settings)` for plans of every geometry, on lines that repeat some values and on
/// columns that do. `spread(values)` makes such a tensor.
template <class Check>
void on_every_plan(std::size_t period, Check check) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    harness::generator random(seed);
    const af::detail::tuning tuned = seed < 4 ? af::detail::tuning{} : random.tiny_tuning();
    af::detail::settings options;
    options.tuned = &tuned;
    const std::size_t length = period * random.pick<std::size_t>({1, 3, 16, 201});
    const std::size_t lines = random.pick<std::size_t>({1, 5, 24});
    const int axis = static_cast<int>(seed % 2);
    const auto spread = [&](const numbers& values) {
      numbers all(lines * length);
      for (std::size_t i = 0; i < all.size(); ++i) all[i] = values[(axis == 1 ? i : i / lines) % period];
      return all;
    };
    CAPTURE(seed, length, lines);
    check(spread, axis == 1 ? af::shape{lines, length} : af::shape{length, lines}, axis, options);
  }
}

// The tests share these two forms, since each takes long to compile.

void add_and_normalize(const af::tensor<bf16>& x, const af::tensor<bf16>& y, const af::tensor<bf16>& sum,
                       const af::tensor<float>& weight, const af::detail::view& shape, const af::axes& axes,
                       const af::detail::settings& options, side on = side::device) {
  ON_SIDE(rms_norm, x, y, shape, axes, nullptr, options, af::weight(weight.data, weight.layout), af::residual{sum},
          af::epsilon{1e-6});
}

void standardize(const float* x, const af::tensor<float>& y, const af::tensor<float>& weight,
                 const af::tensor<float>& shift, const af::tensor<float>& mean, const af::tensor<float>& factor,
                 const af::detail::view& shape, const af::axes& axes, const af::detail::settings& options,
                 side on = side::device) {
  ON_SIDE(layer_norm, x, y, shape, axes, nullptr, options, af::weight(weight.data, weight.layout),
          af::shift(shift.data, shift.layout), af::line_outputs(mean, factor));
}

/// The second form, with one weight and one shift for all.
device_array<float> standardized(const numbers& x, const af::detail::view& shape, const af::axes& axes,
                                 const af::detail::settings& options = {}, float weight = 1, float shift = 0) {
  const auto input = on_device<float>(x);
  const device_array<float> terms({weight, shift});
  af::detail::domain all;
  static_cast<void>(af::detail::check_view("", shape, axes, all));
  for (int i = 0; i < all.rank; ++i) all.extents[i] = all.reduced[i] ? 1 : all.extents[i];
  const af::tensor<float> none(nullptr, af::shape(all.extents, all.rank));
  auto y = output<float>(x.size());
  standardize(input.data(), {y.data(), shape}, {terms.data(), {}}, {terms.data() + 1, {}}, none, none, shape, axes,
              options);
  return y;
}

}  // namespace

TEST_CASE("rms_norm with a residual follows the reference", "[norm][every_kernel]") {
  check_scenes(op::rms_norm, reduced_axes::any,
               [](scene& it) {
                 auto x = it.output<bf16>();
                 auto sum = it.random().one_in(3) ? it.output<bf16>() : it.output_like<bf16>(x);
                 auto y = it.output<bf16>();
                 auto weight = it.operand<float>();
                 auto& written = it.random().one_in(2) ? x : y;
                 for (const side on : {side::host, side::device}) {
                   add_and_normalize(x.tensor(on), written.tensor(on), sum.tensor(on), weight.tensor(on), it.view(),
                                     it.axes(), it.options(on), on);
                 }
                 sum.require_alike();
                 written.require_alike(0x1p-7);
               },
               {"columns"});
}

TEST_CASE("layer_norm follows the reference, with its line outputs", "[norm][every_kernel]") {
  check_scenes(op::rms_norm, reduced_axes::any,
               [](scene& it) {
                 auto x = it.input<float>();
                 auto y = it.output<float>();
                 auto weight = it.operand<float>();
                 auto shift = it.operand<float>();
                 auto mean = it.result<float>();
                 auto factor = it.result<float>();
                 // An infinite weight would turn the rounding of a deviation of 0 into an infinity.
                 weight.overwrite([&] { return 4 * it.random().fraction() - 2; });
                 for (const side on : {side::host, side::device}) {
                   standardize(x.pointer(on), y.tensor(on), weight.tensor(on), shift.tensor(on), mean.tensor(on),
                               factor.tensor(on), it.view(), it.axes(), it.options(on), on);
                 }
                 y.require_alike(2e-5, 1);
                 mean.require_alike(2e-6, 1);
                 factor.require_alike(2e-5);
               },
               {"columns"});
}

TEST_CASE("The statistics see the residual as it was stored, on every plan", "[norm]") {
  on_every_plan(2, [](auto spread, const af::shape& shape, int axis, const af::detail::settings& options) {
    const auto x = on_device<bf16>(spread({1, 1}));
    const auto sum = on_device<bf16>(spread({0x1p-8, 3 * 0x1p-8}));
    const device_array<float> weight({1});
    add_and_normalize({x.data(), shape}, {x.data(), shape}, {sum.data(), shape}, {weight.data(), {}}, shape, axis,
                      options);
    require_near(sum, spread({1, 1.015625}));
    require_near(x, spread({0.9921875, 1.0078125}));
  });
}

TEST_CASE("A weight keeps its own precision, and squares do not overflow", "[norm]") {
  on_every_plan(2, [](auto spread, const af::shape& shape, int axis, const af::detail::settings& options) {
    for (const double size : {1.0, 0x1p80}) {
      const auto x = on_device<bf16>(spread({size, 3 * size}));
      const auto sum = on_device<bf16>(spread({0, 0}));
      const device_array<float> weight({16.8125F});
      add_and_normalize({x.data(), shape}, {x.data(), shape}, {sum.data(), shape}, {weight.data(), {}}, shape, axis,
                        options);
      require_near(x, spread({7.53125, 22.5}));
    }
  });

  const auto halves = on_device<__half>({300, -400});
  const auto y = output<float>(2);
  const auto factor = output<float>(1);
  af::rms_norm(halves.data(), y.data(), {2}, 0, nullptr, simply, af::line_outputs(factor.data()));
  require_near(y, {0.848528137, -1.13137085}, 2e-6);
  require_near(factor, {0.00282842712}, 2e-6);
}

TEST_CASE("layer_norm is accurate however large the mean, and a constant line gives exactly the shift", "[norm]") {
  const double score = 1 / std::sqrt(2.0 / 3 + 1e-5);
  on_every_plan(3, [&](auto spread, const af::shape& shape, int axis, const af::detail::settings& options) {
    require_near(standardized(spread({1, 2, 3}), shape, axis, options), spread({-score, 0, score}), 2e-5, 1);
    // The mean of these is not a float.
    const double third = 1 / std::sqrt(2.0 / 9 + 1e-5) / 3;
    require_near(standardized(spread({16e6, 16e6, 16e6 + 1}), shape, axis, options),
                 spread({-third, -third, 2 * third}), 2e-5);
    require_near(standardized(spread({0x1p70, 0x2p70, 0x3p70}), shape, axis, options),
                 spread({-std::sqrt(1.5), 0, std::sqrt(1.5)}), 2e-5, 1);
    for (const double constant : {0.1, -1234567.0, 3e38}) {
      require_near(standardized(spread({constant, constant, constant}), shape, axis, options, 1e6F, 0.25F),
                   spread({0.25, 0.25, 0.25}));
    }
  });
}

TEST_CASE("A group norm keeps to its groups, and to the layout that its output names", "[norm]") {
  const double score = std::sqrt(1.5);
  require_near(standardized({1, 2, 3, 10, 20, 30}, {1, 2, 3, 1}, {2, 3}), {-score, 0, score, -score, 0, score}, 2e-5,
               1);
  require_near(standardized(numbers(189, 7.3), {7, 27, 1, 1}, {2, 3}, {}, 3, -2), numbers(189, -2));
  // Two pixels of two groups of two channels, with the channels last.
  require_near(standardized({0, 0, 50, 10, 2, 2, 10, 50}, af::strided({1, 2, 2, 2}, {8, 2, 1, 4}), {2, 3}),
               {-1, -1, 1, -1, 1, 1, -1, 1}, 2e-5);
  const std::size_t side = harness::device_is_fast() ? 513 : 33;
  const numbers constant(4 * side * 1025, 0.7);
  require_near(standardized(constant, {1, 4, side, 1025}, {2, 3}, {}, 1, 5), numbers(constant.size(), 5));
}

TEST_CASE("A bias joins the residual before it is rounded, and a mask removes elements from both outputs", "[norm]") {
  const auto x = on_device<bf16>({1, 1, NAN, 1});
  const auto added = on_device<float>({0x1p-8, 2, 0, 4});
  const auto kept = on_device<std::uint8_t>({1, 1, 0, 1});
  const auto shift = on_device<bf16>({10});
  const auto sum = on_device<bf16>({0x1p-8, 0, NAN, -4});
  const auto y = output<float>(4);
  af::rms_norm(x.data(), y.data(), {4}, 0, nullptr, simply, af::bias(added.data(), {4}), af::mask(kept.data(), {4}),
               af::residual{sum.data()}, af::shift(shift.data(), {1}), af::epsilon{0});
  require_near(sum, {1.0078125, 3, 0, 1});
  const double root = std::sqrt((1.0078125 * 1.0078125 + 9 + 1) / 3);
  require_near(y, {1.0078125 / root + 10, 3 / root + 10, 0, 1 / root + 10}, 2e-6);
}

TEST_CASE("layer_norm keeps the precision of double", "[norm]") {
  const auto x = on_device<double>({1e15, 1e15, 1e15 + 1, 5, 5, 5});
  const auto mean = output<double>(2);
  af::layer_norm(x.data(), x.data(), {2, 3}, 1, nullptr, simply, af::epsilon{1e-320},
                 af::line_outputs(mean.data(), nullptr));
  require_near(x, {-std::sqrt(0.5), -std::sqrt(0.5), std::sqrt(2.0), 0, 0, 0}, 1e-12);
  require_near(mean, {1e15 + 1.0 / 3, 5}, 2e-16);
}

TEST_CASE("Misuse of a norm gets one clear error, and nothing is written", "[norm][misuse]") {
  const auto x = output<bf16>(6);
  const auto sum = output<bf16>(7);
  const auto weight = output<float>(3);
  const af::tensor input(x.data(), {2, 3});
  const af::tensor weights(weight.data(), {3});
  const auto call = [&](const af::tensor<bf16>& y, const af::tensor<bf16>& residual, const af::tensor<float>& factors) {
    add_and_normalize(input, y, residual, factors, {2, 3}, 1, {});
  };
  CHECK_THROWS_WITH(call(input, {sum.data(), {3}}, weights),
                    "axisfold::rms_norm: the residual has shape [3]; expected [2, 3]");
  CHECK_THROWS_WITH(call(input, {nullptr, {2, 3}}, weights), ContainsSubstring("the residual pointer is null"));
  CHECK_THROWS_WITH(call({sum.data() + 1, {2, 3}}, {sum.data(), {2, 3}}, weights), ContainsSubstring("overlaps"));
  CHECK_THROWS_WITH(call(input, input, weights), ContainsSubstring("the residual at"));
  CHECK_THROWS_WITH(call(input, {sum.data(), {2, 3}}, {weight.data(), {2}}),
                    ContainsSubstring("the weight of shape [2] does not broadcast"));
  const double epsilon = GENERATE(-1e-9, HUGE_VAL, std::nan(""));
  CHECK_THROWS_WITH(af::reference::layer_norm(x.data(), x.data(), {2, 3}, 1, af::epsilon{epsilon}),
                    ContainsSubstring("layer_norm: epsilon"));
  require_near(x, numbers(6, -77));
  require_near(sum, numbers(7, -77));
}
