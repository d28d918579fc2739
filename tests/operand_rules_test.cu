// The rules for operands, on values that were worked out by hand, and their misuse. A named strategy compiles one
// kernel.
#include <axisfold/axisfold.cuh>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "typed.hpp"

namespace af = axisfold;
using Catch::Matchers::ContainsSubstring;
using harness::device_array;
using harness::written;

namespace {

constexpr auto simply = af::strategy::block_per_output;

struct product {
  __device__ int operator()(std::int64_t a, std::int64_t b) const { return static_cast<int>(a * b); }
};

/// Leaves a trace if it is given a negative element.
struct watchful {
  int* trace;
  __device__ float operator()(float x) const {
    if (x < 0) *trace = 1;
    return x;
  }
};

}  // namespace

TEST_CASE("A bias is added after the scale, and broadcasts from the last axis", "[operands]") {
  const device_array<float> x({1, 2, 3, 6, 5, 4});
  const device_array<float> b({0, 0, -4});
  CHECK(written<std::int8_t>(2, [&](auto* out) {
          af::argmin(x.data(), out, {2, 3}, 1, nullptr, simply, af::bias(b.data(), {3}));
        }) == std::vector<std::int8_t>{2, 2});
  const auto totals = written<float>(2, [&](float* out) {
    af::logsumexp(x.data(), out, {2, 3}, 1, nullptr, simply, af::scale{2}, af::bias(b.data(), {3}));
  });
  CHECK(harness::close(totals,
                       {std::log(2 * std::exp(2) + std::exp(4)), std::log(std::exp(12) + std::exp(10) + std::exp(4))}));
}

TEST_CASE("A line that is wholly masked gives zeros and no index, and what a mask hides has no effect", "[operands]") {
  const device_array<float> x({NAN, 0, INFINITY, 0, 1, 2, 3, 4});
  const device_array<std::uint8_t> flags({0, 1, 0, 7, 0, 0, 0, 0});
  const af::mask allowed(flags.data(), {2, 4});
  CHECK(written<float>(8, [&](float* y) { af::softmax(x.data(), y, {2, 4}, 1, nullptr, simply, allowed); }) ==
        std::vector<float>{0, 0.5, 0, 0.5, 0, 0, 0, 0});
  CHECK(written<float>(2, [&](float* out) { af::sum(x.data(), out, {2, 4}, 1, nullptr, simply, allowed); }) ==
        std::vector<float>{0, 0});

  const device_array<std::int32_t> words({0b1010, -1, 0});
  const auto winners = [&](auto... options) {
    return written<std::uint8_t>(2,
                                 [&](auto* out) { af::argmax(x.data(), out, {2, 4}, 1, nullptr, simply, options...); });
  };
  CHECK(winners(af::bit_mask{words.data(), 2}) == std::vector<std::uint8_t>{1, 255});
  CHECK(winners(af::bit_mask{words.data()}, af::last_tie) == std::vector<std::uint8_t>{3, 3});
}

TEST_CASE("A map's function sees neither padding nor what is removed", "[operands]") {
  const device_array<float> x({-1, 3, 5, -1, -1, 2, -1, -1});
  const device_array<std::uint8_t> flags({0, 1, 1});
  const device_array<int> lengths({3, 2});
  const device_array<int> trace({0});
  const auto greatest = written<float>(2, [&](float* out) {
    af::amax(af::map(watchful{trace.data()}, x.data()), out, af::strided({2, 3}, {4, 1}), 1, nullptr,
             af::mask(flags.data(), {3}), af::lengths{lengths.data()});
  });
  CHECK(greatest == std::vector<float>{5, 2});
  CHECK(trace.download()[0] == 0);
}

TEST_CASE("A map needs no memory", "[operands]") {
  const auto totals = written<std::int64_t>(
      3, [&](auto* out) { af::sum(af::map(product{}, af::coordinate{0}, af::coordinate{-1}), out, {3, 100}, 1); });
  CHECK(totals == std::vector<std::int64_t>{0, 4950, 9900});
}

TEST_CASE("Outputs and inputs may be tensors, in every form of a call", "[operands]") {
  const device_array<float> x({1, 9, 3, 6, 5, 4});
  const auto labels = written<std::int16_t>(4, [&](auto* out) {
    af::argmax<float, 1>(x.data(), af::tensor(out, af::strided({2, 1}, {3, 0})), {2, 3}, nullptr, simply);
  });
  CHECK(labels == std::vector<std::int16_t>{1, -77, -77, 0});
  CHECK(written<float>(2, [&](float* out) { af::sum(af::tensor(x.data(), {3}), out, {2, 3}, 1, nullptr, simply); }) ==
        std::vector<float>{13, 13});

  const auto keys = harness::output<std::int64_t>(2);
  af::argmax_keys(x.data(), keys.data(), {2, 3}, 1, nullptr, simply);
  const auto decoded = written<std::int8_t>(
      3, [&](auto* out) { af::indices_from_keys(keys.data(), af::tensor(out + 2, af::strided({2}, {-2})), 2); });
  CHECK(decoded == std::vector<std::int8_t>{0, -77, 1});
}

TEST_CASE("A bad operand is misuse", "[operands][misuse]") {
  const auto memory = harness::output<float>(2000);
  float* x = memory.data();
  float* y = x + 1000;
  auto* bytes = reinterpret_cast<std::uint8_t*>(y);
  const auto* words = reinterpret_cast<const std::uint32_t*>(x);
  const af::mask all(reinterpret_cast<const bool*>(x), {1});

  CHECK_THROWS_WITH(af::logsumexp(x, y, {2, 3}, 1, nullptr, simply, af::bias(x, {2})),
                    ContainsSubstring("the bias of shape [2] does not broadcast to shape [2, 3]"));
  CHECK_THROWS_WITH(af::sum(af::tensor(x, {1, 2, 3}), y, {2, 3}, 1, nullptr, simply),
                    ContainsSubstring("the input of shape [1, 2, 3] does not broadcast"));
  CHECK_THROWS_WITH(af::sum(x, y, {2, 3}, 1, nullptr, simply, af::mask(bytes, {3, 1})),
                    ContainsSubstring("the mask of shape [3, 1]"));
  CHECK_THROWS_WITH(af::logsumexp(x, y, {2, 3}, 1, nullptr, simply, af::bias<float>(nullptr, {3})),
                    ContainsSubstring("the bias pointer is null"));
  CHECK_THROWS_WITH(
      af::sum(af::map(product{}, af::coordinate{0}, af::coordinate{2}), reinterpret_cast<std::int64_t*>(y), {2, 3}, 1),
      ContainsSubstring("axis 2 is out of range"));
  CHECK_THROWS_WITH(af::argmax(x, bytes, {2, 3}, {0, 1}, nullptr, simply, af::bit_mask{words}),
                    ContainsSubstring("a bit_mask was given with 2 reduced axes"));
  CHECK_THROWS_WITH(af::argmax(x, bytes, {2, 33}, 1, nullptr, simply, af::bit_mask{words, 1}),
                    ContainsSubstring("pitch of 1 words is out of range"));

  CHECK_THROWS_WITH(af::softmax(x, af::tensor(y, {3, 2}), {2, 3}, 1, nullptr, simply),
                    ContainsSubstring("the output has shape [3, 2]; expected [2, 3]"));
  for (const int pitch : {0, 1, 2, -2}) {
    CHECK_THROWS_WITH(af::softmax(x, af::tensor(y, af::strided({2, 3}, {pitch, 1})), {2, 3}, 1, nullptr, simply),
                      ContainsSubstring("overlap; expected each stride"));
  }
  CHECK_THROWS_WITH(af::logsumexp(x, y, {2, 3}, 1, nullptr, simply, af::bias(y + 1, {3})),
                    ContainsSubstring("overlaps the bias"));
  CHECK_THROWS_WITH(af::softmax(x, y, {2, 3}, 1, nullptr, simply, af::mask(bytes, {3})),
                    ContainsSubstring("overlaps the mask"));
  CHECK_THROWS_WITH(af::softmax(af::tensor(x, {3}), x, {2, 3}, 1, nullptr, simply),
                    ContainsSubstring("overlaps the input with strides [0, 1]"));

  CHECK_NOTHROW(af::argmax(x, bytes, {256}, 0, nullptr, simply));
  CHECK_THROWS_WITH(af::argmax(x, bytes, {257}, 0, nullptr, simply), ContainsSubstring("too narrow"));
  CHECK_THROWS_WITH(af::argmax(x, bytes, {256}, 0, nullptr, simply, af::skip_nan),
                    ContainsSubstring("may have no winner"));
  CHECK_NOTHROW(af::argmax(x, reinterpret_cast<std::int8_t*>(y), {128}, 0, nullptr, simply, all));
  CHECK_THROWS_WITH(af::argmax(x, bytes, {256}, 0, nullptr, simply, all), ContainsSubstring("may have no winner"));
}
