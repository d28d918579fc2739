// Cross-entropy and the backward calls against the reference and finite differences, and on other libraries' faults.
#include <axisfold/softmax.cuh>
#include <axisfold/training.cuh>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <numeric>

#include "selection.hpp"

namespace af = axisfold;
using namespace harness;
using Catch::Matchers::ContainsSubstring;
using bf16 = __nv_bfloat16;

namespace {

/// `call(side, targets, loss, options...)` is a cross-entropy on `x`. Unless it `Smooths`, it has class weights.
template <class Loss, bool Smooths = true, class Call>
void check_loss(scene& it, double tolerance, Call call) {
  generator& random = it.random();
  const int64_t length = it.what().input().length();
  const auto ignored = random.pick<int64_t>({-100, 0, 255});
  auto targets = it.per_line<int>([&] {
    return static_cast<double>(random.one_in(6) ? random.pick<int64_t>({ignored, ignored, -1, length, INT32_MIN})
                                                : random.between(0, length - 1));
  });
  auto weights = it.per_line<float>([&] { return random.pick<double>({1, 0, -2, 0.25}); });
  auto loss = it.line_output<Loss>();
  [[maybe_unused]] const af::label_smoothing smoothing{random.pick<double>({0, 0.1, 0.1})};
  std::vector<float> per_class(static_cast<std::size_t>(length));
  for (float& weight : per_class) weight = random.pick<float>({1, 0.5F, 0, -1});
  const device_array<float> on_device(per_class);
  for (const side on : {side::host, side::device}) {
    if constexpr (Smooths) {
      call(on, targets.tensor(on), loss.tensor(on), weights.tensor(on), it.options(on), af::ignore_index{ignored},
           smoothing);
    } else {
      call(on, targets.tensor(on), loss.tensor(on), weights.tensor(on), it.options(on), af::ignore_index{ignored},
           af::class_weights{on == side::host ? per_class.data() : on_device.data()});
    }
  }
  loss.require_alike(tolerance, 1);
}

/// The magnitude of a gradient's terms is at most about the weight times the scale.
double greatest_term(scene& it) { return 2 * (it.options(side::host).line_scales ? 4.1 : it.what().options.scale); }

template <class T>
std::vector<double> as_doubles(const device_array<T>& array) {
  std::vector<double> numbers;
  for (const T& element : array.download()) numbers.push_back(af::detail::loops::number_of(element));
  return numbers;
}

/// Requires that `gradient` is the slope of `f` at `x`, by central differences.
template <class Function>
void require_slopes(const std::vector<double>& x, const std::vector<double>& gradient, Function f) {
  constexpr double step = 1e-5;
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::vector<double> above = x;
    std::vector<double> below = x;
    above[i] += step;
    below[i] -= step;
    const double slope = (f(above) - f(below)) / (2 * step);
    REQUIRE(std::abs(gradient[i] - slope) <= 1e-7 * std::max(std::abs(slope), 0.1));
  }
}

/// Requires the smoothed loss of target 0 on every kind of plan, with the line as a row and as a column.
template <class T>
void require_smoothed_loss(const std::vector<double>& line, double smoothing, double wanted, double scale = 1) {
  const double tolerance = (sizeof(T) == 8 ? 1e-12 : 2e-5) * std::max(1.0, std::abs(wanted));
  const int target = 0;
  double on_host = NAN;
  af::reference::cross_entropy(line.data(), &target, &on_host, {line.size()}, 0, af::label_smoothing{smoothing},
                               af::scale{scale});
  REQUIRE(std::abs(on_host - wanted) <= tolerance);

  constexpr std::size_t copies = 3;
  const device_array<int> targets(std::vector<int>(copies, target));
  generator random(static_cast<unsigned>(line.size()));
  for (int way = 0; way < 16; ++way) {
    const int axis = way % 2;
    std::vector<double> numbers(copies * line.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = line[axis == 0 ? i / copies : i % line.size()];
    const auto x = on_device<T>(numbers);
    const auto dx = output<T>(numbers.size());
    const auto loss = output<T>(copies);
    const auto tuned = way < 4 ? af::detail::tuning{} : random.tiny_tuning();
    af::detail::settings options;
    options.tuned = &tuned;
    if (way / 2 == 1) options.strategy = af::detail::strategy_kind::thread_per_output;
    const auto run = [&](auto... gradient) {
      af::cross_entropy(x.data(), targets.data(), af::tensor(loss.data(), {copies}),
                        axis == 0 ? af::shape{line.size(), copies} : af::shape{copies, line.size()}, axis, nullptr,
                        options, af::label_smoothing{smoothing}, af::scale{scale}, gradient...);
    };
    if constexpr (sizeof(T) == 8) run();
    if constexpr (sizeof(T) == 4) run(af::gradient{dx.data()});
    for (const double got : loss.download()) {
      CAPTURE(way, got, wanted);
      REQUIRE(std::abs(got - wanted) <= tolerance);
    }
  }
}

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

TEST_CASE("Cross-entropy and its gradient follow the reference", "[training][every_kernel]") {
  check_scenes(op::softmax, reduced_axes::one, [](scene& it) {
    auto x = it.input<float>();
    auto dx = it.output<float>();
    check_loss<float>(it, 2e-5, [&](side on, auto targets, auto loss, auto weights, const auto&... options) {
      ON_SIDE(cross_entropy, x.pointer(on), targets, loss, it.view(), it.axes(), nullptr, options...,
              af::gradient{dx.tensor(on), weights});
    });
    dx.require_alike(2e-5, greatest_term(it));
  });
}

TEST_CASE("Cross-entropy overwrites 16-bit logits with their gradient, under a bias and masks",
          "[training][every_kernel]") {
  check_scenes(op::softmax, reduced_axes::one, [](scene& it) {
    auto x = it.output<bf16>();
    auto bias = it.operand<bf16>();
    auto mask = it.mask();
    check_loss<float, false>(it, 2e-5, [&](side on, auto targets, auto loss, auto weights, const auto&... options) {
      ON_SIDE(cross_entropy, x.tensor(on), targets, loss, it.view(), it.axes(), nullptr, options...,
              af::gradient{x.tensor(on), weights}, bias.bias(on), mask.mask(on));
    });
    x.require_alike(0x1p-7, greatest_term(it) / 100);
  });
}

TEST_CASE("Cross-entropy without a gradient follows the reference", "[training][every_kernel]") {
  check_scenes(op::logsumexp, reduced_axes::one, [](scene& it) {
    auto x = it.input<double>();
    check_loss<double>(it, 1e-12, [&](side on, auto targets, auto loss, auto /*weights*/, const auto&... options) {
      ON_SIDE(cross_entropy, x.pointer(on), targets, loss, it.view(), it.axes(), nullptr, options...);
    });
  });
}

TEST_CASE("The backward calls follow the reference, whatever the incoming gradient's strides",
          "[training][every_kernel]") {
  check_scenes(op::softmax, reduced_axes::any, [](scene& it) {
    auto y = it.input<bf16>();
    auto dy = it.operand<bf16>();
    auto dx = it.output<float>();
    ON_BOTH_SIDES(softmax_backward, y.pointer(on), dy.tensor(on), dx.tensor(on), it.view(), it.axes(), nullptr,
                  it.options(on));
    dx.require_alike(2e-5, 1e-30);  // The sums of these small integers are exact.
  });
  check_scenes(op::softmax, reduced_axes::any, [](scene& it) {
    auto y = it.input<float>();
    auto dy = it.output<float>();
    auto mask = it.mask();
    y.overwrite([&] { return it.random().one_in(9) ? -HUGE_VAL : -20 * it.random().fraction(); });
    ON_BOTH_SIDES(log_softmax_backward, y.pointer(on), dy.tensor(on), dy.tensor(on), it.view(), it.axes(), nullptr,
                  it.options(on), mask.mask(on));
    dy.require_alike(2e-5, 4 * greatest_term(it));
  });
}

TEST_CASE("Gradients match finite differences in double", "[training]") {
  const std::vector<double> x = {0.3, -1.2, 2, 0.7, -0.4, 1.1};
  const std::vector<double> dy = {1, -2, 0.5, 3, 0, -1};
  const int axis = GENERATE(0, 1);
  const af::scale scale{1.7};
  const device_array<double> logits(x);
  const device_array<double> incoming(dy);
  const auto y = output<double>(6);
  const auto dx = output<double>(6);
  std::vector<double> result(6);

  const std::vector<int64_t> targets = {1, 0, 1};
  const device_array<int64_t> given(targets);
  af::cross_entropy(logits.data(), given.data(), y.data(), {2, 3}, axis, nullptr, scale, af::label_smoothing{0.2},
                    af::gradient{dx.data(), incoming.data()});
  require_slopes(x, dx.download(), [&](const std::vector<double>& moved) {
    std::vector<double> losses(6);
    af::reference::cross_entropy(moved.data(), targets.data(), losses.data(), {2, 3}, axis, scale,
                                 af::label_smoothing{0.2});
    return dot(losses, dy);
  });

  af::reference::softmax(x.data(), result.data(), {2, 3}, axis, scale);
  copy(y.data(), result.data(), sizeof(double) * 6);
  af::softmax_backward(y.data(), incoming.data(), dx.data(), {2, 3}, axis, nullptr, scale,
                       af::strategy::thread_per_output);
  require_slopes(x, dx.download(), [&](const std::vector<double>& moved) {
    af::reference::softmax(moved.data(), result.data(), {2, 3}, axis, scale);
    return dot(result, dy);
  });

  af::reference::log_softmax(x.data(), result.data(), {2, 3}, axis, scale);
  copy(y.data(), result.data(), sizeof(double) * 6);
  af::log_softmax_backward(y.data(), incoming.data(), dx.data(), {2, 3}, axis, nullptr, scale,
                           af::strategy::thread_per_output);
  require_slopes(x, dx.download(), [&](const std::vector<double>& moved) {
    af::reference::log_softmax(moved.data(), result.data(), {2, 3}, axis, scale);
    return dot(result, dy);
  });
}

TEST_CASE("An ignored or stray target is never used as an index", "[training]") {
  const device_array<float> x({0, 0, 0, NAN, 1, 2, 0, 0, 0});
  const auto loss = output<float>(3);
  const auto dx = output<float>(9);
  const auto run = [&](const std::vector<int64_t>& targets, const af::shape& extents, auto... options) {
    const device_array<int64_t> given(targets);
    af::cross_entropy(x.data(), given.data(), af::tensor(loss.data(), {3}), extents, 1, nullptr, af::detail::settings{},
                      af::gradient{dx.data()}, options...);
    return loss.download();
  };

  const auto losses = run({0, 255, 3}, {3, 3}, af::ignore_index{255}, af::label_smoothing{0.1});
  const auto gradients = dx.download();
  CHECK(close({losses[0], losses[1]}, {std::log(3.0), 0}));
  CHECK(close({gradients.begin(), gradients.begin() + 6}, {-0.6, 0.3, 0.3, 0, 0, 0}));
  CHECK((std::isnan(losses[2]) && std::isnan(gradients[6]) && std::isnan(gradients[8])));

  CHECK(run({-100, -100, -100}, {3, 3}) == std::vector<float>(3));
  CHECK(dx.download() == std::vector<float>(9));
  CHECK(std::isnan(run({INT64_MAX, INT64_MIN, -100}, {3, 3})[1]));
  const auto of_empty_lines = run({-100, 0, -100}, {3, 0});
  CHECK((of_empty_lines[0] == 0 && std::isnan(of_empty_lines[1])));
  CHECK_THROWS_WITH(run({0, 0, 0}, {3, 3}, af::label_smoothing{2}),
                    ContainsSubstring("label_smoothing 2 is out of range"));
}

TEST_CASE("Each class's share of a smoothed loss has its own weight, and an ignored target has none", "[training]") {
  const device_array<float> x({1, 2, 3, 1, 2, 3, 1, 2, 3});
  const device_array<float> weights({1, 2, 4});
  const device_array<int> targets({0, 2, -100});
  const auto loss = output<float>(3);
  const auto dx = output<float>(9);
  const auto run = [&](const float* per_class, auto... smoothing) {
    af::cross_entropy(x.data(), targets.data(), loss.data(), {3, 3}, 1, nullptr, af::strategy::thread_per_output,
                      af::gradient{dx.data()}, af::class_weights{per_class}, smoothing...);
    return dx.download();
  };

  auto gradients = run(weights.data(), af::label_smoothing{0.3});
  CHECK(close(loss.download(), {2.370648, 1.826621, 0}));
  CHECK(close({gradients.begin(), gradients.begin() + 3}, {-0.6739572, 0.1426199, 0.5313373}));
  gradients = run(weights.data());
  CHECK(close(loss.download(), {2.407606, 1.630424, 0}));
  CHECK(close({gradients.begin() + 3, gradients.end()}, {0.3601223, 0.9789139, -1.339036, 0, 0, 0}));
  CHECK_THROWS_WITH(run(nullptr), ContainsSubstring("the class_weights pointer is null"));
}

TEST_CASE("Class weights may have the type of 16-bit logits", "[training]") {
  const auto x = on_device<bf16>({1, 2, 3, 1, 2, 3});
  const auto weights = on_device<bf16>({1, 2, 4});
  const device_array<int> targets({0, 2});
  const auto require_right = [](const std::vector<float>& loss, const std::vector<float>& dx) {
    CHECK(close(loss, {2.370648, 1.826621}));
    CHECK(close({dx.begin(), dx.begin() + 3}, {-0.6739572, 0.1426199, 0.5313373}));
  };

  const auto loss = output<float>(2);
  const auto dx = output<float>(6);
  af::cross_entropy(x.data(), targets.data(), loss.data(), {2, 3}, 1, nullptr, af::strategy::thread_per_output,
                    af::gradient{dx.data()}, af::class_weights{weights.data()}, af::label_smoothing{0.3});
  require_right(loss.download(), dx.download());

  std::vector<float> host_loss(2, NAN);
  std::vector<float> host_dx(6, NAN);
  af::reference::cross_entropy(x.download().data(), targets.download().data(), host_loss.data(), {2, 3}, 1,
                               af::gradient{host_dx.data()}, af::class_weights{weights.download().data()},
                               af::label_smoothing{0.3});
  require_right(host_loss, host_dx);
}

TEST_CASE("A smoothed loss keeps its bound however large the logits", "[training]") {
  const double of_three = std::log(1 + std::exp(-3.0) + std::exp(-2.0)) + 0.1 * 5 / 3;
  require_smoothed_loss<float>({1e6 + 2, 1e6 - 1, 1e6}, 0.1, of_three);
  require_smoothed_loss<double>({1e15 + 2, 1e15 - 1, 1e15}, 0.1, of_three);
  require_smoothed_loss<float>({0x1p-100, -0x1p-101, 0}, 0.1, of_three, 0x1p101);
  require_smoothed_loss<float>({2e38, 2e38}, 0.1, std::log(2.0));
  require_smoothed_loss<double>({1e308, 1e308}, 0.1, std::log(2.0));
  require_smoothed_loss<float>({2e38, -2e38}, 0.1, 2e37);
  require_smoothed_loss<float>({-2e38, 2e38}, 0.5, 3e38);
  require_smoothed_loss<double>({-1e308, 1e308}, 0.5, 1.5e308);

  std::vector<double> rising(900);
  for (std::size_t i = 0; i < rising.size(); ++i) rising[i] = 1e6 + static_cast<double>(i);
  require_smoothed_loss<float>(rising, 1, 449.5 - std::log(1 - std::exp(-1.0)));
  std::vector<double> far_below(900, -3e38);
  far_below[0] = 0;
  require_smoothed_loss<float>(far_below, 0.5, 1.5e38 * 899 / 900);
}

TEST_CASE("The target's 1 comes off before the gradient is rounded", "[training]") {
  const device_array<bf16> x({bf16(0.0F), bf16(8.0F)});
  const device_array<int> target({1});
  const auto loss = output<float>(1);
  af::cross_entropy(x.data(), target.data(), loss.data(), {2}, 0, nullptr, af::gradient{x.data()},
                    af::strategy::block_per_output);
  const double miss = 1 / (1 + std::exp(8.0));  // In 16 bits, the probability itself rounds to 1.
  CHECK(std::abs(as_doubles(x)[1] + miss) < miss / 100);
}

TEST_CASE("A backward call's pointer to a gradient is dense, even where the output is pitched", "[training]") {
  const std::vector<float> y = {0.5F, 0.5F, NAN, 0.25F, 0.75F};
  const std::vector<float> dy = {1, 0, 0, 1};
  std::vector<float> dx(4, -77);
  af::reference::softmax_backward(y.data(), dy.data(), dx.data(), af::strided({2, 2}, {3, 1}), 1);
  CHECK(close(dx, {0.25, -0.25, -0.1875, 0.1875}));
}
