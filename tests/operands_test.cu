// Biases, masks, maps and strided outputs against the reference, on seeded random scenes that reach every geometry.
#include <axisfold/axisfold.cuh>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <random>

#include "scene.hpp"
#include "typed.hpp"

namespace af = axisfold;
using harness::op;
using harness::reduced_axes;
using harness::scene;
using harness::side;

namespace {

struct alibi {
  __host__ __device__ float operator()(float score, float slope, std::int64_t key) const {
    return score + slope * static_cast<float>(key % 4);
  }
};

struct add_four {
  __host__ __device__ std::uint16_t operator()(std::uint8_t a, std::uint8_t b, std::uint8_t c, std::uint8_t d) const {
    return static_cast<std::uint16_t>(a + b + c + d);
  }
};

struct is_above {
  __host__ __device__ bool operator()(double x, double limit) const { return x > limit; }
};

struct difference {
  __host__ __device__ int operator()(int a, int b) const { return a - b; }
  __host__ __device__ float operator()(float a, float b) const { return a - b; }
};

/// Its result depends on each element's index, and on the count.
struct weighted {
  using state = int;
  __host__ __device__ static state identity() { return 0; }
  __host__ __device__ static state lift(int x, std::int64_t index) { return x * static_cast<int>(index % 7 + 1); }
  __host__ __device__ static state combine(state a, state b) { return a + b; }
  __host__ __device__ static int finish(state total, std::int64_t count) {
    return total + 1000 * static_cast<int>(count);
  }
};

struct product {
  template <class First, class Second>
  __host__ __device__ int operator()(First first, Second second) const {
    return static_cast<int>(first) * static_cast<int>(second);
  }
};

template <class Check>
void check_axes_apart(Check check) {
  harness::run_seeds(300, 100, {"direct"}, [&](unsigned seed) {
    scene it(seed, op::sum, reduced_axes::apart);
    CAPTURE(seed, to_string(it.what()));
    check(it);
    return harness::kind_of(it.planned());
  });
}

template <class Input, class Operand>
void check_widths() {
  check_axes_apart([](scene& it) {
    auto x = it.input<Input>();
    auto factor = it.operand<Operand>();
    auto total = it.output<std::int64_t>();
    ON_BOTH_SIDES(sum, af::map(product{}, x.pointer(on), factor.tensor(on)), total.tensor(on), it.view(), it.axes(),
                  nullptr, it.options(on));
    total.require_alike();
  });
}

std::vector<const char*> staged_kinds() { return {"slab alone", "slab runs", "columns"}; }

}  // namespace

TEST_CASE("A bias and both masks combine, into strided values and narrow indices", "[operands][every_kernel]") {
  check_scenes(op::max_with_index, reduced_axes::one, [](scene& it) {
    auto x = it.input<__nv_bfloat16>();
    auto bias = it.operand<float>();
    auto mask = it.mask();
    auto value = it.output<__nv_bfloat16>();
    auto index = it.output<std::uint16_t>();
    ON_BOTH_SIDES(max_with_index, x.pointer(on), value.tensor(on), index.tensor(on), it.view(), it.axes(), nullptr,
                  it.options(on), bias.bias(on), mask.mask(on), it.bit_mask(on));
    index.require_alike();
    value.require_alike();
  });
}

TEST_CASE("A map may narrow its elements, and a mask of integers leaves ties to those that it keeps", "[operands]") {
  check_scenes(op::argmin, reduced_axes::any, [](scene& it) {
    auto x = it.input<double>();
    auto limit = it.operand<double>();
    auto mask = it.mask();
    auto index = it.output<int>();
    ON_BOTH_SIDES(argmin, af::map(is_above{}, limit.tensor(on), x.pointer(on)), index.tensor(on), it.view(), it.axes(),
                  nullptr, it.options(on), mask.mask(on));
    index.require_alike();
  });
}

TEST_CASE("A map may read four tensors, and widen their elements", "[operands][every_kernel]") {
  check_scenes(
      op::argmin, reduced_axes::any,
      [](scene& it) {
        auto a = it.input<std::uint8_t>();
        auto b = it.input<std::uint8_t>();
        auto c = it.operand<std::uint8_t>();
        auto d = it.operand<std::uint8_t>();
        auto index = it.output<std::int64_t>();
        ON_BOTH_SIDES(argmin, af::map(add_four{}, a.pointer(on), b.pointer(on), c.tensor(on), d.tensor(on)),
                      index.tensor(on), it.view(), it.axes(), nullptr, it.options(on));
        index.require_alike();
      },
      staged_kinds());
}

TEST_CASE("Operands of every width follow reduced axes that do not merge", "[operands][every_kernel]") {
  check_widths<std::int64_t, std::int32_t>();
  check_widths<std::int32_t, std::int16_t>();
  check_widths<std::int8_t, std::int64_t>();
  check_axes_apart([](scene& it) {
    auto x = it.input<float>();
    auto mask = it.mask();
    auto total = it.output<float>();
    ON_BOTH_SIDES(sum, x.pointer(on), total.tensor(on), it.view(), it.axes(), nullptr, it.options(on), mask.mask(on));
    total.require_alike();
  });
}

TEST_CASE("A softmax takes a map with a coordinate, a bias, scales and a mask", "[operands][every_kernel]") {
  check_scenes(
      op::log_softmax, reduced_axes::any,
      [](scene& it) {
        auto x = it.input<float>();
        auto slope = it.operand<float>();
        auto bias = it.operand<float>();
        auto mask = it.mask();
        auto y = it.output<float>();
        ON_BOTH_SIDES(log_softmax, af::map(alibi{}, x.pointer(on), slope.tensor(on), it.any_coordinate()), y.tensor(on),
                      it.view(), it.axes(), nullptr, it.options(on), bias.bias(on), mask.mask(on));
        y.require_alike(2e-5, 1);
      },
      staged_kinds());
}

TEST_CASE("A softmax runs in place on any view, and leaves its gaps alone", "[operands][every_kernel]") {
  check_scenes(op::softmax, reduced_axes::any, [](scene& it) {
    auto x = it.output<__half>();
    ON_BOTH_SIDES(softmax, x.tensor(on), x.tensor(on), it.view(), it.axes(), nullptr, it.options(on));
    x.require_alike(0x1p-10, 0x1p-14);
  });
}

TEST_CASE("A caller's operator sees the kept elements with their indices, and may overwrite any operand",
          "[operands]") {
  check_scenes(op::rms_norm, reduced_axes::one, [](scene& it) {
    auto x = it.input<int>();
    auto y = it.output<int>();
    ON_BOTH_SIDES(reduce_map, af::map(difference{}, x.pointer(on), y.tensor(on)), y.tensor(on), it.view(), it.axes(),
                  weighted{}, difference{}, nullptr, it.options(on), it.bit_mask(on));
    y.require_alike();
  });
}

TEST_CASE("Each bit of a mask finds its element down a strided axis, wherever a turn crosses a word", "[operands]") {
  const std::int64_t width = GENERATE(36, 37);
  const std::int64_t down = GENERATE(1, 2, 3, 4);
  const std::int64_t length = 100 * down + GENERATE(range(0, 32));
  const std::int64_t pitch = (length + 31) / 32;
  std::mt19937 random(static_cast<unsigned>(length * width));
  std::vector<std::int16_t> elements(static_cast<std::size_t>(length * width));
  std::vector<std::uint32_t> bits(static_cast<std::size_t>(pitch * width));
  std::generate(elements.begin(), elements.end(), [&] { return random() % 1000; });
  std::generate(bits.begin(), bits.end(), std::ref(random));
  std::vector<std::int64_t> expected(static_cast<std::size_t>(width));
  af::reference::sum(elements.data(), expected.data(), {length, width}, 0, nullptr, af::bit_mask{bits.data()});

  af::detail::tuning tuned;
  tuned.forced_geometry = af::detail::by_vectors;
  tuned.column_steps = tuned.least_column_steps = 100;
  af::detail::plan planned;
  af::detail::settings options;
  options.tuned = &tuned;
  options.chosen = &planned;
  const harness::device_array<std::int16_t> x(elements);
  const harness::device_array<std::uint32_t> words(bits);
  CHECK(harness::written<std::int64_t>(expected.size(), [&](std::int64_t* out) {
          af::sum(x.data(), out, {length, width}, 0, nullptr, options, af::bit_mask{words.data()});
        }) == expected);
  CHECK(planned.kind == af::detail::geometry::columns);
}

TEST_CASE("A variance counts only the kept elements", "[operands]") {
  check_scenes(op::var_mean, reduced_axes::any, [](scene& it) {
    auto x = it.input<float>();
    auto mask = it.mask();
    auto variance = it.output<float>();
    auto mean = it.output<float>();
    ON_BOTH_SIDES(var_mean, x.pointer(on), variance.tensor(on), mean.tensor(on), it.view(), it.axes(), nullptr,
                  it.options(on), mask.mask(on));
    variance.require_alike(1e-4);
    mean.require_alike(2e-6, 8);
  });
}

TEST_CASE("Both extremes pass over what a mask removes", "[operands]") {
  check_scenes(op::aminmax, reduced_axes::any, [](scene& it) {
    auto x = it.input<__half>();
    auto mask = it.mask();
    auto least = it.output<__half>();
    auto greatest = it.output<__half>();
    ON_BOTH_SIDES(aminmax, x.pointer(on), least.tensor(on), greatest.tensor(on), it.view(), it.axes(), nullptr,
                  it.options(on), mask.mask(on));
    least.require_alike();
    greatest.require_alike();
  });
}

TEST_CASE("Under a bias, a line with a bad scale has the index of scale 1", "[operands]") {
  check_scenes(op::argmax_logprob, reduced_axes::one, [](scene& it) {
    auto x = it.input<__half>();
    auto bias = it.operand<__half>();
    auto index = it.output<std::int16_t>();
    auto logprob = it.output<float>();
    ON_BOTH_SIDES(argmax_logprob, x.pointer(on), index.tensor(on), logprob.tensor(on), it.view(), it.axes(), nullptr,
                  it.options(on), bias.bias(on), it.bit_mask(on));
    index.require_alike();
    logprob.require_alike(2e-5, 1);
  });
}

TEST_CASE("A fused call takes a map, and a strided output", "[operands]") {
  bool has_fused = false;
  check_scenes(op::min_softmax, reduced_axes::any, [&](scene& it) {
    auto x = it.input<float>();
    auto other = it.operand<float>();
    auto y = it.output<float>();
    const af::reduce_axis folded{it.what().axes[0]};
    const af::softmax_axis normalized{it.what().axes[1]};
    ON_BOTH_SIDES(max_softmax, x.pointer(on), y.tensor(on), it.view(), folded, normalized, nullptr, it.options(on));
    y.require_alike(2e-5, 1e-25);
    has_fused = has_fused || it.planned().is_fused;
    ON_BOTH_SIDES(min_softmax, af::map(difference{}, x.pointer(on), other.tensor(on)), y.tensor(on), it.view(), folded,
                  normalized, nullptr, it.options(on));
    y.require_alike(2e-5, 1e-25);
  });
  CHECK(has_fused);
}
