// Any cut of an axis into shards gives the unsharded answer.
#include <algorithm>
#include <axisfold/reference.hpp>
#include <axisfold/shards.cuh>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "typed.hpp"
#include "ways.hpp"

using namespace harness;

namespace {

/// The keys of columns `begin` up to `end` of a matrix, as a view of it.
std::vector<int64_t> keys_of_shard(experiment it, int64_t begin, int64_t end) {
  call& what = it.what;
  const int64_t size = size_of(what.element);
  what.operation = what.operation == op::argmax ? op::argmax_keys : op::argmin_keys;
  what.options.index_offset = begin;
  what.extents[1] = end - begin;
  it.span.erase(it.span.begin(), it.span.begin() + (begin == end ? 0 : begin * what.strides[1] * size));
  for (int64_t& length : it.lengths) length -= begin;

  const bytes raw = perform(it).got.indices;
  std::vector<int64_t> keys(raw.size() / sizeof(int64_t));
  std::memcpy(keys.data(), raw.data(), raw.size());
  return keys;
}

}  // namespace

TEST_CASE("Merged keys decode to the unsharded index", "[shards]") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    generator random(seed);
    const int64_t lines = random.between(1, 20);
    const int64_t length = random.between(1, 300);
    experiment whole;
    whole.what = {
        random.pick<op>({op::argmax, op::argmin}), random.pick(types_of(op::argmax_keys)), {lines, length}, {1}};
    whole.what.strides = random.one_in(2) ? std::vector<int64_t>{length, 1} : std::vector<int64_t>{1, lines};
    whole.what.options.skip_nan = random.one_in(2);
    whole.span = random.data(whole.what, lines * length);
    whole.tuned = random.tiny_tuning();
    for (int64_t i = 0; seed % 3 == 0 && i < lines; ++i) whole.lengths.push_back(random.between(0, length));

    std::vector<int64_t> cuts = {0, length};
    for (int64_t i = random.between(0, 5); i > 0; --i) {
      cuts.push_back(random.one_in(3) ? cuts.back() : random.between(0, length));
    }
    std::sort(cuts.begin(), cuts.end());

    std::vector<int64_t> merged(static_cast<std::size_t>(lines));
    for (std::size_t i = 1; i < cuts.size(); ++i) {
      const std::vector<int64_t> keys = keys_of_shard(whole, cuts[i - 1], cuts[i]);
      REQUIRE(*std::min_element(keys.begin(), keys.end()) >= 0);
      if (cuts[i - 1] == cuts[i]) REQUIRE(keys == std::vector<int64_t>(keys.size(), 0));
      std::transform(keys.begin(), keys.end(), merged.begin(), merged.begin(), axisfold::detail::greater<int64_t>);
    }
    const device_array<int64_t> keys(merged);
    const auto decoded = written<int64_t>(
        merged.size(), [&](int64_t* index) { axisfold::indices_from_keys(keys.data(), index, lines); });
    REQUIRE(decoded == verify(whole).indices());
  }
}

TEST_CASE("The largest offset and the least element still make a key", "[shards][every_kernel]") {
  experiment it({op::argmax_keys, type::i32, {1}, {0}}, {INT32_MIN});
  it.what.options.index_offset = INT32_MAX - 1;
  const device_array<unsigned char> key(perform(it).got.indices);
  const auto decode = [&](int* index) {
    axisfold::indices_from_keys(reinterpret_cast<const int64_t*>(key.data()), index, 1);
  };
  CHECK(written<int>(1, decode)[0] == INT32_MAX - 1);
}

TEST_CASE("An index that its type cannot hold decodes to none", "[shards]") {
  const auto check_type = [](auto zero) {
    using Index = decltype(zero);
    constexpr int64_t largest = std::numeric_limits<Index>::max();
    for (const int64_t index : {largest - 1, largest, largest + 1, int64_t{127'700}}) {
      const auto wanted = static_cast<Index>(index <= largest ? index : -1);
      experiment it({op::argmax_keys, type::f32, {1}, {0}}, {0});
      it.what.options.index_offset = index;
      const device_array<unsigned char> key(perform(it).got.indices);
      CHECK(written<Index>(1, [&](Index* decoded) {
              axisfold::indices_from_keys(reinterpret_cast<const int64_t*>(key.data()), decoded, 1);
            })[0] == wanted);

      const float element = 0;
      int64_t on_host = 0;
      Index decoded = 7;
      axisfold::reference::argmax_keys(&element, &on_host, {1}, 0, axisfold::index_offset{index});
      axisfold::reference::indices_from_keys(&on_host, &decoded, 1);
      CHECK(decoded == wanted);
    }
  };
  check_type(std::int8_t{});
  check_type(std::uint8_t{});
  check_type(std::int16_t{});
  check_type(std::uint16_t{});
}

TEST_CASE("Decoding checks its operands", "[shards][misuse]") {
  using Catch::Matchers::ContainsSubstring;
  const device_array<int64_t> keys({0, 0});
  int* const nowhere = nullptr;
  CHECK_THROWS_WITH(axisfold::indices_from_keys(keys.data(), nowhere, -1), ContainsSubstring("count -1 is negative"));
  CHECK_THROWS_WITH(axisfold::indices_from_keys(keys.data(), nowhere, 2), ContainsSubstring("index pointer is null"));
  CHECK_THROWS_WITH(axisfold::indices_from_keys(keys.data(), keys.data(), 2), ContainsSubstring("overlaps the keys"));
  CHECK_NOTHROW(axisfold::indices_from_keys(keys.data(), nowhere, 0));
}
