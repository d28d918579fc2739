// The top-k calls against a stable sort, with no tolerance, and the faults that other libraries' top-k has had.
#include <axisfold/topk.cuh>
#include <catch2/catch_template_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <numeric>

#include "selection.hpp"

namespace af = axisfold;
using namespace harness;
using Catch::Matchers::ContainsSubstring;
using indices = std::vector<int>;

namespace {

template <class T>
void check_topk(type element) {
  check_selections(op::max_with_index, element, true, [](scene& it) {
    const int64_t k = it.draw_k();
    const bool smallest = it.random().one_in(2);
    const auto options = [&](side on) {
      auto all = it.options(on);
      all.smallest = smallest;
      return all;
    };
    auto x = it.awkward_input<T>();
    auto value = it.output<T>();
    auto index = it.output<int>();
    CAPTURE(k, smallest);
    ON_BOTH_SIDES(topk, x.pointer(on), value.tensor(on), index.tensor(on), it.view(), it.axes(), k, nullptr,
                  options(on));
    index.require_alike();
    // A missing winner's NaN may have any bits.
    const auto found = index.numbers(side::host);
    std::count(found.begin(), found.end(), -1) == 0 ? value.require_same_bits() : value.require_alike();
  });
}

template <class T, class Out>
void check_topk_softmax(type element, double tolerance) {
  check_selections(op::argmax_logprob, element, true, [&](scene& it) {
    const int64_t k = it.draw_k();
    const bool renormalize = it.random().one_in(2);
    const auto options = [&](side on) {
      auto all = it.options(on);
      all.renormalize = renormalize;
      return all;
    };
    auto x = it.awkward_input<T>();
    auto y = it.output<Out>();
    auto index = it.output<int64_t>();
    CAPTURE(k, renormalize);
    ON_BOTH_SIDES(topk_softmax, x.pointer(on), y.tensor(on), index.tensor(on), it.view(), it.axes(), k, nullptr,
                  options(on));
    index.require_alike();
    y.require_alike(tolerance, 1e-25);
    ON_BOTH_SIDES(topk_log_softmax, x.pointer(on), y.tensor(on), index.tensor(on), it.view(), it.axes(), k, nullptr,
                  options(on));
    y.require_alike(tolerance, 1);
  });
}

template <class T = float>
void require_top(const std::vector<double>& line, const indices& wanted) {
  const auto x = on_device<T>(line);
  const auto run = [&](const auto& options) {
    const auto found = written<int>(wanted.size(), [&](int* index) {
      af::topk(x.data(), nullptr, index, {line.size()}, 0, wanted.size(), nullptr, options);
    });
    REQUIRE(found == wanted);
  };
  for_each_selection_plan(run);
}

indices counting(int first, int step, int count) {
  indices all(static_cast<std::size_t>(count));
  for (int& each : all) each = std::exchange(first, first + step);
  return all;
}

/// An element that is wider than a word, and narrows.
struct pixel {
  std::uint8_t red, green, blue;
};
struct brightness {
  __host__ __device__ int operator()(pixel some, int64_t column) const {
    return some.red == 0 ? INT32_MIN : some.green + static_cast<int>(column % 2);
  }
};

}  // namespace

TEST_CASE("topk is a stable sort's first k, for float", "[topk][every_kernel]") { check_topk<float>(type::f32); }
TEST_CASE("topk is a stable sort's first k, for double", "[topk][every_kernel]") { check_topk<double>(type::f64); }
TEST_CASE("topk is a stable sort's first k, for 16 bits", "[topk][every_kernel]") {
  check_topk<__nv_bfloat16>(type::bf16);
}

TEST_CASE("topk is a stable sort's first k, for 8 bits", "[topk]") {
  check_topk<__nv_fp8_e4m3>(type::e4m3);
  check_topk<std::int8_t>(type::i8);
  check_topk<std::uint8_t>(type::u8);
}

TEST_CASE("The winners get their entries of a softmax", "[topk][every_kernel]") {
  check_topk_softmax<__half, float>(type::f16, 2e-5);
  check_topk_softmax<double, double>(type::f64, 1e-12);
}

TEST_CASE("The winners' softmax takes a bias and both masks", "[topk][every_kernel]") {
  check_selections(op::argmax_logprob, type::f32, true, [](scene& it) {
    const int64_t k = it.draw_k();
    auto x = it.input<__nv_bfloat16>();
    auto bias = it.operand<float>();
    auto mask = it.mask();
    auto y = it.output<float>();
    auto index = it.output<std::uint16_t>();
    ON_BOTH_SIDES(topk_log_softmax, x.pointer(on), y.tensor(on), index.tensor(on), it.view(), it.axes(), k, nullptr,
                  it.options(on), bias.bias(on), mask.mask(on), it.bit_mask(on));
    index.require_alike();
    y.require_alike(2e-5, 1);
  });
}

TEST_CASE("topk takes a map of any element, and a mask does not hide the least integer", "[topk]") {
  check_selections(op::max_with_index, type::f32, true, [](scene& it) {
    const int64_t k = it.draw_k();
    auto mask = it.mask();
    auto value = it.output<int>();
    auto index = it.output<int>();
    std::vector<pixel> pixels(static_cast<std::size_t>(it.what().input().size()));
    const int rarity = it.random().pick<int>({2, 1000});
    for (pixel& each : pixels) {
      each = {it.random().one_in(rarity), static_cast<std::uint8_t>(it.random().between(0, 9)), 0};
    }
    const device_array<pixel> copy(pixels);
    const auto x = [&](side on) {
      return af::map(brightness{}, af::tensor(on == side::host ? pixels.data() : copy.data(), it.what().extents),
                     it.any_coordinate());
    };
    ON_BOTH_SIDES(topk, x(on), value.tensor(on), index.tensor(on), it.view(), it.axes(), k, nullptr, it.options(on),
                  mask.mask(on));
    index.require_alike();
    value.require_alike();
  });
}

TEST_CASE("NaN is the greatest, and gives no index outside the line", "[topk]") {
  require_top<__nv_bfloat16>(std::vector<double>(32, NAN), {0, 1, 2, 3});
  require_top({-1, NAN, 2}, {1});
  const auto x = on_device<float>({NAN, 3, -NAN, 1});
  for_each_selection_plan([&](auto options) {
    options.smallest = true;
    const auto top = [&](int* index) { af::topk(x.data(), nullptr, index, {4}, 0, 4, nullptr, options); };
    CHECK(written<int>(4, top) == indices{3, 1, 0, 2});
    options.skip_nan = true;
    CHECK(written<int>(4, top) == indices{3, 1, -1, -1});
  });
}

TEST_CASE("Ties go to the lowest index, however far apart they are", "[topk]") {
  require_top({10, 8, 8, 8}, {0, 1, 2});
  require_top({-0.0, 0, -0.0, 0}, {0, 1, 2});
  for (const int first : {1, 3, 4, 15, 16, 127, 128, 511, 512, 4095, 4096}) {
    std::vector<double> line(9000, 1);
    line[0] = 10;
    line[static_cast<std::size_t>(first)] = line[5000] = line[8999] = 8;
    require_top(line, {0, first, 5000});
  }
}

TEST_CASE("Sorted, constant and nearly equal lines are narrowed down exactly", "[topk]") {
  constexpr int length = 70'000;  // Its indices do not fit beside a 16-bit key.
  const int k = GENERATE(3, 50, 700);
  std::vector<double> line(length, 1);
  require_top<__nv_bfloat16>(line, counting(0, 1, k));
  for (int i = 0; i < length; ++i) line[static_cast<std::size_t>(i)] = 1 + i * 0x1p-23;
  require_top(line, counting(length - 1, -1, k));
  line.assign(length, -HUGE_VAL);
  line[60'000] = 0;
  indices wanted = counting(-1, 1, k);
  wanted[0] = 60'000;
  require_top<double>(line, wanted);
}

TEMPLATE_TEST_CASE("k has no hidden limit", "[topk]", float, double) {
  std::vector<double> line(9000);
  for (int i = 0; i < 9000; ++i) line[static_cast<std::size_t>(i * 7 % 9000)] = -i;
  indices wanted = counting(0, 7, GENERATE(257, 1025, 2049, 4096, 8192));
  for (int& each : wanted) each %= 9000;
  require_top<TestType>(line, wanted);
}

TEST_CASE("A large k is right whatever a sample of the line suggests", "[topk]") {
  const std::size_t k = GENERATE(400U, 7000U);
  for_each_long_line([&](const std::vector<double>& line, const auto& plan) {
    indices wanted(k);
    af::reference::topk(line.data(), nullptr, wanted.data(), {line.size()}, 0, k);
    const auto x = on_device<float>(line);
    REQUIRE(written<int>(k, [&](int* index) {
              af::topk(x.data(), nullptr, index, {line.size()}, 0, k, nullptr, plan);
            }) == wanted);
  });
}

TEMPLATE_TEST_CASE("A large k is sorted across zero, whatever the outliers", "[topk]", float, double, __half, int) {
  const std::size_t length = GENERATE(300U, 3000U, 20'000U);
  const double outlier = GENERATE(0.0, 1e4, HUGE_VAL);
  const bool smallest = GENERATE(false, true);
  generator random(9);
  std::vector<TestType> line(length);
  for (TestType& each : line) {
    const double size = random.one_in(200) ? outlier : random.one_in(50) ? 0.001 : 100;
    af::detail::loops::store_number(
        each, (random.fraction() - 0.5) * (std::is_integral_v<TestType> ? std::min(size, 1e9) : size));
  }
  const std::size_t k = std::min<std::size_t>(length, 3000);
  af::detail::settings options;
  options.smallest = smallest;
  indices wanted(k);
  af::reference::topk(line.data(), nullptr, wanted.data(), {length}, 0, k, options);
  const device_array<TestType> x(line);
  CAPTURE(length, outlier, smallest);
  REQUIRE(written<int>(k, [&](int* index) { af::topk(x.data(), nullptr, index, {length}, 0, k, nullptr, options); }) ==
          wanted);
}

TEST_CASE("A softmax over more winners than one list holds is over them all", "[topk]") {
  constexpr std::size_t k = 8192;
  const auto x = on_device<double>(std::vector<double>(12'000, 3));
  const auto y = output<double>(k);
  af::detail::settings options;
  options.renormalize = true;
  CHECK(written<int64_t>(k, [&](int64_t* index) {
          af::topk_softmax(x.data(), af::tensor(y.data(), {k}), af::tensor(index, {k}), {12'000}, 0, k, nullptr,
                           options);
        }).back() == k - 1);
  const auto shares = y.download();
  CHECK(std::all_of(shares.begin(), shares.end(), [](double each) { return std::abs(each * k - 1) < 1e-12; }));
}

TEMPLATE_TEST_CASE("A team ranks a short line, whichever lanes hold its winners", "[topk]", float, __nv_bfloat16,
                   double) {
  const int length = GENERATE(32, 33, 128, 129, 256, 257, 512);
  const int step = GENERATE(1, 7, 31);
  std::vector<double> line(static_cast<std::size_t>(length));
  for (int i = 0; i < length; ++i) line[static_cast<std::size_t>(i)] = i * step % 101;
  indices wanted = counting(0, 1, length);
  std::sort(wanted.begin(), wanted.end(),
            [&](std::size_t a, std::size_t b) { return std::pair(-line[a], a) < std::pair(-line[b], b); });
  wanted.resize(32);
  const auto x = on_device<TestType>(line);
  CHECK(written<int>(32, [&](int* index) {
          af::topk(x.data(), nullptr, index, {length}, 0, 32, nullptr, axisfold::detail::settings{});
        }) == wanted);
}

TEST_CASE("A thread does not take a line that a warp is much quicker on", "[topk]") {
  const auto x = on_device<float>(std::vector<double>(4000));
  const auto index = output<int>(32);
  af::detail::selection_plan planned;
  af::detail::settings options;
  options.strategy = af::detail::strategy_kind::thread_per_output;
  options.chosen_selection = &planned;
  af::topk(x.data(), nullptr, index.data(), {4000}, 0, 32, nullptr, options);
  CHECK(planned.lanes >= 32);
}

TEST_CASE("A line shorter than k is filled up", "[topk]") {
  const auto x = on_device<float>({1, 2, 3, 4, 5, 6, 7, 8});
  const device_array<int> lengths({2, 0});
  for_each_selection_plan([&](const auto& options) {
    const auto value = output<float>(8);
    CHECK(written<int>(8, [&](int* index) {
            af::topk(x.data(), value.data(), index, {2, 4}, 1, 4, nullptr, options, af::lengths{lengths.data()});
          }) == indices{1, 0, -1, -1, -1, -1, -1, -1});
    const auto values = value.download();
    CHECK(close({values[0], values[1]}, {2, 1}));
    CHECK(std::all_of(values.begin() + 2, values.end(), [](float each) { return std::isnan(each); }));
  });
}

TEST_CASE("topk explains its misuse, and k = 0 does nothing", "[topk][misuse]") {
  const auto x = output<float>(10'000);
  const auto index = output<int>(10'000);
  float* none = nullptr;
  CHECK_THROWS_WITH(af::topk(x.data(), none, index.data(), {1, 9000}, 1, 8193),
                    ContainsSubstring("topk: k = 8193 is out of range") && ContainsSubstring("0..8192"));
  CHECK_THROWS_WITH(af::topk(x.data(), none, index.data(), {2, 3}, 1, 4), ContainsSubstring("expected 0..3"));
  CHECK_THROWS_WITH(af::topk(x.data(), none, index.data(), {2, 3}, 1, -1), ContainsSubstring("k = -1"));
  CHECK_THROWS_WITH(af::topk(x.data(), none, index.data(), {2, 3}, {0, 1}, 1), ContainsSubstring("2 axes were given"));
  CHECK_THROWS_WITH(af::topk(x.data(), none, af::tensor(index.data(), {2, 3}), {2, 3}, 1, 2),
                    ContainsSubstring("expected [2, 2]"));
  CHECK_THROWS_WITH(af::topk(x.data(), x.data(), index.data(), {2, 3}, 1, 2), ContainsSubstring("overlaps"));
  CHECK_THROWS_WITH(
      af::topk(x.data(), none, static_cast<int64_t*>(nullptr), af::strided({int64_t{1} << 32}, {0}), 0, 1),
      ContainsSubstring("too long"));
  CHECK(af::topk(x.data(), none, static_cast<int*>(nullptr), {2, 3}, 1, 0, nullptr, af::nothrow).ok());
}
