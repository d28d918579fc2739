// Calls with segments: against the reference on random scenes, and on the faults that other libraries have had.
#include <axisfold/axisfold.cuh>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "operators.cuh"
#include "scene.hpp"
#include "typed.hpp"

namespace af = axisfold;
using namespace harness;
using Catch::Matchers::ContainsSubstring;
using floats = std::vector<float>;

namespace {

template <class Check>
void check_segments(op operation, Check check, bool rising = true) {
  run_seeds(300, 60, {"partials"}, [&](unsigned seed) {
    scene it(seed, operation, reduced_axes::one);
    CAPTURE(seed, to_string(it.what()));
    if (it.what().extents.empty() || it.what().extents.size() == af::detail::max_rank) return std::string();
    if (operation == op::max_with_index) it.prepare_selection();
    it.draw_segments(rising);
    check(it);
    // A selection has no partials to reach.
    return operation == op::max_with_index ? "partials" : kind_of(it.planned());
  });
}

// The tests share these forms, since each takes long to compile.

void sum_each(const float* x, const af::tensor<float>& y, const af::detail::view& shape, const af::axes& axes,
              const af::segments& cuts, const af::detail::settings& options = {}, side on = side::device) {
  ON_SIDE(sum, x, y, shape, axes, nullptr, options, cuts);
}

void max_each(const float* x, const af::tensor<float>& value, const af::tensor<int>& index,
              const af::detail::view& shape, const af::axes& axes, const af::segments& cuts,
              const af::detail::settings& options = {}, side on = side::device) {
  ON_SIDE(max_with_index, x, value, index, shape, axes, nullptr, options, cuts);
}

void softmax_each(const float* x, const af::tensor<float>& y, const af::detail::view& shape, const af::axes& axes,
                  const af::segments& cuts, const af::detail::settings& options = {}, side on = side::device) {
  ON_SIDE(softmax, x, y, shape, axes, nullptr, options, cuts);
}

void topk_each(const float* x, const af::tensor<float>& value, const af::tensor<int>& index,
               const af::detail::view& shape, const af::axes& axes, int64_t k, const af::segments& cuts,
               const af::detail::settings& options = {}, side on = side::device) {
  ON_SIDE(topk, x, value, index, shape, axes, k, nullptr, options, cuts);
}

/// One axis on the device, with its offsets.
class ragged {
 public:
  ragged(const floats& values, const std::vector<int64_t>& offsets)
      : shape{values.size()}, results{offsets.size() - 1}, x_(values), offsets_(offsets) {}

  [[nodiscard]] const float* x() const { return x_.data(); }
  [[nodiscard]] af::segments cuts() const { return {offsets_.data(), results[0]}; }
  [[nodiscard]] std::size_t count() const { return static_cast<std::size_t>(results[0]); }

  [[nodiscard]] floats sums() const {
    return written<float>(count(), [&](float* y) { sum_each(x(), {y, results}, shape, 0, cuts()); });
  }
  [[nodiscard]] floats logsumexps() const {
    return written<float>(count(), [&](float* y) { af::logsumexp(x(), y, shape, 0, nullptr, cuts()); });
  }
  [[nodiscard]] std::vector<int> winners() const {
    const auto value = output<float>(count());
    return written<int>(count(),
                        [&](int* y) { max_each(x(), {value.data(), results}, {y, results}, shape, 0, cuts()); });
  }

  af::shape shape;
  af::shape results;

 private:
  device_array<float> x_;
  device_array<int64_t> offsets_;
};

constexpr std::array both_sides = {side::host, side::device};

}  // namespace

TEST_CASE("Sums and extremes of segments follow the reference", "[segments][every_kernel]") {
  check_segments(op::argmax, [](scene& it) {
    auto x = it.input<float>();
    auto total = it.result<float>();
    auto value = it.result<float>();
    auto index = it.result<int>();
    for (const side on : both_sides) {
      sum_each(x.pointer(on), total.tensor(on), it.view(), it.axes(), it.segments(on), it.options(on), on);
      max_each(x.pointer(on), value.tensor(on), index.tensor(on), it.view(), it.axes(), it.segments(on), it.options(on),
               on);
    }
    total.require_alike();
    index.require_alike();
    value.require_alike();
  });
}

TEST_CASE("Each byte of a segment is seen once, with its index, by a caller's operator and by argmin", "[segments]") {
  check_segments(op::sum, [](scene& it) {
    auto x = it.input<std::uint8_t>();
    auto kept = it.mask();
    auto y = it.result<std::uint64_t>();
    auto last = it.result<int64_t>();
    ON_BOTH_SIDES(reduce, x.pointer(on), af::outputs(nullptr, y.tensor(on), nullptr, last.tensor(on)), it.view(),
                  it.axes(), operators::census{}, nullptr, it.options(on), it.segments(on), kept.mask(on));
    y.require_same_bits();
    last.require_same_bits();
    ON_BOTH_SIDES(argmin, x.pointer(on), last.tensor(on), it.view(), it.axes(), nullptr, it.options(on),
                  it.segments(on));
    last.require_same_bits();
  });
}

TEST_CASE("The softmax family follows the reference on segments", "[segments][every_kernel]") {
  check_segments(op::softmax, [](scene& it) {
    auto x = it.input<float>();
    auto y = it.output<float>();
    auto added = it.operand<float>();
    auto kept = it.mask();
    auto index = it.result<int>();
    auto logprob = it.result<float>();
    for (const side on : both_sides) {
      softmax_each(x.pointer(on), y.tensor(on), it.view(), it.axes(), it.segments(on), it.options(on), on);
      ON_SIDE(argmax_logprob, x.pointer(on), index.tensor(on), logprob.tensor(on), it.view(), it.axes(), nullptr,
              it.options(on), it.segments(on), added.bias(on), kept.mask(on));
    }
    y.require_alike(2e-5, 1e-25);
    logprob.require_alike(2e-5, 1);
  });
}

TEST_CASE("A backward call follows the reference on segments", "[segments]") {
  check_segments(op::softmax, [](scene& it) {
    auto y = it.input<float>();
    auto dy = it.output<float>();
    auto dx = it.output<float>();
    ON_BOTH_SIDES(softmax_backward, y.pointer(on), dy.tensor(on), dx.tensor(on), it.view(), it.axes(), nullptr,
                  it.options(on), it.segments(on));
    dx.require_alike(2e-5, 1);
  });
}

TEST_CASE("A norm of segments follows the reference, in place and with its line outputs", "[segments]") {
  check_segments(op::rms_norm, [](scene& it) {
    auto x = it.output<float>();
    auto weight = it.operand<float>();
    auto mean = it.result<float>();
    auto factor = it.result<float>();
    weight.overwrite([&] { return 4 * it.random().fraction() - 2; });
    ON_BOTH_SIDES(layer_norm, x.tensor(on), x.tensor(on), it.view(), it.axes(), nullptr, it.options(on),
                  it.segments(on), af::weight(weight.pointer(on), weight.layout()),
                  af::line_outputs(mean.tensor(on), factor.tensor(on)));
    x.require_alike(2e-5, 1);
    mean.require_alike(2e-6, 1);
    factor.require_alike(2e-5);
  });
}

TEST_CASE("The top k of each segment follow the reference", "[segments][every_kernel]") {
  check_segments(op::max_with_index, [](scene& it) {
    const int64_t k = it.draw_k();
    if (k * it.segments(side::host).count * it.what().input().lines() > 20000) return;
    CAPTURE(k);
    auto x = it.input<float>();
    auto value = it.output<float>();
    auto index = it.output<int>();
    for (const side on : both_sides) {
      topk_each(x.pointer(on), value.tensor(on), index.tensor(on), it.view(), it.axes(), k, it.segments(on),
                it.options(on), on);
    }
    index.require_alike();
    value.require_alike();
  });
}

// The sanitizers watch the accesses. Whatever the offsets, an index is on the axis.
TEST_CASE("Falling offsets keep every access in bounds", "[segments][every_kernel]") {
  const auto check = [](scene& it) {
    constexpr side on = side::device;
    auto x = it.input<float>();
    auto y = it.output<float>();
    auto value = it.result<float>();
    auto index = it.result<int>();
    index.overwrite([] { return -1; });
    softmax_each(x.pointer(on), y.tensor(on), it.view(), it.axes(), it.segments(on), it.options(on));
    max_each(x.pointer(on), value.tensor(on), index.tensor(on), it.view(), it.axes(), it.segments(on), it.options(on));
    const auto length = static_cast<double>(it.what().input().length());
    const auto found = index.numbers(on);
    REQUIRE(std::all_of(found.begin(), found.end(), [&](double at) { return at >= -1 && at < length; }));
  };
  check_segments(op::softmax, check, /*rising=*/false);

  const ragged falling({1, 2, 3}, {2, 1, 3});
  const auto value = output<float>(2);
  const auto index = output<int>(2);
  topk_each(falling.x(), {value.data(), {2, 1}}, {index.data(), {2, 1}}, falling.shape, 0, 1, falling.cuts());
  CHECK(index.download() == std::vector{-1, 2});
}

TEST_CASE("Empty segments give the results of length 0", "[segments]") {
  const ragged some({1, 2, 3}, {0, 0, 3, 3});
  CHECK(some.sums() == floats{0, 6, 0});
  CHECK(some.winners() == std::vector{-1, 2, -1});
  const floats logsumexps = some.logsumexps();
  CHECK(floats{logsumexps[0], logsumexps[2]} == floats{-INFINITY, -INFINITY});

  const ragged none({}, {0, 0});
  CHECK(none.sums() == floats{0});
  CHECK(none.winners() == std::vector{-1});

  const auto value = output<float>(6);
  const auto index = output<int>(6);
  topk_each(some.x(), {value.data(), {3, 2}}, {index.data(), {3, 2}}, some.shape, 0, 2, some.cuts());
  CHECK(index.download() == std::vector{-1, -1, 2, 1, -1, -1});
}

TEST_CASE("Each segment has its own maximum, which may be negative or -inf", "[segments]") {
  const ragged negative({-0.1F, -0.3F, -0.2F}, {0, 2, 3});
  CHECK(written<float>(2, [&](float* y) { af::amax(negative.x(), y, {3}, 0, nullptr, negative.cuts()); }) ==
        floats{-0.1F, -0.2F});

  const ragged logits({9, 1, -1, -INFINITY, 50, 9}, {1, 3, 5});
  CHECK(close(written<float>(6, [&](float* y) { softmax_each(logits.x(), {y, {6}}, {6}, 0, logits.cuts()); }),
              {0, 0.880797078, 0.119202922, 0, 1, 0}));

  const ragged impossible({0, -INFINITY, -INFINITY}, {1, 3});
  CHECK(impossible.logsumexps() == floats{-INFINITY});
  CHECK(impossible.winners() == std::vector{1});
}

TEST_CASE("Calls with two results take segments too", "[segments]") {
  const ragged some({9, 1, 3, -2, 4, 4}, {1, 3, 6});
  const auto first = output<float>(2);
  const auto second = output<float>(2);
  af::aminmax(some.x(), first.data(), second.data(), {6}, 0, nullptr, some.cuts());
  CHECK(first.download() == floats{1, -2});
  CHECK(second.download() == floats{3, 4});
  af::var_mean(some.x(), first.data(), second.data(), {6}, 0, nullptr, some.cuts());
  CHECK(close(first.download(), {2, 12}));
  CHECK(close(second.download(), {2, 2}));

  const device_array<float> scales({1, 0.5});
  const auto index = output<int>(2);
  af::topk_softmax(some.x(), first.data(), index.data(), {6}, 0, 1, nullptr, some.cuts(),
                   af::line_scales{scales.data()});
  CHECK(index.download() == std::vector{2, 4});
  CHECK(close(first.download(), {1 / (1 + std::exp(-2.0)), 1 / (2 + std::exp(-3.0))}));
}

TEST_CASE("Ones add up to the lengths, however skewed those are", "[segments]") {
  const int64_t size = device_is_fast() ? 1 << 24 : 1 << 15;
  for (const int64_t longest : {int64_t{4}, size / 2, size}) {
    std::vector<int64_t> offsets = {0};
    floats lengths;
    while (offsets.back() < size) {
      const int64_t length = offsets.back() == (size - longest) / 8 * 4 ? longest : 4;
      offsets.push_back(offsets.back() + length);
      lengths.push_back(static_cast<float>(length));
    }
    CHECK((ragged(floats(static_cast<std::size_t>(size), 1), offsets).sums() == lengths));
  }
}

TEST_CASE("A thread's share may be longer than its accumulator can count", "[segments]") {
  constexpr int length = 140'000;
  const device_array<int> offsets({1, 32'760, 32'769, 32'769, 131'100, length});
  af::detail::tuning tuned;
  tuned.segment_steps = tuned.least_direct_steps = 2 * length;
  af::detail::settings options;
  options.tuned = &tuned;
  for (const int peak : {32'769, 65'530, 65'540, 131'099}) {
    std::vector<__half> numbers(length, __float2half(1));
    numbers[static_cast<std::size_t>(peak)] = __float2half(2);
    const device_array<__half> x(numbers);
    CHECK(written<int>(5, [&](int* index) {
            af::argmax(x.data(), index, {length}, 0, nullptr, options, af::segments{offsets.data(), 5});
          }) == std::vector{1, 32'760, -1, peak, 131'100});
  }
}

TEST_CASE("Misuse of segments gets one clear error, and nothing is written", "[segments][misuse]") {
  const ragged some({1, 2, 3, 4}, {0, 1, 2});
  const auto y = output<float>(4);
  const int* nowhere = nullptr;
  CHECK_THROWS_WITH(sum_each(some.x(), {y.data(), {2}}, {2, 2}, {0, 1}, some.cuts()),
                    ContainsSubstring("2 reduced axes"));
  CHECK_THROWS_WITH(sum_each(some.x(), {y.data(), {2}}, {4}, 0, {nowhere, -1}), ContainsSubstring("a count of -1"));
  CHECK_THROWS_WITH(sum_each(some.x(), {y.data(), {2}}, {4}, 0, {nowhere, 2}), ContainsSubstring("offsets"));
  CHECK_THROWS_WITH(sum_each(some.x(), {y.data(), {4}}, {4}, 0, some.cuts()), ContainsSubstring("shape"));
  CHECK_THROWS_WITH(sum_each(some.x(), {y.data(), {2}}, {4}, 0, {reinterpret_cast<const int*>(y.data()), 2}),
                    ContainsSubstring("overlap"));
  CHECK(y.download() == floats(4, -77));
}
