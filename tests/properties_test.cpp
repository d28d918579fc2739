// Every call against the reference, on seeded random experiments that between them reach every kind of plan.
#include <algorithm>
#include <catch2/catch_test_macros.hpp>
#include <set>

#include "ways.hpp"

using namespace harness;

namespace {

/// The CPU runner stops after a third of the seeds, or once it has reached every kind if that takes more.
void check_random_experiments(const std::vector<op>& operations, int count, const std::set<std::string>& kinds) {
  std::set<std::string> reached;
  for (int seed = 0; seed < count; ++seed) {
    const bool has_all = std::includes(reached.begin(), reached.end(), kinds.begin(), kinds.end());
    if (!device_is_fast() && 3 * seed >= count && has_all) break;
    CAPTURE(seed);
    generator random(static_cast<unsigned>(seed));
    const int64_t most_elements = seed % 40 != 0 ? 6000 : device_is_fast() ? 1000000 : 100000;
    reached.insert(kind_of(verify(random.next(operations, most_elements)).planned));
  }
  for (const std::string& kind : kinds) {
    if (!kernels_have_sm90() && kind.find("cluster") != std::string::npos) continue;
    CAPTURE(kind);
    CHECK(reached.count(kind) == 1);
  }
}

}  // namespace

TEST_CASE("Order-based calls match the reference", "[properties]") {
  check_random_experiments(
      {op::argmax, op::argmin, op::amax, op::amin, op::max_with_index, op::min_with_index, op::argmax_keys,
       op::argmin_keys, op::aminmax},
      3000,
      {"rows", "rows cluster", "rows partials", "rows atomics", "slab", "slab runs", "slab aligned alone", "slab alone",
       "slab runs alone", "columns", "columns joined", "columns backwards", "columns partials", "columns atomics",
       "columns joined atomics", "direct", "direct across", "direct partials", "direct atomics"});
}

TEST_CASE("softmax and log_softmax match the reference", "[properties]") {
  check_random_experiments(
      {op::softmax, op::log_softmax}, 2000,
      {"rows held", "rows held cluster", "rows partials", "slab", "slab runs", "slab aligned alone", "slab alone",
       "columns held", "columns joined held", "columns held cluster", "columns joined held cluster", "columns partials",
       "direct", "direct held", "direct partials"});
}

TEST_CASE("logsumexp and argmax_logprob match the reference", "[properties]") {
  check_random_experiments({op::logsumexp, op::argmax_logprob}, 1000,
                           {"rows", "rows cluster", "rows partials", "slab", "slab runs", "slab alone", "columns",
                            "columns joined", "columns partials", "direct", "direct partials"});
}

TEST_CASE("Sums, means and variances match the reference", "[properties]") {
  check_random_experiments({op::sum, op::mean, op::var_mean}, 2000,
                           {"rows", "rows cluster", "rows partials", "slab", "slab runs", "slab alone", "columns",
                            "columns joined", "columns partials", "direct", "direct partials"});
}

TEST_CASE("reduce and reduce_map match the reference", "[properties]") {
  check_random_experiments({op::inverse_rms, op::rms_norm}, 1500,
                           {"rows", "rows held", "rows cluster", "rows held cluster", "rows partials", "slab",
                            "slab alone", "columns held cluster", "columns partials", "direct", "direct partials"});
}

TEST_CASE("Fused calls match the reference", "[properties]") {
  check_random_experiments({op::min_softmax, op::max_softmax}, 3000,
                           {"rows", "slab", "rows held fused", "columns held fused", "columns held fused cluster",
                            "direct held fused", "direct across held fused"});
}

TEST_CASE("Fused calls over short last axes match the reference in a misaligned output", "[properties]") {
  for (const type element : types_of(op::min_softmax)) {
    for (int channels = 17; channels <= 24; ++channels) {
      experiment it;
      it.what = {op::min_softmax, element, {4, 3, 40, channels}, {1, 3}};
      it.span = generator(static_cast<unsigned>(channels)).data(it.what, it.what.input().size());
      it.output_shift = 1;
      it.tuned.forced_geometry = by_vectors;
      CHECK(verify(it).planned.is_fused);
    }
  }
}

TEST_CASE("Softmax of short rows matches the reference in a misaligned output", "[properties]") {
  for (const type element : types_of(op::softmax)) {
    for (const int length : {3, 21}) {
      experiment it;
      it.what = {op::softmax, element, {300, length}, {1}};
      it.span = generator(static_cast<unsigned>(length)).data(it.what, it.what.input().size());
      it.output_shift = 1;
      it.tuned.forced_geometry = by_slab;
      it.tuned.quick_input_bytes = 1;  // A small input would give a line several lanes.
      const auto slab = verify(it).planned.slab;
      CHECK(slab.output.first_byte != 0);
      CHECK((slab.stages_outputs && slab.has_lone_threads));
    }
  }
}

TEST_CASE("Lines over axes that do not merge match the reference", "[properties]") {
  int by_rows = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    generator random(seed);
    experiment it;
    it.what = {random.pick<op>({op::max_with_index, op::amin, op::softmax, op::argmax_logprob}),
               random.pick<type>({type::f16, type::f32, type::f64}),
               {random.between(2, 3), 2, random.between(2, 4), random.between(2, 3), random.between(2, 100)},
               {0, 2, 4}};
    it.span = random.data(it.what, it.what.input().size());
    it.tuned = random.tiny_tuning();
    by_rows += static_cast<int>(verify(it).planned.kind == axisfold::detail::geometry::rows);
  }
  CHECK(by_rows >= 20);
}

TEST_CASE("Short rows that start on vectors match the reference", "[properties]") {
  int aligned = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    generator random(seed);
    const auto operation = random.pick<op>({op::max_with_index, op::argmin, op::softmax, op::argmax_logprob});
    experiment it;
    it.what = {operation, random.pick(types_of(operation)), {random.between(2, 300), 1}, {1}};
    const int64_t pitch = random.between(1, 7) * 16 / size_of(it.what.element);
    it.what.extents[1] = random.one_in(2) ? pitch : random.between(pitch / 2 + 1, pitch);
    it.what.strides = {pitch, 1};
    it.what.options.last_tie = !it.what.is_softmax_family() && random.one_in(2);
    it.what.float_output = it.what.is_softmax_family() && size_of(it.what.element) == 2 && random.one_in(2);
    it.output_shift = random.one_in(4) ? 1 : 0;
    it.span = random.data(it.what, it.what.input().highest + 1);
    it.tuned.forced_geometry = by_slab;
    const auto planned = verify(it).planned;
    aligned += static_cast<int>(planned.kind == axisfold::detail::geometry::slab && planned.slab.has_aligned_lines);
  }
  CHECK(aligned >= 60);
}

TEST_CASE("Lines of a few elements match the reference", "[properties]") {
  int alone = 0;
  for (unsigned seed = 0; seed < 400; ++seed) {
    CAPTURE(seed);
    generator random(seed);
    const auto operation = random.pick<op>({op::max_with_index, op::argmin, op::amin, op::argmax_logprob});
    const int64_t inner = random.one_in(2) ? 1 : random.between(2, 40);
    experiment it;
    it.what = {operation, random.pick(types_of(operation)), {random.between(2, 60), random.between(1, 5), inner}, {1}};
    it.what.options.last_tie = operation == op::max_with_index && random.one_in(2);
    it.what.options.skip_nan = !it.what.is_softmax_family() && random.one_in(2);
    it.span = random.data(it.what, it.what.input().size());
    it.tuned.forced_geometry = by_slab;
    const auto planned = verify(it).planned;
    alone += static_cast<int>(planned.kind == axisfold::detail::geometry::slab && planned.slab.has_lone_threads);
  }
  CHECK(alone >= 200);
}

TEST_CASE("Columns match the reference at every misalignment of the input and of its rows", "[properties]") {
  std::set<std::string> reached;
  for (unsigned seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    generator random(seed);
    const auto operation =
        random.pick<op>({op::max_with_index, op::argmin, op::amin, op::sum, op::logsumexp, op::softmax});
    const int64_t inner = random.between(2, 70);
    const int64_t length = random.between(2, seed % 50 == 0 ? 600 : 70);  // A byte counts up to 256 steps.
    const int64_t pitch = inner + random.pick<int>({0, 0, 1, 5});
    experiment it;
    it.what = {operation, random.pick(types_of(operation)), {random.between(1, 3), length, inner}, {1}};
    it.what.strides = {length * pitch + random.between(0, 1), random.one_in(5) ? -pitch : pitch, 1};
    it.what.options.last_tie = operation == op::max_with_index && random.one_in(2);
    it.what.options.skip_nan = it.what.is_ordered() && random.one_in(2);
    it.span = random.data(it.what, it.what.input().highest - it.what.input().lowest + 1);
    it.input_shift = static_cast<int>(random.between(0, 15));
    it.guarded = false;
    if (random.one_in(2)) it.tuned = random.tiny_tuning();
    it.tuned.forced_geometry = by_vectors;
    reached.insert(kind_of(verify(it).planned));
  }
  for (const std::string kind :
       {"columns", "columns joined", "columns backwards", "columns held", "columns joined held"}) {
    CAPTURE(kind);
    CHECK(reached.count(kind) == 1);
  }
}

TEST_CASE("A repeated call gives the same bits", "[properties]") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    const experiment it = generator(seed).next(
        {op::softmax, op::logsumexp, op::argmax_logprob, op::min_softmax, op::sum, op::var_mean, op::rms_norm}, 6000);
    REQUIRE(perform(it).got.values == perform(it).got.values);
  }
}
