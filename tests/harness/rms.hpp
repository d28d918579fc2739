// The RMS norm as a caller would write it. It stands for reduce and reduce_map in the tests and the benchmark.
#pragma once

#include <cuda_bf16.h>

#include <axisfold/detail/contract/catalog.hpp>
#include <cmath>

namespace harness {

template <class T>
struct squares {
  using state = std::conditional_t<std::is_same_v<T, double>, double, float>;

  [[nodiscard]] AXISFOLD_HOST_DEVICE state identity() const { return 0; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE state lift(state x, std::int64_t /*index*/) const { return x * x; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE state combine(state a, state b) const { return a + b; }
  [[nodiscard]] AXISFOLD_HOST_DEVICE state finish(state total, std::int64_t count) const {
    return 1 / std::sqrt(total / static_cast<state>(count) + state{1e-5F});
  }
};

struct times {
  template <class Real, class T>
  AXISFOLD_HOST_DEVICE Real operator()(Real result, T x) const {
    return result * static_cast<Real>(x);
  }
};

/// The description of each of the harness's operations.
namespace described {

using namespace axisfold::detail::calls;
inline constexpr squares<float> any_squares;
inline constexpr times any_times;
inline constexpr axisfold::detail::reduce_call<squares<float>, axisfold::detail::any_role> inverse_rms{{"reduce"},
                                                                                                       any_squares};
inline constexpr axisfold::detail::reduce_map_call<squares<float>, times, axisfold::detail::pack<>,
                                                   axisfold::detail::any_role>
    rms_norm{{"reduce_map"}, any_squares, any_times, {}};

}  // namespace described

/// reduce takes any element type, but three are enough here.
template <class Call, class T, class Input = typename Call::input>
inline constexpr bool is_compiled_for =
    std::is_same_v<Input, axisfold::detail::any_input> ? axisfold::detail::is_one_of<T, float, double, __nv_bfloat16>
                                                       : Input::template takes<T, T>;

}  // namespace harness
