#include <axisfold/training.cuh>

#include "typed_calls.hpp"

void bench::run_training(const typed_arguments& given) {
  namespace af = axisfold;
  const harness::call& what = given.what;
  given.for_element<float, __nv_bfloat16>([&](auto zero) {
    using T = decltype(zero);
    if (given.form.call == typed_call::cross_entropy) {
      af::cross_entropy(given.x<T>(), given.lines.targets.data(), static_cast<float*>(given.memory.indices),
                        what.view(), af::axes(what.axes), given.stream, what.options, af::gradient{given.values<T>()});
    } else {
      af::softmax_backward(given.x<T>(), static_cast<const T*>(given.operand), given.values<T>(), what.view(),
                           af::axes(what.axes), given.stream, what.options);
    }
  });
}
