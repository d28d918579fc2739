// sample against a reference in double for given uniforms, by its frequencies, and on other samplers' faults.
#include <axisfold/sample.cuh>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cfloat>
#include <numeric>

#include "selection.hpp"

namespace af = axisfold;
using namespace harness;
using Catch::Matchers::ContainsSubstring;
using counts = std::vector<int>;

namespace {

/// `call(side, uniforms, index, options)` samples. The result has to be right for some uniform and some filters that
/// are within the contract's 1e-5 of the given ones.
template <class Call>
void check_sample(scene& it, Call call) {
  generator& random = it.random();
  const int64_t length = it.what().input().length();
  const int filters = static_cast<int>(random.between(0, 9));
  auto uniforms =
      it.per_line<double>([&] { return random.one_in(10) ? random.pick<double>({0, 1}) : random.fraction(); });
  auto top_k =
      it.per_line<int>([&] { return static_cast<double>(random.between(-1, random.one_in(2) ? 6 : length + 1)); });
  auto top_p = it.per_line<double>([&] { return random.one_in(8) ? random.pick<double>({0, 1}) : random.fraction(); });
  auto min_p = it.per_line<double>(
      [&] { return random.one_in(8) ? random.pick<double>({0, 1}) : std::pow(random.fraction(), 4); });
  auto index = it.output<int>();
  const auto run = [&](side on) {
    const af::top_k k{top_k.tensor(on)};
    const af::top_p p{top_p.tensor(on)};
    const af::min_p least{min_p.tensor(on)};
    auto options = it.options(on);
    if ((filters & 1) != 0) options.set(k);
    if ((filters & 2) != 0) options.set(p);
    if ((filters & 4) != 0) options.set(least);
    call(on, uniforms.tensor(on), index.tensor(on), options);
    return index.numbers(on);
  };
  const auto got = run(side::device);

  const auto nudged = [](twin_array<double>& array, const std::vector<double>& given, double factor, double step) {
    array.overwrite([&, next = given.begin()]() mutable {
      return *next == 1 && step < 0 && factor == 0 ? *next++ : *next++ * (1 + factor) + step;
    });
  };
  const std::array given = {uniforms.numbers(side::host), top_p.numbers(side::host), min_p.numbers(side::host)};
  std::vector<bool> is_right(got.size());
  for (int corner = 0; corner < 4 && std::count(is_right.begin(), is_right.end(), false) > 0; ++corner) {
    nudged(top_p, given[1], 0, corner % 2 == 0 ? 1e-5 : -1e-5);
    nudged(min_p, given[2], corner < 2 ? -1e-5 : 1e-5, 0);
    nudged(uniforms, given[0], -1e-9, -2e-5);
    const auto earliest = run(side::host);
    nudged(uniforms, given[0], 0, 2e-5);
    const auto latest = run(side::host);
    for (std::size_t i = 0; i < got.size(); ++i) {
      is_right[i] = is_right[i] || (earliest[i] <= got[i] && got[i] <= latest[i]);
    }
  }
  CAPTURE(filters, to_string(it.planned_selection()));
  REQUIRE(std::count(is_right.begin(), is_right.end(), false) == 0);
}

template <class T, class... Operands>
void check_with(scene& it, twin_array<T>& x, Operands... operands) {
  check_sample(it, [&](side on, auto uniforms, auto index, const auto& options) {
    ON_SIDE(sample, x.pointer(on), uniforms, index, it.view(), it.axes(), nullptr, options, operands(on)...);
  });
}

template <class T>
void check_type(type element) {
  check_selections(op::argmax_logprob, element, false, [](scene& it) {
    auto x = it.awkward_input<T>();
    check_with(it, x);
  });
}

/// Draws from one line with each of the uniforms.
template <class T = float, class... Options>
std::vector<int> draws(const std::vector<double>& logits, const std::vector<double>& uniforms,
                       const Options&... options) {
  const auto x = on_device<T>(logits);
  const device_array<double> given(uniforms);
  return written<int>(uniforms.size(), [&](int* index) {
    af::sample(x.data(), given.data(), index, af::strided({uniforms.size(), logits.size()}, {0, 1}), 1, nullptr,
               options...);
  });
}

std::vector<double> evenly_spread(int count) {
  std::vector<double> uniforms;
  uniforms.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) uniforms.push_back((i + 0.5) / count);
  return uniforms;
}

counts tally(const std::vector<int>& drawn, std::size_t tokens) {
  counts all(tokens);
  for (const int token : drawn) ++all.at(static_cast<std::size_t>(token));
  return all;
}

/// Requires how often each token comes up in evenly spread draws, on every plan.
template <class T = float, class... Options>
void require_counts(const std::vector<double>& logits, const counts& wanted, const Options&... options) {
  const auto uniforms = evenly_spread(std::accumulate(wanted.begin(), wanted.end(), 0));
  for_each_selection_plan(
      [&](const auto& plan) { REQUIRE(tally(draws<T>(logits, uniforms, plan, options...), logits.size()) == wanted); });
}

std::vector<double> logits_of(std::vector<double> probabilities, double offset = 0) {
  for (double& each : probabilities) each = std::log(each) + offset;
  return probabilities;
}

double chi_square(const counts& seen, const std::vector<double>& probabilities, int total) {
  double sum = 0;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    sum += std::pow(seen[i] - total * probabilities[i], 2) / (total * probabilities[i]);
  }
  return sum;
}

}  // namespace

TEST_CASE("sample draws what the reference draws, for float", "[sample][every_kernel]") {
  check_type<float>(type::f32);
}
TEST_CASE("sample draws what the reference draws, for double", "[sample][every_kernel]") {
  check_type<double>(type::f64);
}
TEST_CASE("sample draws what the reference draws, for 16 bits", "[sample][every_kernel]") {
  check_type<__nv_bfloat16>(type::bf16);
}

TEST_CASE("sample takes a bias before the temperature, and both masks", "[sample][every_kernel]") {
  check_selections(op::argmax_logprob, type::f32, false, [](scene& it) {
    auto x = it.input<__half>();
    auto bias = it.operand<float>();
    auto mask = it.mask();
    check_with(
        it, x, [&](side on) { return bias.bias(on); }, [&](side on) { return mask.mask(on); },
        [&](side on) { return it.bit_mask(on); });
  });
  // The logits are 2 * (0 + log 3) and 0, so the odds are 9 to 1.
  const std::vector<float> x = {0, 0};
  const std::vector<float> bias = {std::log(3.0F), 0};
  const std::vector<float> uniforms = {0.89F, 0.91F};
  int index[2] = {-7, -7};
  af::reference::sample(af::tensor(x.data(), {2}), uniforms.data(), index, {2, 2}, 1, af::scale{2},
                        af::bias(bias.data(), {2}));
  CHECK((index[0] == 0 && index[1] == 1));
}

TEST_CASE("The frequencies pass a chi-square test that a biased sampler fails", "[sample]") {
  constexpr int total = 20'000;
  constexpr double limit = 82.7;  // 39 degrees of freedom exceed it once in about 20,000 times.
  generator random(7);
  std::vector<double> probabilities(40);
  std::vector<double> uniforms(total);
  for (double& each : probabilities) each = 0.1 + random.fraction();
  for (double& each : uniforms) each = random.fraction();
  const double sum = std::accumulate(probabilities.begin(), probabilities.end(), 0.0);
  for (double& each : probabilities) each /= sum;

  CHECK(chi_square(tally(draws(logits_of(probabilities), uniforms), 40), probabilities, total) < limit);
  CHECK(chi_square(tally(draws(logits_of(probabilities), uniforms, af::scale{1.2}), 40), probabilities, total) > limit);
}

TEST_CASE("No uniform draws a token of logit -inf", "[sample]") {
  const std::vector<double> uniforms = {0, 1 - 0x1p-24, 1, -3, 7, NAN, HUGE_VAL};
  const int length = GENERATE(2, 600);
  for (const int finite : {0, 1, length / 2 - 1, length - 1}) {
    std::vector<double> logits(static_cast<std::size_t>(length), -HUGE_VAL);
    logits[static_cast<std::size_t>(finite)] = 0;
    for_each_selection_plan([&](const auto& plan) {
      REQUIRE(draws(logits, uniforms, plan) == std::vector<int>(uniforms.size(), finite));
      REQUIRE(draws(logits, uniforms, plan, af::top_k{2}, af::top_p{0.999}) ==
              std::vector<int>(uniforms.size(), finite));
    });
  }
}

TEST_CASE("No value of a line's filter removes the best token or draws a removed one", "[sample]") {
  const std::vector<float> odd = {NAN, -1, 0, 1, 2, INFINITY, -INFINITY};
  const device_array<float> fractions(odd);
  const device_array<int> ks({INT32_MIN, -1, 0, 1, 2, 3, INT32_MAX});
  for_each_selection_plan([&](const auto& plan) {
    CHECK(draws({-HUGE_VAL, 5, -HUGE_VAL}, std::vector<double>(7, 1), plan, af::top_k{ks.data()},
                af::top_p{fractions.data()}, af::min_p{fractions.data()}) == std::vector<int>(7, 1));
  });
}

TEST_CASE("A line without a distribution gives -1, and leaves the others alone", "[sample]") {
  struct line {
    std::vector<double> logits;
    float scale;
    int drawn;
  };
  constexpr double inf = HUGE_VAL;
  const std::vector<line> lines = {
      {{0, 50, 0}, 1, 1},
      {{NAN, NAN, NAN}, 1, -1},
      {{-inf, -inf, -inf}, 1, -1},
      {{1, inf, NAN}, 1, -1},
      {{-NAN, 1, 2}, 1, -1},
      {{1, inf, inf}, 1, 1},
      {{-inf, 1, 2}, INFINITY, 2},
      {{2, NAN, 1}, INFINITY, -1},
      {{-inf, -inf, -inf}, INFINITY, -1},
      {{1, 2, 3}, NAN, -1},
      {{1, 2, 3}, 0, -1},
      {{1, 2, 3}, -0.0F, -1},
      {{1, inf, 3}, -1, -1},
      {{1, 2, 3}, -INFINITY, -1},
      {{0, 0, 0}, 0x1p-149F, 1},
      {{}, 1, -1},
  };
  std::vector<double> logits;
  std::vector<float> scales;
  std::vector<int> lengths;
  std::vector<int> wanted;
  for (const line& each : lines) {
    for (std::size_t i = 0; i < 3; ++i) logits.push_back(each.logits.empty() ? 1 : each.logits[i]);
    scales.push_back(each.scale);
    lengths.push_back(static_cast<int>(each.logits.size()));
    wanted.push_back(each.drawn);
  }
  const std::vector<float> uniforms(lines.size(), 0.5F);
  std::vector<int> on_host(lines.size(), -77);
  af::reference::sample(logits.data(), uniforms.data(), on_host.data(), {lines.size(), 3}, 1,
                        af::line_scales{scales.data()}, af::lengths{lengths.data()});
  CHECK(on_host == wanted);

  const auto x = on_device<float>(logits);
  const device_array<float> given_uniforms(uniforms);
  const device_array<float> given_scales(scales);
  const device_array<int> given_lengths(lengths);
  for_each_selection_plan([&](const auto& plan) {
    CHECK(written<int>(lines.size(), [&](int* index) {
            af::sample(x.data(), given_uniforms.data(), index, {lines.size(), 3}, 1, nullptr, plan,
                       af::line_scales{given_scales.data()}, af::lengths{given_lengths.data()});
          }) == wanted);
  });
  require_counts<__nv_bfloat16>({2.9, 11, -2.4}, {0, 4, 0}, af::scale{1e4});
}

TEST_CASE("No cut passes the best element, however that rounds", "[sample]") {
  const auto check_lines = [](auto zero, double least, double largest) {
    using T = decltype(zero);
    for (const double best : {-3 * least, -least, 0.0, least, 3 * least, 5 * least, largest}) {
      CAPTURE(best);
      for_each_selection_plan([&](const auto& plan) {
        REQUIRE(draws<T>({-1, best}, {0, 1}, plan, af::min_p{1}) == std::vector<int>{1, 1});
        REQUIRE(draws<T>({best}, {0, 1}, plan, af::min_p{1}, af::top_k{1}) == std::vector<int>{0, 0});
        REQUIRE(draws<T>({best, -1}, {0, 1}, plan, af::top_p{0}, af::scale{1e300}) == std::vector<int>{0, 0});
      });
    }
  };
  check_lines(float{}, 0x1p-149, FLT_MAX);
  check_lines(double{}, 0x1p-1074, DBL_MAX);
  check_lines(__nv_bfloat16{}, 0x1p-133, 0x1.FEp127);
}

TEST_CASE("A k past the vocabulary and a p of 1 turn their filters off", "[sample]") {
  std::vector<double> logits(32'000, -HUGE_VAL);
  logits[1] = 0;
  CHECK(draws(logits, {0, 0.5, 1}, af::top_k{1 << 30}, af::top_p{1}) == std::vector<int>{1, 1, 1});
  require_counts({3, 3, 3, 3}, {5, 5, 5, 5}, af::top_k{0}, af::top_p{1});
}

TEST_CASE("top_p keeps the shortest prefix that reaches p", "[sample]") {
  require_counts(logits_of({0.4, 0.3, 0.2, 0.1}), {4, 3, 2, 0}, af::top_p{0.8});
  require_counts(logits_of({0.5, 0.25, 0.125, 0.125}), {6, 3, 0, 0}, af::top_p{0.74});
  require_counts({1, 1, 1, 1}, {4, 4, 0, 0}, af::top_p{0.5});
  require_counts({1, 2, 1}, {0, 4, 0}, af::top_p{0});
}

TEST_CASE("top_k keeps k tokens, not every tie", "[sample]") {
  require_counts<__nv_bfloat16>({21.375, 21.375, 3}, {8, 0, 0}, af::top_k{1});
  require_counts(logits_of({1, 2, 2, 2, 4}), {0, 2, 2, 0, 4}, af::top_k{3});
}

TEST_CASE("The filters apply in order, and min_p to probabilities", "[sample]") {
  const double offset = GENERATE(0, -100);
  require_counts(logits_of({0.5, 0.3, 0.15, 0.05}, offset), {9, 0, 0, 0}, af::top_k{2}, af::top_p{0.6});
  require_counts(logits_of({0.5, 0.3, 0.15, 0.05}, offset), {10, 6, 3, 0}, af::min_p{0.2});
}

TEST_CASE("Filters that keep more than can be listed cut at the right token", "[sample]") {
  const std::vector<double> equal(20'000, 1);
  for_each_selection_plan([&](const auto& plan) {
    CHECK(draws<__nv_bfloat16>(equal, {0, 0.5, 1}, plan, af::top_k{12'000}) == std::vector<int>{0, 6000, 11'999});
    CHECK(draws<__nv_bfloat16>(equal, {1}, plan, af::top_p{0.5}) == std::vector<int>{9999});
    CHECK(draws<__nv_bfloat16>(equal, {1}, plan, af::top_k{16'000}, af::top_p{0.75}) == std::vector<int>{11'999});
  });
}

TEST_CASE("top_p is right where the best chunks hold many light tokens, or only some of the ties", "[sample]") {
  // The first quarter of the line has all the mass, but its peaks have only half of that.
  std::vector<double> clumped(8192, -40);
  for (std::size_t i = 0; i < 2048; ++i) clumped[i] = i % 4 == 0 ? 1 + static_cast<double>(i) / 4096 : 0;
  // The ties between the late peaks are in the best chunks, but the early ties come before them.
  std::vector<double> tied(8192, -40);
  std::fill_n(tied.begin(), 1024, 0);
  for (std::size_t i = 7168; i < 8192; ++i) tied[i] = i % 4 == 0 ? 0.1 : 0;

  const auto uniforms = evenly_spread(3);
  for (const auto& logits : {clumped, tied}) {
    for (const double p : {0.55, 0.9}) {
      std::vector<int> wanted(uniforms.size());
      af::reference::sample(af::tensor(logits.data(), {logits.size()}), uniforms.data(), wanted.data(),
                            {uniforms.size(), logits.size()}, 1, af::top_p{p});
      for_each_selection_plan(
          [&](const auto& plan) { REQUIRE(draws<double>(logits, uniforms, plan, af::top_p{p}) == wanted); });
    }
  }
}

TEST_CASE("A uniform of 1 draws the last token that can be drawn, however light", "[sample]") {
  std::vector<double> logits(GENERATE(2U, 3000U), -17);
  logits[0] = 0;
  const int last = static_cast<int>(logits.size()) - 1;
  for_each_selection_plan([&](const auto& plan) {
    CHECK(draws(logits, {1}, plan) == std::vector<int>{last});
    CHECK(draws(logits, {1}, plan, af::min_p{1e-9}) == std::vector<int>{last});
    CHECK(draws(logits, {1}, plan, af::top_k{last}) == std::vector<int>{last - 1});
  });
}

TEST_CASE("A draw is right whatever a sample of the line suggests", "[sample]") {
  const int k = GENERATE(0, 3000);
  for_each_long_line([&](const std::vector<double>& logits, const auto& plan) {
    const auto expected = [&](double uniform, double p) {
      int drawn = -7;
      af::reference::sample(logits.data(), &uniform, &drawn, {logits.size()}, 0, af::top_k{k}, af::top_p{p});
      return drawn;
    };
    const int drawn = draws(logits, {0.7}, plan, af::top_k{k}, af::top_p{0.8})[0];
    CAPTURE(k);
    REQUIRE(drawn >= std::min(expected(0.7 - 2e-5, 0.8 - 1e-5), expected(0.7 - 2e-5, 0.8 + 1e-5)));
    REQUIRE(drawn <= std::max(expected(0.7 + 2e-5, 0.8 - 1e-5), expected(0.7 + 2e-5, 0.8 + 1e-5)));
  });
}

TEST_CASE("A long, thin tail gets its share", "[sample]") {
  std::vector<double> logits(262'145, 0);
  logits[0] = 20.5;
  const double tail = 262'144 / (262'144 + std::exp(20.5));  // 33 draws in 100,000.
  const auto drawn = draws<__nv_bfloat16>(logits, {1 - tail - 1e-5, 1 - tail / 2, 1});
  CHECK(drawn[0] == 0);
  CHECK(std::abs(drawn[1] - 131'072) < 1e-5 / tail * 262'144);
  CHECK(drawn[2] == 262'144);

  std::vector<double> nearly_equal(10'000);
  for (std::size_t i = 0; i < nearly_equal.size(); ++i) nearly_equal[i] = 1 + static_cast<double>(i % 3) / 128;
  CHECK(draws<__nv_bfloat16>(nearly_equal, evenly_spread(7)) == draws<float>(nearly_equal, evenly_spread(7)));
}

TEST_CASE("sample explains its misuse", "[sample][misuse]") {
  CHECK_THROWS_WITH(draws({1}, {0}, af::top_p{1.5}),
                    ContainsSubstring("sample: top_p 1.5 is out of range; expected 0..1"));
  CHECK_THROWS_WITH(draws({1}, {0}, af::top_p{NAN}), ContainsSubstring("top_p nan"));
  CHECK_THROWS_WITH(draws({1}, {0}, af::min_p{-0.1}), ContainsSubstring("min_p -0.1"));
  CHECK_THROWS_WITH(draws({1}, {0}, af::top_p{static_cast<float*>(nullptr)}),
                    ContainsSubstring("the top_p pointer is null"));
  const auto three = output<int>(3);
  CHECK_THROWS_WITH(draws({1}, {0, 0}, af::top_k{af::tensor(three.data(), {3})}),
                    ContainsSubstring("the top_k of shape [3] does not broadcast to shape [2]"));
  const auto x = output<float>(257);
  CHECK_THROWS_WITH(af::sample(x.data(), x.data() + 256, reinterpret_cast<std::uint8_t*>(three.data()), {256}, 0),
                    ContainsSubstring("may have no winner"));
  CHECK(draws({}, {0.5}) == std::vector<int>{-1});
}
