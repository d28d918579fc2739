// Tensors past 2^31 and 2^32 elements or bytes. They are zeros with a few marks, so the answers are known.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "callers.hpp"

using namespace harness;
using axisfold::detail::strategy_kind;

namespace {

constexpr int64_t two_to(int power) { return int64_t{1} << power; }

class large_call {
 public:
  explicit large_call(const call& what) : what_(what) {
    const auto input_bytes = static_cast<std::size_t>(what.input().size() * size_of(what.element));
    const auto value_bytes = static_cast<std::size_t>(what.value_bytes());
    const auto index_bytes = static_cast<std::size_t>(what.index_bytes());
    const std::size_t available = free_device_bytes();
    const std::size_t needed = input_bytes + value_bytes + index_bytes + (256 << 20);
    if (needed > available) SKIP("this GPU is too small: the test needs " << needed / 1'000'000 << " MB");

    x_ = filled(input_bytes, 0);
    values_ = filled(value_bytes, 0xFE);
    indices_ = filled(index_bytes, 0xFE);
  }

  /// Sets `count` elements from `first` on.
  void mark(int64_t first, double number, std::size_t count = 1) const {
    const bytes marks = from_doubles(what_.element, std::vector<double>(count, number));
    copy(x_.get() + first * size_of(what_.element), marks.data(), marks.size());
  }

  void run() const { run_on_device(what_, {x_.get(), values_.get(), indices_.get()}); }

  [[nodiscard]] std::vector<double> indices(int64_t first, int64_t count) const {
    return read(indices_.get(), what_.narrow_index ? type::i32 : type::i64, first, count);
  }
  [[nodiscard]] std::vector<double> values(int64_t first, int64_t count) const {
    return read(values_.get(), what_.value_type(), first, count);
  }

 private:
  static std::shared_ptr<unsigned char> filled(std::size_t size, int byte) {
    auto memory = allocate(size);
    if (size > 0) check(cudaMemset(memory.get(), byte, size));
    return memory;
  }

  static std::vector<double> read(const unsigned char* array, type element, int64_t first, int64_t count) {
    bytes raw(static_cast<std::size_t>(count * size_of(element)));
    copy(raw.data(), array + first * size_of(element), raw.size());
    return to_doubles(element, raw);
  }

  call what_;
  std::shared_ptr<unsigned char> x_;
  std::shared_ptr<unsigned char> values_;
  std::shared_ptr<unsigned char> indices_;
};

bool all_near(const std::vector<double>& numbers, double wanted, double tolerance = 0) {
  return std::all_of(numbers.begin(), numbers.end(),
                     [&](double it) { return std::abs(it - wanted) <= tolerance * std::abs(wanted); });
}

}  // namespace

TEST_CASE("Offsets pass 2^31 bytes", "[large]") {
  constexpr int64_t width = two_to(23) + 1;
  call what(op::argmax, type::f32, {64, width}, {0});
  what.options.strategy =
      GENERATE(strategy_kind::fastest, strategy_kind::thread_per_output, strategy_kind::block_per_output);
  const int row = GENERATE(32, 63);
  const large_call it(what);
  it.mark(row * width, 1, width);
  it.run();
  CHECK(all_near(it.indices(0, width), row));
}

TEST_CASE("An index passes 2^32", "[large]") {
  const int64_t length = two_to(32) + 5;
  const int64_t columns = GENERATE(1, 3);
  call what(op::max_with_index, type::u8, {length, columns}, {0});
  what.options.last_tie = columns == 3;
  SECTION("with scratch") {}
  SECTION("without") { what.options.set(axisfold::workspace{nullptr, 0}); }
  const large_call it(what);
  it.mark((length - 1) * columns, 1);
  it.run();
  CHECK(all_near(it.indices(0, columns), static_cast<double>(length - 1)));
  CHECK(it.values(0, 1)[0] == 1);
}

TEST_CASE("An index passes 2^31, and a 32-bit one reaches it", "[large]") {
  const int64_t length = two_to(31) + GENERATE(0, 7);
  call what(GENERATE(op::argmax, op::argmax_logprob), type::bf16, {length}, {0});
  what.narrow_index = length == two_to(31);
  what.options.strategy = GENERATE(strategy_kind::fastest, strategy_kind::block_per_output);
  what.options.block_size = 1024;
  const large_call it(what);
  it.mark(length - 1, 1);
  it.run();
  CHECK(it.indices(0, 1)[0] == static_cast<double>(length - 1));
  if (what.has_values()) CHECK(all_near(it.values(0, 1), 1 - std::log(static_cast<double>(length)), 0x1p-7));
}

TEST_CASE("The count of lines passes 2^31", "[large]") {
  const int64_t lines = two_to(31) + 3;
  const int axis = GENERATE(0, 1);
  call what(op::amax, type::u8, {lines, lines}, {axis});
  what.extents[static_cast<std::size_t>(axis)] = 2;
  what.options.strategy = GENERATE(strategy_kind::fastest, strategy_kind::thread_per_output);
  const large_call it(what);
  it.mark(2 * lines - 1, 9);
  it.run();
  CHECK(all_near(it.values(lines - 4097, 4096), 0));
  CHECK(it.values(lines - 1, 1)[0] == 9);
}

TEST_CASE("A softmax's count passes 2^32", "[large]") {
  const int axis = GENERATE(0, 1, 2);
  const call what(op::softmax, type::bf16, {669, 128, 50259}, {axis});
  const auto input = what.input();
  const int64_t stride = input.strides[axis];
  const auto length = static_cast<double>(input.length());
  const large_call it(what);
  // Each of these lies in a line of its own, and is e^4 times as likely as the others there.
  const std::vector<int64_t> marks = {5, two_to(31) + 77, two_to(32) + 1234, input.size() - 1};
  for (const int64_t mark : marks) it.mark(mark, 4);
  it.run();

  const double sum = std::exp(4.0) + length - 1;
  for (const int64_t mark : marks) {
    const int64_t neighbour = mark / stride % input.length() == 0 ? mark + stride : mark - stride;
    CHECK(all_near(it.values(mark, 1), std::exp(4.0) / sum, 0x1p-7));
    CHECK(all_near(it.values(neighbour, 1), 1 / sum, 0x1p-7));
  }
  const auto shares_line = [&](int64_t a, int64_t b) {
    return a % stride == b % stride && a / stride / input.length() == b / stride / input.length();
  };
  for (const int64_t end : {two_to(20), two_to(31) + two_to(19), two_to(32) + two_to(19), input.size()}) {
    std::vector<double> unmarked;
    int64_t place = end - two_to(20);
    for (const double result : it.values(place, two_to(20))) {
      if (std::none_of(marks.begin(), marks.end(), [&](int64_t mark) { return shares_line(mark, place); })) {
        unmarked.push_back(result);
      }
      ++place;
    }
    CHECK(all_near(unmarked, 1 / length, 0x1p-7));
  }
}

TEST_CASE("A fused call's count passes 2^32", "[large]") {
  const int64_t batch = 9100;
  const large_call it({op::min_softmax, type::f16, {batch, 24, 22, 900}, {2, 1}});
  it.mark(batch * 24 * 22 * 900 - 1, -HUGE_VAL);
  it.run();
  CHECK(all_near(it.values(batch * 24 * 900 - 900, 899), 1.0 / 24, 0x1p-10));
  CHECK(it.values(batch * 24 * 900 - 1, 1)[0] == 0);
}
