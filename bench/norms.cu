#include <axisfold/norm.cuh>
#include <axisfold/reduce.cuh>

#include "../examples/quantizers.cuh"
#include "typed_calls.hpp"

void bench::run_norm(const typed_arguments& given) {
  namespace af = axisfold;
  using bf16 = __nv_bfloat16;
  const harness::call& what = given.what;
  const af::axes axes(what.axes);
  const af::shape extents(given.form.extents.empty() ? what.extents : given.form.extents);
  auto* per_line = static_cast<float*>(given.memory.indices);
  if (given.form.call == typed_call::group_norm) {
    return given.for_element<__half>([&](__half /*zero*/) {
      af::layer_norm(given.x<__half>(), given.values<__half>(), what.view(), axes, given.stream, what.options,
                     af::weight(static_cast<const __half*>(given.operand), extents));
    });
  }
  given.for_element<bf16>([&](bf16 /*zero*/) {
    const af::weight weight(static_cast<const bf16*>(given.operand), extents);
    bf16* values = given.values<bf16>();
    if (given.form.call == typed_call::weighted_rms_norm) {
      af::rms_norm(given.x<bf16>(), values, what.view(), axes, given.stream, what.options, weight);
    } else if (given.form.call == typed_call::add_rms_norm) {
      af::rms_norm(given.x<bf16>(), values + what.input().size(), what.view(), axes, given.stream, what.options, weight,
                   af::residual{values});
    } else if (given.form.call == typed_call::layer_norm) {
      af::layer_norm(given.x<bf16>(), values, what.view(), axes, given.stream, what.options, weight,
                     af::shift(static_cast<const bf16*>(given.operand), extents),
                     af::line_outputs(per_line, per_line + what.input().lines()));
    } else {
      af::reduce_map(given.x<bf16>(), given.values<std::int8_t>(), what.view(), axes, quantizers::tight_scale{{}, 127},
                     quantizers::to_int8{}, given.stream, what.options, af::line_outputs(per_line, nullptr));
    }
  });
}
