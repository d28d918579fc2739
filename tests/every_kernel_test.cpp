// Launches every kernel of every type at least once, on buffers that end where their allocations do. About half start
// there too. compute-sanitizer runs this set.
#include <catch2/catch_test_macros.hpp>
#include <set>

#include "ways.hpp"

using namespace harness;

namespace {

std::set<std::string> kernels_of(const call& what) {
  std::set<std::string> kernels = {"rows", "slab", "direct", "partials", "alone"};
  if (what.is_fused()) kernels.insert({"rows fused", "columns fused", "direct fused"});
  const bool picks_alone = what.is_ordered() && what.operation != op::aminmax;
  if (picks_alone && size_of(what.element) <= 4) kernels.insert("atomics");
  const bool is_slow_fold =
      what.operation == op::var_mean || what.operation == op::argmax_logprob || what.operation == op::logsumexp;
  if (!is_slow_fold || what.element != type::f64) kernels.insert("columns");
  return kernels;
}

void cross_off(std::set<std::string>& missing, const std::string& kind) {
  const std::string suffix = kind.find("fused") != std::string::npos ? " fused" : "";
  for (const char* word : {"rows", "columns", "slab", "direct", "alone", "partials", "atomics"}) {
    if (kind.find(word) != std::string::npos) missing.erase(word + suffix);
  }
}

void reach_kernels_of(const call& model, generator& random) {
  std::set<std::string> missing = kernels_of(model);
  for (int attempt = 0; attempt < 3000 && !missing.empty(); ++attempt) {
    experiment it = random.next_like(model, 3000);
    it.guarded = false;
    // The direct kernel can fuse nearly any small call, unless it may hold nothing.
    if (model.is_fused() && attempt % 2 != 0) it.tuned.held_thread_bytes = 1;
    cross_off(missing, kind_of(verify(it).planned));
  }
  CAPTURE(to_string(model), missing);
  CHECK(missing.empty());
}

}  // namespace

TEST_CASE("Every kernel runs on buffers without slack", "[every_kernel]") {
  generator random(0);
  for (const op operation :
       {op::max_with_index, op::amax, op::aminmax, op::softmax, op::log_softmax, op::logsumexp, op::argmax_logprob,
        op::min_softmax, op::sum, op::var_mean, op::inverse_rms, op::rms_norm}) {
    for (const type element : types_of(operation)) {
      call model(operation, element, {}, {});
      reach_kernels_of(model, random);
      model.float_output = model.takes_float_output();
      if (model.float_output) reach_kernels_of(model, random);
    }
  }
}
