// Several outputs, extra operands, line outputs and 8-bit outputs, against the reference and against known values.
#include <axisfold/reduce.cuh>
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

namespace {

constexpr auto simply = af::strategy::thread_per_output;

/// Its integers are exact in any order, and depend on each element's index and on the count.
struct tally {
  using state = int;
  struct result {
    int total;
    std::int64_t count;
    float half;
  };

  __host__ __device__ static state identity() { return 0; }
  __host__ __device__ static state lift(int x, std::int64_t index) { return x * static_cast<int>(index % 3 + 1); }
  __host__ __device__ static state combine(state a, state b) { return a + b; }
  __host__ __device__ static result finish(state total, std::int64_t count) {
    return {total, count, static_cast<float>(total) / 2};
  }
};

struct difference {
  __host__ __device__ std::int16_t operator()(std::int16_t a, int b) const { return static_cast<std::int16_t>(a - b); }
};

struct four_ways {
  struct values {
    int element, with_line;
    double unused;
    float scaled;
  };

  __host__ __device__ values operator()(const tally::result& line, int x, std::int16_t factor, std::int64_t place,
                                        std::uint8_t other) const {
    return {x, line.total + x * factor + static_cast<int>(place), -1, static_cast<float>(x * other) * 0.75F};
  }
};

struct add_eight {
  template <class... Values>
  __host__ __device__ int operator()(Values... values) const {
    int total = 0;
    ((total = 2 * total + static_cast<int>(values)), ...);
    return total;
  }
};

struct sum_of_floats {
  using state = float;
  __host__ __device__ static state identity() { return 0; }
  __host__ __device__ static state lift(float x, std::int64_t /*index*/) { return x; }
  __host__ __device__ static state combine(state a, state b) { return a + b; }
};

struct four_copies {
  struct values {
    float a, b, c, d;
  };
  __host__ __device__ values operator()(float /*line*/, float x, float factor) const {
    return {x * factor, x * factor, x * factor, x * factor};
  }
};

template <class T>
std::vector<double> numbers_in(const std::vector<T>& elements) {
  std::vector<double> numbers;
  numbers.reserve(elements.size());
  for (const T& element : elements) numbers.push_back(af::detail::loops::number_of(element));
  return numbers;
}

bool are_same(const std::vector<double>& got, const std::vector<double>& wanted) {
  const auto is_same = [](double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); };
  return std::equal(got.begin(), got.end(), wanted.begin(), wanted.end(), is_same);
}

}  // namespace

TEST_CASE("reduce_map writes outputs and line outputs of any layouts, from extra operands of any layouts",
          "[outputs][every_kernel]") {
  check_scenes(op::rms_norm, reduced_axes::any,
               [](scene& it) {
                 auto x = it.input<std::int16_t>();
                 auto subtracted = it.output<int>();
                 auto factor = it.operand<std::int16_t>();
                 auto other = it.input<std::uint8_t>();
                 // Outputs with the same strides have a way of their own.
                 const bool are_alike = it.random().one_in(2);
                 auto element = are_alike ? it.output_like<std::int16_t>(subtracted) : it.output<std::int16_t>();
                 auto scaled = are_alike ? it.output_like<__nv_fp8_e4m3>(subtracted) : it.output<__nv_fp8_e4m3>();
                 auto total = it.result<int>();
                 auto half = it.result<__half>();
                 const bool wants_element = !it.random().one_in(8);
                 ON_BOTH_SIDES(reduce_map, af::map(difference{}, x.pointer(on), subtracted.tensor(on)),
                               af::outputs(af::tensor(wants_element ? element.pointer(on) : nullptr, element.layout()),
                                           subtracted.tensor(on), nullptr, scaled.tensor(on)),
                               it.view(), it.axes(), tally{}, four_ways{}, nullptr, it.options(on),
                               af::with(factor.tensor(on), it.any_coordinate(), other.pointer(on)),
                               af::line_outputs(total.tensor(on), nullptr, half.tensor(on)));
                 element.require_same_bits();
                 subtracted.require_same_bits();
                 scaled.require_alike();
                 total.require_same_bits();
                 half.require_alike();
               },
               {"columns"});
}

TEST_CASE("reduce shares its result out, and a map may read eight tensors", "[outputs]") {
  check_scenes(op::inverse_rms, reduced_axes::any, [](scene& it) {
    auto x = it.input<std::int16_t>();
    std::vector<harness::twin_array<std::int8_t>> more;
    more.reserve(7);
    for (int i = 0; i < 7; ++i) more.push_back(it.operand<std::int8_t>());
    auto total = it.result<std::int64_t>();
    auto count = it.result<std::uint16_t>();
    ON_BOTH_SIDES(reduce,
                  af::map(add_eight{}, more[0].tensor(on), x.pointer(on), more[1].tensor(on), more[2].tensor(on),
                          more[3].tensor(on), more[4].tensor(on), more[5].tensor(on), more[6].tensor(on)),
                  af::outputs(total.tensor(on), count.tensor(on), nullptr), it.view(), it.axes(), tally{}, nullptr,
                  it.options(on));
    total.require_same_bits();
    count.require_same_bits();
  });
}

TEST_CASE("8-bit floats round to the nearest, integers truncate, and both saturate", "[outputs]") {
  const std::vector<float> x = {500, -1e9F, INFINITY, NAN, 127.6F, -0.75F, 17, 19, 0.0009765625F, 0.001F, 6e4F, -129};
  const auto check = [&](const auto& e4m3, const auto& e5m2, const auto& signed_bytes, const auto& wide) {
    CHECK(are_same(numbers_in(e4m3), {448, -448, 448, NAN, 128, -0.75, 16, 20, 0, 0.001953125, 448, -128}));
    CHECK(are_same(numbers_in(e5m2),
                   {512, -57344, 57344, NAN, 128, -0.75, 16, 20, 0.0009765625, 0.0009765625, 57344, -128}));
    CHECK(signed_bytes == std::vector<std::int8_t>{127, -128, 127, 0, 127, 0, 17, 19, 0, 0, 127, -128});
    CHECK(wide == std::vector<std::uint32_t>{500, 0, UINT32_MAX, 0, 127, 0, 17, 19, 0, 0, 60000, 0});
  };
  const float one = 1;
  std::vector<__nv_fp8_e4m3> e4m3(12);
  std::vector<__nv_fp8_e5m2> e5m2(12);
  std::vector<std::int8_t> signed_bytes(12, -77);
  std::vector<std::uint32_t> wide(12, 77);
  af::reference::reduce_map(x.data(), af::outputs(e4m3.data(), e5m2.data(), signed_bytes.data(), wide.data()), {12}, 0,
                            sum_of_floats{}, four_copies{}, af::with(af::tensor(&one, {})));
  check(e4m3, e5m2, signed_bytes, wide);

  // Two floats round at once in one long line, and singly in many lines of one.
  for (const af::shape& shape : {af::shape{1, 12}, af::shape{12, 1}}) {
    const device_array<float> input(x);
    const device_array<float> factor({one});
    const auto a = output<__nv_fp8_e4m3>(12);
    const auto b = output<__nv_fp8_e5m2>(12);
    const auto c = output<std::int8_t>(12);
    const auto d = output<std::uint32_t>(12);
    af::reduce_map(input.data(), af::outputs(a.data(), b.data(), c.data(), d.data()), shape, 1, sum_of_floats{},
                   four_copies{}, nullptr, simply, af::with(af::tensor(factor.data(), {})));
    check(a.download(), b.download(), c.download(), d.download());
  }
}

TEST_CASE("Misuse of outputs gets one clear error, and nothing is written", "[outputs][misuse]") {
  const device_array<float> x({1, 2, 3, 4, 5, 6});
  const auto memory = output<float>(32);
  float* y = memory.data();
  const auto call = [&](float* second, const af::tensor<float>& factor, const af::tensor<float>& per_line) {
    af::reduce_map(x.data(), af::outputs(y, second, nullptr, nullptr), {2, 3}, 1, sum_of_floats{}, four_copies{},
                   nullptr, simply, af::with(factor), af::line_outputs(per_line));
  };
  const af::tensor factor(y + 20, {3});
  const af::tensor per_line(y + 30, {2});
  CHECK_THROWS_WITH(call(y + 5, factor, per_line), ContainsSubstring("overlaps the output"));
  CHECK_THROWS_WITH(call(y, factor, per_line), ContainsSubstring("overlaps the output"));
  CHECK_THROWS_WITH(call(x.data() + 1, factor, per_line), ContainsSubstring("overlaps the input"));
  CHECK_THROWS_WITH(call(y + 6, {y, {2, 3}}, per_line), ContainsSubstring("overlaps the operand of with"));
  CHECK_THROWS_WITH(call(y + 6, {y + 20, {2}}, per_line),
                    ContainsSubstring("reduce_map: the operand of with of shape [2] does not broadcast"));
  CHECK_THROWS_WITH(call(y + 6, {nullptr, {3}}, per_line), ContainsSubstring("the operand of with pointer is null"));
  CHECK_THROWS_WITH(call(y + 6, factor, {y + 29, {3}}), ContainsSubstring("line output has shape [3]; expected [2]"));
  CHECK_THROWS_WITH(call(y + 6, factor, {x.data(), {2}}), ContainsSubstring("the line output at"));
  CHECK_THROWS_WITH(call(y + 6, factor, {y + 30, af::strided({2}, {0})}), ContainsSubstring("overlap"));
  CHECK(memory.download() == std::vector<float>(32, -77));
  CHECK(x.download() == std::vector<float>{1, 2, 3, 4, 5, 6});

  // Empty lines have no elements, but they still have results.
  af::reduce_map(x.data(), af::outputs(y, y + 6, nullptr, nullptr), {2, 0}, 1, sum_of_floats{}, four_copies{}, nullptr,
                 simply, af::with(af::tensor(y + 20, {0})), af::line_outputs(per_line));
  std::vector<float> wanted(32, -77);
  wanted[30] = wanted[31] = 0;
  CHECK(memory.download() == wanted);
}
