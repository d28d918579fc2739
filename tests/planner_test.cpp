// The planner, on problems and devices too large or too old to run here.
#include <axisfold/detail/layout/simplify.hpp>
#include <axisfold/detail/plan/planner.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "generator.hpp"

using namespace axisfold::detail;

namespace {

constexpr device_limits h100{132, 227 * 1024, 16, true, true, 3352};
constexpr device_limits t4{40, 64 * 1024, 1, true, false, 320};
constexpr device_limits workstation{188, 99 * 1024, 8, true, true, 1792};
constexpr auto all_scratch = static_cast<int64_t>(axisfold::workspace_bytes());

problem problem_of(const view& layout, const axisfold::axes& reduced, bool maps = false) {
  domain input;
  REQUIRE_FALSE(check_view("", layout, reduced, input));
  return simplify(input, operand_strides(input).with(output_operand, maps ? input.dense() : domain{}),
                  maps ? line_order::any : line_order::indexed);
}

job_traits argmax_of(int element_bytes) {
  return {element_bytes,
          16,
          {vector_bytes / element_bytes, 32, 1 << lesser(8 * element_bytes, 30)},
          element_bytes == 2 ? 1 << 16 : 1 << 24,
          element_bytes < 8};
}

job_traits softmax_of(int element_bytes) {
  const int real_bytes = greater(element_bytes, 4);
  return {element_bytes,  2 * real_bytes, {vector_bytes / real_bytes, 48}, 1 << 30, false, element_bytes,
          3 * real_bytes, element_bytes};
}

plan plan_for(const problem& layout, const job_traits& traits, const device_limits& device = h100,
              int block_size = any_block_size, int64_t scratch_bytes = all_scratch) {
  const auto planned =
      make_plan({layout, traits, device, {}, strategy_kind::fastest, block_size, false, true, scratch_bytes});
  REQUIRE(planned);
  return planned.value_or(plan{});
}

}  // namespace

TEST_CASE("Every plan fits its device, its scratch and its block size", "[planner]") {
  harness::generator random(0);
  for (int i = 0; i < 30000; ++i) {
    std::vector<int64_t> extents(3);
    for (int64_t& extent : extents) {
      extent = static_cast<int64_t>(std::exp2(random.pick<int>({0, 6, 12, 17}) * random.fraction()));
    }
    extents[random.pick<std::size_t>({0, 1, 2})] <<= random.between(0, 8);
    const bool maps = random.one_in(2);
    const auto element_bytes = random.pick<int>({maps ? 2 : 1, 2, 4, 8});
    const auto device = random.pick<device_limits>({h100, t4, workstation});
    const int block_size = random.one_in(3) ? static_cast<int>(32 * random.between(1, 32)) : any_block_size;
    const auto scratch_bytes = random.pick<int64_t>({0, 1000, all_scratch});

    const problem layout = problem_of(axisfold::shape(extents), 1, maps);
    const plan it = plan_for(layout, maps ? softmax_of(element_bytes) : argmax_of(element_bytes), device, block_size,
                             scratch_bytes);
    CAPTURE(i, extents, element_bytes, maps, to_string(it));
    REQUIRE(it.scratch_bytes <= scratch_bytes);
    REQUIRE(it.shared_bytes <= device.block_shared_bytes);
    REQUIRE(it.blocks_per_band() <= max_grid_blocks);
    REQUIRE(it.pieces * it.piece_length >= layout.length());
    REQUIRE((it.meet != meeting::cluster || it.pieces <= device.cluster_blocks));
    REQUIRE((block_size == any_block_size ||
             (it.threads == block_size && (!it.needs_finish() || it.finishing.threads() == block_size))));
  }
}

TEST_CASE("A few long lines are spread over the whole device", "[planner]") {
  for (const device_limits& device : {h100, t4, workstation}) {
    for (const problem& layout : {problem_of({1 << 26}, 0), problem_of({3, 1 << 24}, 1), problem_of({1 << 24, 3}, 0)}) {
      CHECK(plan_for(layout, argmax_of(4), device).blocks() >= 3 * int64_t{device.multiprocessors});
      CHECK(plan_for(layout, softmax_of(4), device).blocks() >= 3 * int64_t{device.multiprocessors});
    }
  }
}

TEST_CASE("A small batch of long rows takes one launch, and a few huge rows do not stay in clusters", "[planner]") {
  for (int rows = 1; rows <= 256; ++rows) {
    CAPTURE(rows);
    CHECK_FALSE(plan_for(problem_of({rows, 128256}, 1), argmax_of(2)).needs_finish());
  }
  CHECK(plan_for(problem_of({1, 3000000}, 1), argmax_of(4)).needs_finish());
}

TEST_CASE("A small input with a strided axis of a few hundred takes one launch", "[planner]") {
  for (const int element_bytes : {1, 2, 4, 8}) {
    for (int length = 2; length <= 700; length += 1 + length / 10) {
      for (const int bytes : {100'000, 1'000'000, 10'000'000}) {
        const problem layout = problem_of({length, bytes / element_bytes / length}, 0);
        CAPTURE(element_bytes, length, bytes);
        CHECK_FALSE(plan_for(layout, argmax_of(element_bytes)).needs_finish());
      }
    }
  }
}

TEST_CASE("Permuted, padded and multi-axis views take the tuned kernels", "[planner]") {
  using axisfold::strided;
  const auto kind = [](const problem& layout) { return plan_for(layout, argmax_of(2)).kind; };
  CHECK(kind(problem_of(strided({999, 500, 64}, {1, 999, 499500}), 1)) == geometry::columns);
  CHECK(kind(problem_of(strided({80, 300, 200, 19}, {1140000, 200, 1, 60000}), 3)) == geometry::columns);
  CHECK(kind(problem_of(strided({100000, 19}, {24, 1}), 1)) == geometry::slab);
  CHECK(kind(problem_of(strided({800, 50257}, {50304, 1}), 1)) == geometry::rows);
  CHECK(kind(problem_of({256, 17, 96, 72}, {2, 3})) == geometry::rows);
  CHECK(kind(problem_of({256, 64, 56, 56}, {0, 2, 3})) == geometry::rows);
}

TEST_CASE("A softmax over permuted axes writes along the output's innermost one", "[planner]") {
  const axisfold::strided permuted({2, 278, 3903, 75}, {1, 2, 556, 2170068});
  const plan it = plan_for(problem_of(permuted, {1, 3}, true), softmax_of(2));
  REQUIRE(it.kind == geometry::direct);
  CHECK(it.seats.writes == side::lanes);
  CHECK(it.piece_length == 75);
}

TEST_CASE("A slow fold keeps very short lines in a slab, and follows the longest of several axes", "[planner]") {
  job_traits slow{8, 24};
  slow.is_slow = true;
  CHECK(plan_for(problem_of({2, 9000000}, 0), slow).kind == geometry::slab);
  CHECK(plan_for(problem_of({200, 90000}, 0), slow).kind == geometry::direct);
  CHECK(plan_for(problem_of({1000000, 5, 3}, {0, 2}), slow).main_axis == 0);
}

TEST_CASE("A slab gives each thread a fair share, however few or many lines lie side by side", "[planner]") {
  const auto require_fair = [](const problem& layout) {
    const plan it = plan_for(layout, softmax_of(4));
    CAPTURE(to_string(it));
    REQUIRE(it.kind == geometry::slab);
    CHECK(it.slab.has_lone_threads);
    CHECK(4 * layout.length() * it.slab.outers * it.slab.width >= int64_t{40} * it.threads);
  };
  for (int inner = 100; inner < 2000; inner += inner / 7) require_fair(problem_of({20000, 2, inner}, 1, true));
  for (const int heads : {3, 12, 40}) {
    require_fair(problem_of(axisfold::strided({1000000, heads, 4}, {200, 4, 1}), 2, true));
  }
}

TEST_CASE("Rows that are broadcast are not prefetched, and windows that overlap still fill a slab", "[planner]") {
  using axisfold::strided;
  CHECK(plan_for(problem_of({30000, 1000}, 1), argmax_of(4)).prefetches);
  CHECK_FALSE(plan_for(problem_of(strided({30000, 1000}, {0, 1}), 1), argmax_of(4)).prefetches);
  const plan windows = plan_for(problem_of(strided({2000000, 20}, {1, 1}), 1), argmax_of(4));
  REQUIRE(windows.kind == geometry::slab);
  CHECK(windows.slab.outers >= 3 * windows.threads);
}

TEST_CASE("Softmax reads once whatever fits on chip", "[planner]") {
  CHECK(plan_for(problem_of({4096, 393216}, 1, true), softmax_of(4)).holds());
  CHECK_FALSE(plan_for(problem_of({4096, 393216}, 1, true), softmax_of(4), t4).holds());
  CHECK(plan_for(problem_of({64, 1000, 4096}, 1, true), softmax_of(4)).meet == meeting::cluster);
  const problem columns = problem_of({64, 500, 4096}, 1, true);
  const plan on_t4 = plan_for(columns, softmax_of(4), t4);
  CHECK(on_t4.meet == meeting::none);
  CHECK(on_t4.holds());
}

TEST_CASE("A long softmax row is held in pieces, of which a multiprocessor has room for several", "[planner]") {
  const problem rows = problem_of({4096, 50000}, 1, true);
  for (const device_limits& device : {h100, workstation}) {
    const auto planned = plan_for(rows, softmax_of(2), device);
    CHECK(planned.holds());
    CHECK(planned.meet == meeting::cluster);
  }
  CHECK(4 * plan_for(rows, softmax_of(2)).shared_bytes <= h100.block_shared_bytes);
}

TEST_CASE("Two blocks of a strided softmax fit a multiprocessor, unless no cluster could hold the lines", "[planner]") {
  for (const int element_bytes : {2, 4, 8}) {
    for (int length = 2; length < 8000; length += 1 + length / 20) {
      for (const int inner : {9, 134, 4096, 14283}) {
        const problem layout = problem_of({(1 << 26) / length / inner + 1, length, inner}, 1, true);
        const plan it = plan_for(layout, softmax_of(element_bytes));
        CAPTURE(element_bytes, length, inner, to_string(it));
        CHECK((it.pieces >= h100.cluster_blocks || (it.threads <= 512 && it.shared_bytes <= 113 * 1024)));
      }
    }
  }
}

TEST_CASE("A softmax never gives a row of whole vectors to a single lane", "[planner]") {
  for (const int element_bytes : {2, 4, 8}) {
    for (int vectors = 1; vectors <= 32; ++vectors) {
      const problem layout = problem_of({1 << 20, vectors * vector_bytes / element_bytes}, 1, true);
      const plan it = plan_for(layout, softmax_of(element_bytes));
      CAPTURE(element_bytes, vectors, to_string(it));
      CHECK((it.kind == geometry::slab || it.lanes >= 2));
    }
  }
}

TEST_CASE("A softmax row that splits sectors leaves the slab by its elements, not only its bytes", "[planner]") {
  for (const int element_bytes : {2, 4}) {
    const auto kind_for = [&](int64_t length) {
      return plan_for(problem_of(axisfold::shape{100'000, length}, 1, true), softmax_of(element_bytes)).kind;
    };
    CAPTURE(element_bytes);
    CHECK(kind_for(201) == geometry::slab);
    CHECK(kind_for(451) == geometry::rows);
  }
}

TEST_CASE("Columns leave a fold to direct threads where an operand is aligned differently", "[planner]") {
  const problem layout = problem_of(axisfold::shape{4096, 65'536}, 0);
  job_traits traits = argmax_of(1);
  traits.is_plain = false;
  traits.operands = {1, 0, 2, 2, 1};
  CHECK(plan_for(layout, traits).kind == geometry::columns);
  traits.operands.misalignments = 1;
  CHECK(plan_for(layout, traits).kind == geometry::direct);
  traits.input_misalignment = 1;
  CHECK(plan_for(layout, traits).kind == geometry::columns);
}

TEST_CASE("Small inputs are spread over the device in one launch, and are not staged", "[planner]") {
  for (const problem& layout :
       {problem_of({1968, 57}, 1, true), problem_of({5000, 2}, 1, true), problem_of({1, 4095}, 0, true)}) {
    const plan it = plan_for(layout, softmax_of(2));
    CAPTURE(to_string(it));
    CHECK(it.kind != geometry::slab);
    CHECK(it.blocks() >= h100.multiprocessors / 2);
    CHECK_FALSE(it.needs_finish());
  }
}

TEST_CASE("Ten times the lines or the length never leave a thread over twelve times the elements", "[planner]") {
  const auto share_of = [](const std::vector<int64_t>& extents) {
    const problem layout = problem_of(axisfold::shape(extents), 1);
    const plan it = plan_for(layout, argmax_of(4));
    const int64_t threads = lesser<int64_t>(it.blocks() * it.threads, int64_t{1024} * h100.multiprocessors);
    return greater<int64_t>(layout.lines * layout.length() / threads, 64);  // Fewer take no longer than a launch.
  };
  harness::generator random(1);
  for (int i = 0; i < 2000; ++i) {
    std::vector<int64_t> extents(3);
    for (int64_t& extent : extents) extent = static_cast<int64_t>(std::exp2(9 * random.fraction()));
    const int64_t before = share_of(extents);
    extents[random.pick<std::size_t>({0, 1, 2})] *= 10;
    CAPTURE(extents);
    CHECK(share_of(extents) <= 12 * before);
  }
}
