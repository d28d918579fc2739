// Top-k, sample and cross-entropy at a language model's sizes, past 2^31 elements, and inside graphs.
#include <axisfold/axisfold.cuh>
#include <numeric>

#include "harness/gpu.hpp"
#include "typed.hpp"

namespace af = axisfold;
using namespace harness;
using bf16 = __nv_bfloat16;

namespace {

/// Zeros with a few marks, so that the answers are known.
class marked_logits {
 public:
  explicit marked_logits(int64_t count) {
    const std::size_t size = static_cast<std::size_t>(count) * sizeof(bf16);
    if (size + (256 << 20) > free_device_bytes()) {
      SKIP("this GPU is too small: the test needs " << size / 1'000'000 << " MB");
    }
    memory_ = allocate(size);
    check(cudaMemset(memory_.get(), 0, size));
  }

  [[nodiscard]] bf16* data() const { return reinterpret_cast<bf16*>(memory_.get()); }

  void mark(int64_t offset, float number) const {
    const bf16 element(number);
    copy(data() + offset, &element, sizeof element);
  }

  [[nodiscard]] float at(int64_t offset) const {
    bf16 element{};
    copy(&element, data() + offset, sizeof element);
    return element;
  }

 private:
  std::shared_ptr<unsigned char> memory_;
};

}  // namespace

TEST_CASE("The last row of a large batch has the top-k that it would have alone", "[large]") {
  constexpr int64_t rows = 4300;
  constexpr int64_t length = 500'000;
  const marked_logits x(rows * length);
  x.mark(rows * length - 1, 2);
  x.mark(rows * length - 70'000, 1);
  const auto found =
      written<int64_t>(rows * 20, [&](int64_t* index) { af::topk(x.data(), nullptr, index, {rows, length}, 1, 20); });
  std::vector<int64_t> wanted(20);
  std::iota(wanted.begin(), wanted.end(), 0);
  CHECK(std::equal(wanted.begin(), wanted.end(), found.end() - 40));
  wanted.insert(wanted.begin(), {length - 1, length - 70'000});
  CHECK(std::equal(found.end() - 20, found.end(), wanted.begin()));
}

TEST_CASE("A selection's index passes 2^31", "[large]") {
  constexpr int64_t length = (int64_t{1} << 31) + 999;
  const marked_logits x(length);
  x.mark(length - 2, 60);
  x.mark(5, 1);
  const device_array<float> uniform({0.5F});
  CHECK(written<int64_t>(3, [&](int64_t* index) { af::topk(x.data(), nullptr, index, {length}, 0, 3); }) ==
        std::vector<int64_t>{length - 2, 5, 0});
  CHECK(written<int64_t>(1, [&](int64_t* index) { af::sample(x.data(), uniform.data(), index, {length}, 0); })[0] ==
        length - 2);
}

TEST_CASE("A cross-entropy's elements pass 2^31", "[large]") {
  constexpr int64_t rows = 17'000;
  constexpr int64_t classes = 128'256;
  const marked_logits x(rows * classes);
  x.mark(rows * classes - 1, 12);
  const device_array<int64_t> targets(std::vector<int64_t>(rows, classes - 1));
  const auto losses = written<float>(rows, [&](float* loss) {
    af::cross_entropy(x.data(), targets.data(), loss, {rows, classes}, 1, nullptr, af::gradient{x.data()});
  });
  const double chance = 1 / (1 + (classes - 1) * std::exp(-12.0));
  CHECK(close({losses[rows - 2], losses[rows - 1]}, {std::log(classes), -std::log(chance)}));
  CHECK(std::abs(x.at(rows * classes - 1) - (chance - 1)) <= 0x1p-8 * (1 - chance));
}

TEST_CASE("A decoding step that takes scratch can be captured, and replayed on new logits", "[execution]") {
  constexpr int64_t length = 151'936;
  const marked_logits x(length);
  const device_array<float> uniform({0.5F});
  const auto index = output<int64_t>(3);
  const auto stream = make_stream();
  const auto graph = instantiate(capture(stream.get(), [&] {
    af::sample(x.data(), uniform.data(), index.data(), {length}, 0, stream.get(), af::top_k{50});
    af::topk(x.data(), nullptr, index.data() + 1, {length}, 0, 2, stream.get());
  }));
  for (const int64_t step : {1, 2}) {
    x.mark(70'000 * step, 40.0F * static_cast<float>(step));
    check(cudaDeviceSynchronize());
    check(cudaGraphLaunch(graph.get(), stream.get()));
    check(cudaStreamSynchronize(stream.get()));
    CHECK(index.download() == std::vector<int64_t>{70'000 * step, 70'000 * step, 70'000 * (step - 1)});
  }
}
