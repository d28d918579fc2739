// Each way in which the manual spells a call, on numbers small enough to check by eye. These keep working in every
// release.
#include <array>
#include <axisfold/axisfold.cuh>
#include <axisfold/reference.hpp>
#include <list>

#include "typed.hpp"

namespace af = axisfold;
using harness::close;
using harness::device_array;
using harness::written;
using indices = std::vector<int>;

namespace {

const std::vector<float> numbers = {1, 5, 5,  //
                                    7, 0, 2};

template <class Call>
indices two_indices(Call call) {
  return written<int>(2, call);
}

}  // namespace

TEST_CASE("Shapes, views and axes take braces, ranges and mixed integers", "[forms]") {
  const device_array<float> memory(numbers);
  const float* x = memory.data();
  const std::size_t rows = 2;
  const short columns = 3;
  const std::vector<std::size_t> dims = {2, 3};
  const std::array<long long, 2> strides = {1, 2};

  CHECK(two_indices([&](int* out) { af::argmax(x, out, {rows, columns}, -1); }) == indices{1, 0});
  CHECK(two_indices([&](int* out) { af::argmin(x, out, af::shape(dims), rows - 1, nullptr); }) == indices{0, 1});
  CHECK(two_indices([&](int* out) { af::argmin(x, out, dims, 1); }) == indices{0, 1});
  CHECK(two_indices([&](int* out) { af::argmin(x, out, af::shape(dims.data(), 2), 1); }) == indices{0, 1});
  CHECK(two_indices([&](int* out) { af::argmax(x, out, af::strided({rows, 2}, {columns, 2}), 1); }) == indices{1, 0});
  CHECK(two_indices([&](int* out) { af::argmax(x, out, af::strided(dims, strides), 1); }) == indices{1, 1});
  CHECK(two_indices([&](int* out) { af::argmax(x + 5, out, af::strided(dims, {-3, -1}), 1); }) == indices{2, 0});
  CHECK(two_indices([&](int* out) { af::argmax(x, out, {2, 1, 3}, {2, 1}); }) == indices{1, 0});
  CHECK(two_indices([&](int* out) { af::argmax(x, out, {2, 1, 3}, af::axes(std::list<int>{1, -1})); }) ==
        indices{1, 0});
  CHECK(written<long long>(1, [&](long long* out) { af::argmax(x, out, {2, 3}, af::all_axes); })[0] == 3);
  CHECK(written<long>(1, [&](long* out) { af::argmin(x, out, {6}, 0); })[0] == 4);
  CHECK(written<int>(1, [&](int* out) { af::argmax(x, out, {}, 0); })[0] == 0);
}

TEST_CASE("The type, axis and block size may be template arguments", "[forms]") {
  const device_array<float> memory(numbers);
  const float* x = memory.data();
  CHECK(two_indices([&](int* out) { af::argmax<float, 1, 256>(x, out, {2, 3}, nullptr); }) == indices{1, 0});
  CHECK(two_indices([&](int* out) { af::argmin<float, -1>(x, out, {2, 3}); }) == indices{0, 1});
  CHECK(two_indices([&](int* out) { af::argmax<float, 1, 96>(x, out, {2, 3}, nullptr, af::last_tie); }) ==
        indices{2, 0});

  const double e = std::exp(1.0);
  const auto least = written<float>(2, [&](float* y) { af::min_softmax<float, 1, 0, 256>(x, y, {2, 3}, nullptr); });
  const auto greatest = written<float>(2, [&](float* y) { af::max_softmax<float, 1, 0>(x, y, {2, 3}); });
  CHECK(close(least, {e / (1 + e), 1 / (1 + e)}));
  CHECK(close(greatest, {1 / (1 + e * e), e * e / (1 + e * e)}));
}

TEST_CASE("Options follow the stream in any order", "[forms]") {
  const device_array<float> memory({NAN, 5, 5, 7, 7, 9});
  const device_array<int> valid({3, 2});
  const auto scratch = harness::allocate(af::workspace_bytes());
  const af::workspace workspace{scratch.get(), af::workspace_bytes()};
  const af::lengths lengths{valid.data()};
  const auto argmax = [&](auto... options) {
    return two_indices([&](int* out) { af::argmax(memory.data(), out, {2, 3}, 1, nullptr, options...); });
  };
  CHECK(argmax(af::strategy::block_per_output) == indices{0, 2});
  CHECK(argmax(af::skip_nan, af::strategy::thread_per_output) == indices{1, 2});
  CHECK(argmax(af::skip_nan, af::last_tie, lengths, workspace) == indices{2, 1});
  CHECK(argmax(workspace, lengths, af::last_tie, af::skip_nan) == indices{2, 1});
}

TEST_CASE("Scales multiply the input", "[forms]") {
  const device_array<float> memory({0, 1, 0, 1});
  const device_array<float> scales({std::log(3.0F), std::log(4.0F)});
  const auto softmax = [&](auto option) {
    return written<float>(4, [&](float* y) { af::softmax(memory.data(), y, {2, 2}, 1, nullptr, option); });
  };
  CHECK(close(softmax(af::scale{std::log(3.0)}), {0.25, 0.75, 0.25, 0.75}));
  CHECK(close(softmax(af::line_scales{scales.data()}), {0.25, 0.75, 0.2, 0.8}));

  const auto fused = written<float>(2, [&](float* y) {
    af::min_softmax(memory.data(), y, {2, 2}, af::reduce_axis{0}, af::softmax_axis{1}, nullptr,
                    af::strategy::block_per_output, af::scale{std::log(3.0)});
  });
  CHECK(close(fused, {0.25, 0.75}));
}

TEST_CASE("The reference takes the same spellings, with or without a stream", "[forms]") {
  indices found = {-7, -7};
  af::reference::argmax(numbers.data(), found.data(), {2, 3}, 1, nullptr, af::last_tie);
  CHECK(found == indices{2, 0});
  af::reference::argmin<float, 1, 64>(numbers.data(), found.data(), {2, 3});
  CHECK(found == indices{0, 1});
  af::reference::argmax(numbers.data(), found.data(), {2, 3}, 1, af::strategy::block_per_output);
  CHECK(found == indices{1, 0});
}

TEST_CASE("Calls return void", "[forms]") {
  const device_array<float> memory(numbers);
  const float* x = memory.data();
  const auto through_void = [&](int* out) -> void { return af::argmax(x, out, {2, 3}, 1); };
  CHECK(two_indices(through_void) == indices{1, 0});
  static_assert(std::is_void_v<decltype(af::softmax(x, memory.data(), {2, 3}, 1))>);
  static_assert(std::is_void_v<decltype(af::log_softmax(x, memory.data(), {2, 3}, 1, 0))>);  // NOLINT(*-use-nullptr)
  static_assert(std::is_void_v<decltype(af::logsumexp(x, memory.data(), {2, 3}, 1, {}, af::scale{2}))>);
  static_assert(std::is_void_v<decltype(af::reference::amin(x, memory.data(), {2, 3}, 1))>);
}
