// The views that have plans of their own, by every geometry that can take them.
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "ways.hpp"

using namespace harness;

namespace {

struct view_case {
  std::vector<int64_t> extents;
  std::vector<int64_t> strides;
  std::vector<int> axes;
};

experiment experiment_on(op operation, type element, const view_case& view, generator& random) {
  experiment it;
  it.what = {operation, element, view.extents, view.axes};
  it.what.strides = view.strides;
  it.span = random.data(it.what, it.what.input().highest - it.what.input().lowest + 1);
  return it;
}

/// How many elements of a line the plan visits.
int64_t visited_by(const experiment& it) {
  const auto planned = verify(it).planned;
  return planned.piece_length * planned.pieces;
}

/// Checks each geometry against the reference, and that one of them has `wanted` in its description.
void check_geometries(op operation, const view_case& view, const std::string& wanted) {
  std::string plans;
  generator random(static_cast<unsigned>(view.extents[0]));
  for (const type element : {type::bf16, type::f32}) {
    experiment it = experiment_on(operation, element, view, random);
    it.tuned.resident_threads = device_is_fast() ? 2 : 64;  // A small input then makes several waves,
    it.tuned.quick_input_bytes = 1;                         // and is planned as a large one.
    for (const int geometry : {by_vectors, by_slab, by_direct, by_planner}) {
      it.tuned.forced_geometry = geometry;
      for (it.input_shift = 0; it.input_shift < 2; ++it.input_shift) plans += to_string(verify(it).planned) + ',';
    }
  }
  CHECK_THAT(plans, Catch::Matchers::ContainsSubstring(wanted));
}

}  // namespace

TEST_CASE("An index over permuted axes counts in the caller's order", "[views]") {
  check_geometries(op::max_with_index, {{70, 90}, {1, 70}, {0, 1}}, "split=");
  check_geometries(op::argmin, {{3, 16, 9, 11}, {1584, 1, 176, 16}, {1, 2, 3}}, "split=");
}

TEST_CASE("Outputs in another order than the input's are transposed on chip", "[views]") {
  check_geometries(op::softmax, {{67, 75}, {1, 67}, {1}}, "across/along");
  check_geometries(op::softmax, {{40, 2, 70}, {1, 40, 80}, {1}}, "across/outers");
  check_geometries(op::log_softmax, {{70, 90}, {1, 70}, {0, 1}}, "along/across split=1");
  check_geometries(op::softmax, {{3, 37, 2, 40}, {37, 1, 4440, 111}, {1, 3}}, "along/outers transposed split=1");
  check_geometries(op::argmax, {{40, 3, 70}, {1, 40, 120}, {1}}, "transposed");
}

TEST_CASE("Direct blocks that lie side by side each take their own lines of a piece", "[views]") {
  generator random(5);
  for (const op operation : {op::max_with_index, op::softmax}) {
    experiment it = experiment_on(operation, type::f32, {{9000, 21}, {42, 2}, {0}}, random);
    it.tuned.forced_geometry = by_direct;
    it.tuned.resident_threads = 8192;  // Whole lines would then leave even a small device idle.
    const auto planned = verify(it).planned;
    CHECK((planned.patches > 1 && planned.pieces > 1));
  }
}

TEST_CASE("Reduced axes that do not merge are walked together, or fall into parts", "[views]") {
  check_geometries(op::amax, {{5, 2, 7, 2, 64}, {}, {1, 3}}, "direct");
  check_geometries(op::var_mean, {{9, 12, 49}, {}, {0, 2}}, "split=1");
  check_geometries(op::softmax, {{9, 12, 49}, {}, {0, 2}}, "split=1");
}

TEST_CASE("Steps, flips, broadcasts and overlapping windows take slabs", "[views]") {
  for (const op operation : {op::max_with_index, op::log_softmax}) {
    check_geometries(operation, {{21, 150}, {300, 2}, {0}}, "slab");
    check_geometries(operation, {{21, 150}, {-150, -1}, {0}}, "direct");
    check_geometries(operation, {{21, 150}, {0, 1}, {0}}, "slab");
    check_geometries(operation, {{300, 9}, {0, 1}, {1}}, "slab");
    check_geometries(operation, {{300, 16}, {1, 1}, {1}}, "slab");
  }
}

TEST_CASE("An element that a line repeats is read once", "[views]") {
  generator random(3);
  for (const op operation : {op::argmax, op::min_with_index, op::argmax_keys, op::argmax_logprob, op::amax, op::aminmax,
                             op::logsumexp, op::sum, op::mean, op::var_mean}) {
    for (const type element : {type::f32, type::f64, type::i8}) {
      if (!call(operation, element, {}, {}).takes_element()) continue;
      CAPTURE(operation, element);
      CHECK(visited_by(experiment_on(operation, element, {{300, 9, 7}, {0, 7, 1}, {0, 2}}, random)) == 7);
      CHECK(visited_by(experiment_on(operation, element, {{9, 300}, {1, 0}, {1}}, random)) <= 1);
    }
  }
  CHECK(visited_by(experiment_on(op::min_softmax, type::f32, {{9, 300}, {1, 0}, {1, 0}}, random)) == 1);
}

TEST_CASE("Repeats still count for an index, a last tie and lengths", "[views]") {
  generator random(4);
  const view_case trailing{{9, 7, 30}, {7, 1, 0}, {1, 2}};
  CHECK(visited_by(experiment_on(op::sum, type::f32, trailing, random)) == 7);
  verify(experiment_on(op::argmax, type::f32, trailing, random));

  experiment it = experiment_on(op::argmax, type::i32, {{2, 300}, {1, 0}, {1}}, random);
  it.what.options.last_tie = true;
  CHECK(verify(it).indices() == std::vector<int64_t>{299, 299});

  it = experiment_on(op::sum, type::i32, {{2, 300}, {1, 0}, {1}}, random);
  it.lengths = {5, 200};
  verify(it);
}
