// With batch_invariant, a line has the same bits alone and anywhere in a batch, at any alignment and with any
// workspace.
#include <axisfold/axisfold.cuh>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_adapters.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstring>

#include "generator.hpp"
#include "harness/rms.hpp"
#include "typed.hpp"

namespace af = axisfold;
using namespace harness;
using bf16 = __nv_bfloat16;

namespace {

/// `call(x, outputs, view, options...)` writes `per_line(length)` floats for each line.
template <class T, class Call>
void require_invariance(int64_t per_line, int64_t length, Call call) {
  generator random(static_cast<unsigned>(length));
  std::vector<T> line(static_cast<std::size_t>(length));
  for (T& element : line) element = static_cast<T>(static_cast<float>(8 * random.fraction()));
  const auto outputs = static_cast<std::size_t>(per_line);

  const auto results_in = [&](int64_t lines, int64_t place, int64_t pitch, std::size_t shift, const auto&... options) {
    std::vector<T> batch(static_cast<std::size_t>(lines * pitch), static_cast<T>(1.0F));
    std::copy(line.begin(), line.end(), batch.begin() + place * pitch);
    const device_array<T> x(batch, shift * sizeof(T));
    const auto y = output<float>(static_cast<std::size_t>(lines) * outputs);
    call(x.data(), y.data(), af::strided({lines, length}, {pitch, 1}), af::batch_invariant, options...);
    std::vector<std::uint32_t> bits(outputs);
    copy(bits.data(), y.data() + place * per_line, outputs * sizeof(float));
    return bits;
  };

  const auto alone = results_in(1, 0, length, 0);
  REQUIRE(alone[0] != af::detail::bit_cast<std::uint32_t>(-77.0F));
  for (const int64_t lines : {2, 7, 70, 300, 4096}) {
    if (lines * length > (device_is_fast() ? 50'000'000 : 150'000)) break;
    CAPTURE(length, lines);
    const int64_t place = random.between(0, lines - 1);
    REQUIRE(results_in(lines, place, length, 0) == alone);
    REQUIRE(results_in(lines, place, length + 3, 1, af::workspace{nullptr, 0}) == alone);
  }
}

int64_t any_length() { return GENERATE(1, 5, 64, 1000, 4099, 70'000, 151'936); }

void check_softmax_family(int64_t length) {
  require_invariance<bf16>(length, length, [](const bf16* x, float* y, const af::strided& view, auto... options) {
    af::log_softmax(x, y, view, 1, nullptr, options...);
  });
  require_invariance<float>(1, length, [](const float* x, float* y, const af::strided& view, auto... options) {
    af::logsumexp(x, y, view, 1, nullptr, options...);
  });

  const auto count = static_cast<std::size_t>(length);
  const device_array<bf16> ones(std::vector<bf16>(count, bf16(1.0F)), sizeof(bf16));
  const auto y = written<float>(
      count, [&](float* to) { af::log_softmax(ones.data(), to, {length}, 0, nullptr, af::batch_invariant); });
  CHECK(close(y, std::vector<double>(count, -std::log(static_cast<double>(length)))));
}

}  // namespace

TEST_CASE("The softmax family is batch-invariant, and right", "[invariance][every_kernel]") {
  const auto fits_cluster = [](int length) { return length <= 40'000 || largest_cluster() > 8; };
  check_softmax_family(GENERATE_COPY(filter(fits_cluster, values({1, 5, 64, 1000, 4099, 40'000, 70'000, 151'936}))));
}

TEST_CASE("Sums are batch-invariant, whatever the alignment of a bias", "[invariance]") {
  const int64_t length = any_length();
  const device_array<float> bias(std::vector<float>(static_cast<std::size_t>(length) + 1, 0.1F));
  require_invariance<float>(1, length, [&](const float* x, float* y, const af::strided& view, auto... options) {
    af::sum(x, y, view, 1, nullptr, af::bias(bias.data() + view.extents[0] % 2, {length}), options...);
  });
  require_invariance<bf16>(1, length, [](const bf16* x, float* y, const af::strided& view, auto... options) {
    af::var_mean(x, y, nullptr, view, 1, nullptr, options...);
  });
}

TEST_CASE("A caller's operator and a norm are batch-invariant, whatever the alignment of a weight", "[invariance]") {
  const int64_t length = any_length();
  require_invariance<float>(1, length, [](const float* x, float* y, const af::strided& view, auto... options) {
    af::reduce(x, y, view, 1, squares<float>{}, nullptr, options...);
  });
  const device_array<float> terms(std::vector<float>(static_cast<std::size_t>(length) + 1, 0.3F));
  require_invariance<bf16>(length, length, [&](const bf16* x, float* y, const af::strided& view, auto... options) {
    af::layer_norm(x, y, view, 1, nullptr, af::weight(terms.data() + view.extents[0] % 2, {length}),
                   af::shift(terms.data(), {length}), options...);
  });
}

TEST_CASE("The winners' probabilities are batch-invariant", "[invariance]") {
  const int64_t length = any_length();
  const int64_t k = std::min<int64_t>(length, 3);
  require_invariance<bf16>(k, length, [&](const bf16* x, float* y, const af::strided& view, auto... options) {
    const auto index = output<int>(static_cast<std::size_t>(view.extents[0] * k));
    af::topk_log_softmax(x, y, index.data(), view, 1, k, nullptr, options...);
    static_cast<void>(index.download());  // This waits for the call.
  });
}

TEST_CASE("batch_invariant is for one contiguous axis", "[invariance][misuse]") {
  using Catch::Matchers::ContainsSubstring;
  const auto x = output<float>(6);
  const auto y = output<float>(6);
  CHECK_THROWS_WITH(af::logsumexp(x.data(), y.data(), {2, 3}, 0, nullptr, af::batch_invariant),
                    ContainsSubstring("an axis of stride 3"));
  CHECK_THROWS_WITH(af::logsumexp(x.data(), y.data(), {2, 3}, {0, 1}, nullptr, af::batch_invariant),
                    ContainsSubstring("with 2 reduced axes"));
}
