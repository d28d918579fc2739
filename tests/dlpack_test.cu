// The calls on DLTensor. They name a strategy, which compiles one kernel a type: only the forwarding is new here.
#include <axisfold/interop/dlpack.cuh>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "typed.hpp"
#include "ways.hpp"

namespace af = axisfold;
using Catch::Matchers::ContainsSubstring;
using namespace harness;

namespace {

constexpr auto simply = af::strategy::thread_per_output;

DLDataType dlpack_type(type element) {
  // In the order of harness::type.
  constexpr std::uint8_t codes[] = {2, 2, 2, 4, 10, 12, 6, 0, 1, 0, 1, 0, 1, 0, 1};
  return {codes[static_cast<int>(element)], static_cast<std::uint8_t>(8 * size_of(element)), 1};
}

DLTensor describe(const void* data, type element, std::vector<int64_t>& extents) {
  return {const_cast<void*>(data),
          {kDLCUDA, 0},
          static_cast<int>(extents.size()),
          dlpack_type(element),
          extents.data(),
          nullptr,
          0};
}

}  // namespace

TEST_CASE("A DLTensor of any type and view gives the pointer call's results", "[interop]") {
  const auto through_dlpack = [](call it, const operands& memory) {
    std::vector<int64_t> lines = {it.extents[0]};
    DLTensor x = describe(static_cast<const char*>(memory.x) - 64, it.element, it.extents);
    x.byte_offset = 64;
    x.strides = it.strides.empty() ? nullptr : it.strides.data();
    const DLTensor index = describe(memory.indices, it.narrow_index ? type::i32 : type::i64, lines);
    const DLTensor y = describe(memory.values, it.value_type(), it.maps() ? it.extents : lines);
    it.maps() ? af::softmax(x, y, -1, nullptr, simply) : af::min_with_index(x, y, index, -1, nullptr, simply);
  };
  generator random(0);
  for (const op operation : {op::min_with_index, op::softmax}) {
    for (const type element : types_of(operation)) {
      for (const bool varied : {false, true}) {
        experiment it;
        it.what = {operation, element, {9, 30}, {1}};
        it.span = random.data(it.what, 270);
        it.input_shift = 64;
        if (varied) it.what.strides = {1, 9};
        it.what.narrow_index = varied;
        it.what.float_output = varied && it.what.maps() && size_of(element) == 2;
        verify(it, through_dlpack);
      }
    }
  }
}

TEST_CASE("A DLTensor of integers sums into int64", "[interop]") {
  const device_array<std::int8_t> x({100, 100, -3, 4});
  const auto sums = output<int64_t>(2);
  std::vector<int64_t> extents = {2, 2};
  std::vector<int64_t> lines = {2};
  CHECK(af::sum(describe(x.data(), type::i8, extents), describe(sums.data(), type::i64, lines), 1, nullptr, simply,
                af::nothrow)
            .ok());
  CHECK(sums.download() == std::vector<int64_t>{200, 1});
}

TEST_CASE("A DLTensor output may be strided and narrow, and a bias has to suit the input's type", "[interop]") {
  const device_array<float> x({1, 2, 3, 6, 5, 4});
  const device_array<float> bias({0, 5, 0});
  const auto labels = output<std::int8_t>(3);
  std::vector<int64_t> extents = {2, 3};
  std::vector<int64_t> lines = {2};
  int64_t step = 2;
  DLTensor index = describe(labels.data(), type::i8, lines);
  index.strides = &step;
  const auto call = [&](type element) {
    af::argmax(describe(x.data(), element, extents), index, 1, nullptr, simply, af::bias(bias.data(), {3}));
  };
  call(type::f32);
  CHECK(labels.download() == std::vector<std::int8_t>{1, -77, 1});
  CHECK_THROWS_WITH(call(type::i32), ContainsSubstring("the bias does not suit the input's type"));
}

TEST_CASE("A DLTensor on the wrong device, or of the wrong type or shape, is misuse", "[interop][misuse]") {
  const auto memory = output<float>(12);
  std::vector<int64_t> extents = {2, 3};
  std::vector<int64_t> transposed = {3, 2};
  DLTensor x = describe(memory.data(), type::f32, extents);
  DLTensor y = describe(memory.data() + 6, type::f32, extents);
  std::string expected;
  SECTION("host memory") {
    x.device.device_type = kDLCPU;
    expected = "the input is on DLPack device type 1; expected kDLCUDA or kDLCUDAManaged";
  }
  SECTION("another GPU") {
    y.device.device_id = 3;
    expected = "the output is on CUDA device 3; expected the current device, 0";
  }
  SECTION("an integer input") {
    x.dtype = dlpack_type(type::i32);
    expected = "the input has type int32; expected float32, float64, float16, bfloat16";
  }
  SECTION("vector lanes") {
    x.dtype.lanes = 4;
    expected = "the input has type (code 2, 32 bits, 4 lanes)";
  }
  SECTION("a narrower output") {
    y.dtype = dlpack_type(type::f16);
    expected = "the output has type float16; expected float32";
  }
  SECTION("another shape") {
    y.shape = transposed.data();
    expected = "the output has shape [3, 2]; expected [2, 3]";
  }
  SECTION("a negative rank") {
    x.ndim = -1;
    expected = "rank -1 is out of range";
  }
  CHECK_THROWS_WITH(af::softmax(x, y, 1, nullptr, simply), ContainsSubstring("axisfold::softmax: " + expected));
  CHECK(memory.download() == output<float>(12).download());
}

TEST_CASE("A DLTensor may hold the targets, and a gradient's pointer is checked against its type", "[interop]") {
  std::vector<int64_t> extents = {2};
  std::vector<int64_t> scalar;
  const device_array<float> x({3, 3});
  const device_array<int> target({1});
  const auto loss = output<float>(1);
  const auto dx = output<float>(2);
  const auto run = [&](type element, type of_target, type of_loss) {
    af::cross_entropy(describe(x.data(), element, extents), describe(target.data(), of_target, scalar),
                      describe(loss.data(), of_loss, scalar), 0, nullptr, simply, af::gradient{dx.data()});
  };
  run(type::f32, type::i32, type::f32);
  CHECK(close(loss.download(), {std::log(2.0)}));
  CHECK(close(dx.download(), {0.5, -0.5}));
  CHECK_THROWS_WITH(run(type::f32, type::u8, type::f32), ContainsSubstring("the targets has type uint8"));
  CHECK_THROWS_WITH(run(type::f64, type::i32, type::f64), ContainsSubstring("the gradient does not suit"));
}

TEST_CASE("A norm takes DLTensors, and its weight and residual are checked against their type", "[interop]") {
  std::vector<int64_t> extents = {2};
  const device_array<float> x({1, 3});
  const device_array<float> sum({0, 4});
  const device_array<float> weight({10});
  const auto y = output<float>(2);
  const auto run = [&](type element, const auto* factor) {
    af::rms_norm(describe(x.data(), element, extents), describe(y.data(), element, extents), 0, nullptr, simply,
                 af::weight(factor, {1}), af::residual{sum.data()});
  };
  run(type::f32, weight.data());
  CHECK(close(y.download(), {2, 14}));
  CHECK_THROWS_WITH(run(type::f16, weight.data()), ContainsSubstring("the residual does not suit"));
  CHECK_THROWS_WITH(run(type::f32, static_cast<const double*>(nullptr)),
                    ContainsSubstring("the weight or the shift does not suit"));
  CHECK(sum.download() == std::vector<float>{1, 7});
}
