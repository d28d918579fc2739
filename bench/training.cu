#include <axisfold/training.cuh>

#include "typed_calls.hpp"

namespace af = axisfold;

namespace bench {
namespace {

template <class T, class... Options>
void run_loss(const typed_arguments& given, const Options&... options) {
  af::cross_entropy(given.x<T>(), given.lines.targets.data(), static_cast<float*>(given.memory.indices),
                    given.what.view(), af::axes(given.what.axes), given.stream, given.what.options,
                    af::gradient{given.values<T>()}, options...);
}

/// The call with a named strategy, which makes the expected results and is not timed, also leaves the other ranks'
/// parts.
template <class T>
void run_shard(const typed_arguments& given) {
  const auto shard_of = [&](int64_t rank) {
    return af::shard{rank, given.form.ranks, rank * given.what.input().length(), given.lines.parts.data()};
  };
  const bool is_timed = given.what.options.strategy == af::detail::strategy_kind::fastest;
  for (int64_t rank = 0; rank < (is_timed ? 1 : given.form.ranks); ++rank) {
    run_loss<T>(given, af::before_gather{shard_of(rank)});
  }
  run_loss<T>(given, af::after_gather{shard_of(0)});
}

}  // namespace

void run_training(const typed_arguments& given) {
  if (given.form.ranks != 0) {
    return given.for_element<__nv_bfloat16>([&](auto zero) { run_shard<decltype(zero)>(given); });
  }
  given.for_element<float, __nv_bfloat16>([&](auto zero) {
    using T = decltype(zero);
    if (given.form.call != typed_call::cross_entropy) {
      af::softmax_backward(given.x<T>(), static_cast<const T*>(given.operand), given.values<T>(), given.what.view(),
                           af::axes(given.what.axes), given.stream, given.what.options);
    } else if (given.form.has_class_weights) {
      run_loss<T>(given, af::class_weights{given.lines.class_weights.data()});
    } else {
      run_loss<T>(given);
    }
  });
}

}  // namespace bench
