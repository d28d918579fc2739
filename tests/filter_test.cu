// softmax with top_k, top_p and min_p, against the reference.
#include <axisfold/softmax.cuh>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "selection.hpp"

namespace af = axisfold;
using namespace harness;
using Catch::Matchers::ContainsSubstring;
using numbers = std::vector<double>;

namespace {

/// A filter may be off by 1e-5. So each probability is between those that the reference gives for a slightly tighter
/// filter and a slightly looser one, and it is 0 only if the tighter one removes it.
void require_between(const numbers& got, const numbers& tight, const numbers& loose, double tolerance) {
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool is_same = got[i] == tight[i] || got[i] == loose[i] || (std::isnan(got[i]) && std::isnan(loose[i]));
    const double most = tight[i] > 0 ? tight[i] : 2 * loose[i];
    const bool is_close = got[i] >= loose[i] * (1 - tolerance) - 1e-30 && got[i] <= most * (1 + tolerance) + 1e-30;
    if (!is_same && !is_close) FAIL("element " << i << " is " << got[i] << ", not " << loose[i] << " to " << tight[i]);
  }
}

/// The tighter filter is at -1 and the looser one at 1. Neither passes an end of the range.
double nudged(double share, int direction) {
  return share == 0 || share == 1 ? share : std::clamp(share + 1e-5 * direction * share, 0.0, 1.0);
}

/// `call(side, y, filters...)` is a softmax.
template <class Call>
void check_filters(scene& it, Call call) {
  generator& random = it.random();
  const int64_t length = it.what().input().length();
  auto top_k =
      it.per_line<int>([&] { return static_cast<double>(random.between(-1, random.one_in(2) ? 6 : length + 1)); });
  const double top_p = random.one_in(3) ? random.pick<double>({0, 1, 1}) : random.fraction();
  const double min_p = random.one_in(2) ? random.pick<double>({0, 0, 1}) : std::pow(random.fraction(), 4);
  auto y = it.output<float>();
  const auto run = [&](side on, int direction) {
    call(on, y.tensor(on), af::top_k{top_k.tensor(on)}, af::top_p{nudged(top_p, direction)},
         af::min_p{nudged(min_p, -direction)});
    return y.numbers(on);
  };
  const numbers got = run(side::device, 0);
  CAPTURE(top_p, min_p, to_string(it.planned_selection()));
  require_between(got, run(side::host, -1), run(side::host, 1), 2e-5);
}

/// The distribution of one line of floats, made in place.
template <bool Logarithmic = false, class... Options>
numbers distribution(const numbers& logits, const Options&... options) {
  const auto x = on_device<float>(logits);
  if constexpr (Logarithmic) af::log_softmax(x.data(), x.data(), {logits.size()}, 0, nullptr, options...);
  if constexpr (!Logarithmic) af::softmax(x.data(), x.data(), {logits.size()}, 0, nullptr, options...);
  const auto found = x.download();
  return {found.begin(), found.end()};
}

bool is_near(const numbers& got, const numbers& wanted) {
  return std::equal(got.begin(), got.end(), wanted.begin(), wanted.end(), [](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || (std::isfinite(b) && std::abs(a - b) <= 2e-5 * std::abs(b));
  });
}

}  // namespace

TEST_CASE("A filtered softmax matches the reference", "[filters][every_kernel]") {
  check_selections(op::softmax, type::f32, false, [](scene& it) {
    auto x = it.awkward_input<float>();
    check_filters(it, [&](side on, auto y, auto... filters) {
      ON_SIDE(softmax, x.pointer(on), y, it.view(), it.axes(), nullptr, it.options(on), filters...);
    });
  });
}

TEST_CASE("A filtered softmax takes its scale before a bias, and a mask", "[filters][every_kernel]") {
  check_selections(op::softmax, type::f32, false, [](scene& it) {
    auto x = it.input<__nv_bfloat16>();
    auto bias = it.operand<float>();
    auto mask = it.mask();
    check_filters(it, [&](side on, auto y, auto... filters) {
      ON_SIDE(softmax, x.pointer(on), y, it.view(), it.axes(), nullptr, it.options(on), bias.bias(on), mask.mask(on),
              filters...);
    });
  });
  // The logits are 2 * 0 + log 3 and 0, so the odds are 3 to 1.
  const std::vector<float> bias = {std::log(3.0F), 0, -9};
  std::vector<float> x = {0, 0, 0};
  af::reference::softmax(x.data(), x.data(), {3}, 0, af::scale{2}, af::bias(bias.data(), {3}), af::top_k{2});
  CHECK(close(x, {0.75, 0.25, 0}));
}

TEST_CASE("What stays is renormalized, and the rest is 0 or its logarithm", "[filters]") {
  const numbers logits = {std::log(0.15), std::log(0.5), std::log(0.05), std::log(0.3)};
  for_each_selection_plan([&](const auto& plan) {
    CHECK(is_near(distribution(logits, plan, af::top_k{2}), {0, 0.625, 0, 0.375}));
    CHECK(is_near(distribution(logits, plan, af::top_k{2}, af::top_p{0.6}), {0, 1, 0, 0}));
    CHECK(is_near(distribution(logits, plan, af::min_p{0.2}), {0.15 / 0.95, 0.5 / 0.95, 0, 0.3 / 0.95}));
    CHECK(is_near(distribution(logits, plan, af::top_p{1}), {0.15, 0.5, 0.05, 0.3}));
    CHECK(is_near(distribution({1, 1, 1, 1}, plan, af::top_p{0.5}), {0.5, 0.5, 0, 0}));
    CHECK(is_near(distribution<true>({-200, 0, -300}, plan, af::top_k{2}), {-200, 0, -HUGE_VAL}));
  });
}

TEST_CASE("A line that sample takes greedily is certain, and one without a distribution is NaN", "[filters]") {
  const device_array<float> scales({INFINITY, 0});
  const device_array<int> length({2});
  for_each_selection_plan([&](const auto& plan) {
    CHECK(is_near(distribution({1, 3, 3}, plan, af::top_k{2}, af::line_scales{scales.data()}), {0, 1, 0}));
    CHECK(is_near(distribution<true>({1, HUGE_VAL, HUGE_VAL}, plan, af::top_p{0.9}), {-HUGE_VAL, 0, -HUGE_VAL}));
    CHECK(is_near(distribution({1, 3, 3}, plan, af::top_k{2}, af::line_scales{scales.data() + 1}), {NAN, NAN, NAN}));
    CHECK(is_near(distribution({1, NAN, 3}, plan, af::top_k{1}, af::lengths{length.data()}), {NAN, NAN, 0}));
    CHECK(is_near(distribution({-HUGE_VAL, -HUGE_VAL}, plan, af::min_p{0.5}), {NAN, NAN}));
  });
}

TEST_CASE("A cut is right whatever a sample of the line suggests", "[filters]") {
  struct filters {
    int top_k;
    double top_p;
    double min_p;
  };
  const auto [k, p, least] = GENERATE(filters{0, 0.9, 0}, filters{0, 0.3, 0.01}, filters{0, 1, 0.02},
                                      filters{3000, 0.5, 0}, filters{2000, 1, 0.1});
  for_each_long_line([&, k = k, p = p, least = least](const numbers& logits, const auto& plan) {
    CAPTURE(k, p, least);
    const auto expected = [&](int direction) {
      numbers y(logits.size());
      af::reference::softmax(logits.data(), y.data(), {logits.size()}, 0, af::top_k{k}, af::top_p{nudged(p, direction)},
                             af::min_p{nudged(least, -direction)});
      return y;
    };
    require_between(distribution(logits, plan, af::top_k{k}, af::top_p{p}, af::min_p{least}), expected(-1), expected(1),
                    2e-5);
  });
}

TEST_CASE("A filtered softmax explains its misuse, and writes nothing", "[filters][misuse]") {
  const auto x = output<float>(6);
  CHECK_THROWS_WITH(af::softmax(x.data(), x.data(), {2, 3}, {0, 1}, nullptr, af::detail::settings{}, af::top_k{2}),
                    ContainsSubstring("softmax: 2 axes were given; expected one"));
  CHECK_THROWS_WITH(af::log_softmax(x.data(), x.data(), {2, 3}, 1, nullptr, af::detail::settings{}, af::top_p{1.5}),
                    ContainsSubstring("log_softmax: top_p 1.5 is out of range"));
  CHECK(x.download() == output<float>(6).download());
  CHECK(distribution({}, af::detail::settings{}, af::top_k{2}).empty());
}
