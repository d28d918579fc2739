// The order-based calls on the inputs that other libraries got wrong. Each answer is written out, so these tests hold
// the reference to it too.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <numeric>

#include "ways.hpp"

using namespace harness;

namespace {

const std::vector<type> with_infinity = {type::f32, type::f64, type::f16, type::bf16, type::e5m2};
const std::vector<type> floating = {type::f32, type::f64, type::f16, type::bf16, type::e5m2, type::e4m3};

void require_index(const experiment& it, int64_t index) {
  const auto indices = verify(it).indices();
  REQUIRE(indices == std::vector<int64_t>(indices.size(), index));
}

/// `max_with_index` or `min_with_index` finds line[index], whatever the layout and the plan.
void require_winner(op operation, const std::vector<type>& elements, const std::vector<double>& line, int64_t index) {
  for (const type element : elements) {
    const bytes value = from_doubles(element, std::vector<double>(5, line.at(static_cast<std::size_t>(index))));
    for (const experiment& it : every_way(operation, element, line)) {
      const outcome result = verify(it);
      CAPTURE(to_string(it.what), to_string(result.planned));
      REQUIRE(result.indices() == std::vector<int64_t>(5, index));
      REQUIRE(result.got.values == value);
    }
  }
}

void require_both_winners(const std::vector<type>& elements, const std::vector<double>& line, int64_t index) {
  require_winner(op::max_with_index, elements, line, index);
  require_winner(op::min_with_index, elements, line, index);
}

template <class Bits>
experiment from_bits(const call& what, const std::vector<Bits>& elements) {
  experiment it(what, {});
  it.span.resize(elements.size() * sizeof(Bits));
  std::memcpy(it.span.data(), elements.data(), it.span.size());
  return it;
}

/// Line i of a square has `before` up to position i, `at` there and `after` beyond, so the change falls on each side
/// of every boundary between vectors, warps, slabs and pieces. Its answer is i.
void require_diagonal(call what, double before, double at, double after) {
  const int64_t side = device_is_fast() ? 601 : 83;
  const auto size = static_cast<std::size_t>(size_of(what.element));
  const bytes three = from_doubles(what.element, {before, at, after});
  std::vector<int64_t> diagonal(static_cast<std::size_t>(side));
  std::iota(diagonal.begin(), diagonal.end(), 0);

  what.extents = {side, side};
  for (const int axis : {0, 1}) {
    what.axes = {axis};
    experiment square(what, {});
    for (int64_t i = 0; i < side * side; ++i) {
      const int64_t ahead = axis == 1 ? i % side - i / side : i / side - i % side;
      const auto* element = &three[static_cast<std::size_t>(std::clamp<int64_t>(ahead, -1, 1) + 1) * size];
      square.span.insert(square.span.end(), element, element + size);
    }
    for (const experiment& it : every_plan(square)) {
      const outcome result = perform(it);
      CAPTURE(to_string(it.what), to_string(result.planned), before, at, after);
      REQUIRE(result.indices() == diagonal);
    }
  }
}

call bare(op operation, type element) { return {operation, element, {}, {}}; }

}  // namespace

TEST_CASE("The first NaN wins, whatever its sign and place", "[order]") {
  require_both_winners(floating, {3, NAN, 1, 5}, 1);
  require_both_winners(with_infinity, {NAN, INFINITY}, 0);
  require_both_winners(with_infinity, {1, -NAN, INFINITY, -HUGE_VAL, NAN}, 1);
  require_both_winners(floating, std::vector<double>(58, NAN), 0);
  for (const type element : floating) {
    require_diagonal(bare(op::argmax, element), 448, -NAN, NAN);
    require_diagonal(bare(op::argmin, element), -448, NAN, -NAN);
  }
}

TEST_CASE("Ties go to the lowest index, or with last_tie to the highest", "[order]") {
  for (const experiment& it : every_plan({{op::argmax, type::i64, {2, 5}, {1}}, {2, 3, 0, 3, 3, 1, 3, 1, 3, 1}})) {
    require_index(it, 1);
  }
  for (const type element : types_of(op::argmax)) {
    require_diagonal(bare(op::argmax, element), 0, 1, 1);
    call last = bare(op::argmin, element);
    last.options.last_tie = true;
    require_diagonal(last, 0, 0, 1);
  }
}

TEST_CASE("skip_nan passes over every NaN", "[order]") {
  for (const type element : floating) {
    call skipping = bare(op::argmin, element);
    skipping.options.skip_nan = true;
    require_diagonal(skipping, NAN, 448, -NAN);
    for (experiment it : every_way(op::max_with_index, element, {NAN, -NAN, NAN})) {
      it.what.options.skip_nan = true;
      require_index(it, -1);
      REQUIRE(std::isnan(to_doubles(element, perform(it).got.values).at(0)));
    }
  }
}

TEST_CASE("No starting value wins or leaks", "[order]") {
  for (const std::size_t length : {1U, 12U, 300U}) {
    require_both_winners(with_infinity, std::vector<double>(length, INFINITY), 0);
    require_both_winners(with_infinity, std::vector<double>(length, -HUGE_VAL), 0);
  }
  require_winner(op::max_with_index, {type::f32, type::bf16, type::e4m3, type::i8, type::i64}, {-3, -1, -7}, 1);

  // The limits of signed and unsigned integers alike.
  for (const type element : types_of(op::argmax)) {
    if (is_floating(element) || element == type::boolean) continue;
    const int64_t size = size_of(element);
    for (const auto& [low_bytes, top_byte] : {std::pair{0x00, 0x00}, {0xFF, 0xFF}, {0x00, 0x80}, {0xFF, 0x7F}}) {
      bytes limits;
      for (int64_t i = 1; i <= 70 * size; ++i) {
        limits.push_back(static_cast<unsigned char>(i % size == 0 ? top_byte : low_bytes));
      }
      for (const op operation : {op::max_with_index, op::min_with_index}) {
        for (const experiment& it : every_plan(from_bits({operation, element, {70}, {0}}, limits), 1)) {
          require_index(it, 0);
        }
      }
    }
  }
}

TEST_CASE("The two zeros tie", "[order]") {
  require_both_winners(floating, {-0.0, 0.0}, 0);
  require_both_winners(floating, {0.0, -0.0}, 0);
  for (const type element : floating) {
    require_diagonal(bare(op::argmax, element), -1, -0.0, 0.0);
    require_diagonal(bare(op::argmin, element), 1, 0.0, -0.0);
  }
}

TEST_CASE("Subnormals are ordered exactly", "[order]") {
  const std::pair<type, double> least_subnormals[] = {{type::f32, 0x1p-149}, {type::f64, 0x1p-1074},
                                                      {type::f16, 0x1p-24},  {type::bf16, 0x1p-133},
                                                      {type::e5m2, 0x1p-16}, {type::e4m3, 0x1p-9}};
  for (const auto& [element, least] : least_subnormals) {
    require_winner(op::max_with_index, {element}, {0, least, -least}, 1);
    require_winner(op::min_with_index, {element}, {0, least, -least}, 2);
    require_diagonal(bare(op::argmax, element), least, 2 * least, 0);
  }
}

TEST_CASE("Every 8- and 16-bit pattern is ranked as the reference ranks it", "[order]") {
  for (const type element : types_of(op::argmax)) {
    if (size_of(element) > 2 || element == type::boolean) continue;
    std::vector<std::uint16_t> pairs;  // Of bytes; or of each pattern with its neighbour, then with its negation.
    for (unsigned bits = 0; bits < 1U << 16; bits += device_is_fast() ? 1 : 37) {
      const auto pattern = static_cast<std::uint16_t>(bits);
      pairs.insert(pairs.end(), {pattern, static_cast<std::uint16_t>(bits + 1), pattern,
                                 static_cast<std::uint16_t>(bits ^ 0x8000U)});
    }
    const int64_t lines = static_cast<int64_t>(pairs.size()) / size_of(element);
    for (const op operation : {op::max_with_index, op::min_with_index}) {
      verify(from_bits({operation, element, {lines, 2}, {1}}, pairs));
    }
  }
}

TEST_CASE("Wide types keep all their bits", "[order]") {
  require_winner(op::min_with_index, {type::f64}, {1 + 1e-12, 1}, 1);
  require_winner(op::min_with_index, {type::i32, type::u32}, {0x1p24 + 1, 0x1p24}, 1);
  require_diagonal(bare(op::argmin, type::f64), 1 + 1e-12, 1, 1);
  for (const type element : {type::i64, type::u64}) {
    const std::vector<int64_t> line = {(int64_t{1} << 53) + 1, int64_t{1} << 53};
    for (const experiment& it : every_plan(from_bits({op::argmin, element, {2}, {0}}, line))) require_index(it, 1);
  }
}

TEST_CASE("An index is logical, not an offset in memory", "[order]") {
  experiment column_major({op::argmax, type::f32, {2, 2}, {0, 1}}, {3, 4, 1, 2});
  column_major.what.strides = {1, 2};
  for (const experiment& it : every_plan(column_major)) require_index(it, 2);

  experiment reversed({op::argmax, type::f32, {4}, {0}}, {7, 1, 7, 2});
  reversed.what.strides = {-1};
  for (const experiment& it : every_plan(reversed)) require_index(it, 1);
}

TEST_CASE("An axis of extent 1, and rank 0, give index 0", "[order]") {
  for (const experiment& it : every_plan({{op::argmax, type::f32, {4, 90, 1}, {2}}, std::vector<double>(360, 5)})) {
    require_index(it, 0);
  }
  require_index({{op::argmax, type::f32, {40, 900, 1}, {2}}, std::vector<double>(36000, 5)}, 0);
  for (const experiment& it : every_plan({{op::min_with_index, type::f32, {}, {-1}}, {5}})) require_index(it, 0);
}

TEST_CASE("An empty batch succeeds, on null pointers too", "[order]") {
  for (std::size_t i = 0; i < op_names.size(); ++i) {
    call what(static_cast<op>(i), type::f32, {0, 163840, 2}, {1});
    if (what.is_fused()) what.axes.push_back(2);
    CHECK_NOTHROW(run_on_device(what, {}));
    CHECK_NOTHROW(run_reference(what, {}));
  }
}

TEST_CASE("Lengths are clamped, and length 0 has no winner", "[order]") {
  experiment ragged({op::max_with_index, type::i32, {4, 3}, {1}}, {1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3});
  ragged.lengths = {-5, 0, 2, 99};
  for (const experiment& it : every_plan(ragged)) {
    const outcome result = verify(it);
    CHECK(result.indices() == std::vector<int64_t>{-1, -1, 1, 2});
    CHECK(to_doubles(type::i32, result.got.values) == std::vector<double>{0, 0, 2, 3});
  }
}
