// Launches every kernel of every type at least once, on buffers that end where their allocations do. About half start
// there too. compute-sanitizer runs this set.
#include <catch2/catch_test_macros.hpp>
#include <set>

#include "ways.hpp"

using namespace harness;

namespace {

std::set<std::string> kernels_of(const call& what) {
  std::set<std::string> kernels = {"rows", "tiles", "direct", "partials", "registers"};
  if (what.is_fused()) kernels.insert({"fused", "strategy"});
  const bool picks_alone = what.is_ordered() && what.operation != op::aminmax;
  if (picks_alone && size_of(what.element) <= 4) kernels.insert("atomics");
  const bool fills_registers = what.operation == op::var_mean;
  if ((!what.maps() && !fills_registers) || what.is_fused()) kernels.insert("words");
  if (picks_alone || what.is_fused()) kernels.insert("columns");
  return kernels;
}

void cross_off(std::set<std::string>& missing, const call& what, const std::string& kind) {
  if (what.is_fused() && what.options.strategy != axisfold::detail::strategy_kind::fastest) {
    missing.erase("strategy");
    return;
  }
  for (const char* own_kernel : {"fused", "words"}) {
    if (kind.find(own_kernel) == std::string::npos) continue;
    missing.erase(own_kernel);
    return;
  }
  for (const char* word : {"rows", "columns", "tiles", "direct", "registers", "partials", "atomics"}) {
    if (kind.find(word) != std::string::npos) missing.erase(word);
  }
}

void reach_kernels_of(const call& model, generator& random) {
  std::set<std::string> missing = kernels_of(model);
  for (int attempt = 0; attempt < 1000 && !missing.empty(); ++attempt) {
    experiment it = random.next_like(model, 3000);
    it.guarded = false;
    cross_off(missing, it.what, kind_of(verify(it).planned));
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
