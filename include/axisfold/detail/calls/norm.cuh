// rms_norm and layer_norm. Each is a reduce_map, whose operator is that of sum or of var_mean with another finish.
#pragma once

#include <axisfold/detail/calls/moments.cuh>
#include <axisfold/detail/calls/reduce_and_map.cuh>
#include <axisfold/detail/calls/sum.cuh>
#include <axisfold/detail/contract/norm_forms.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// 1 / sqrt(squares / count + epsilon), also where that mean overflows.
template <class Real>
AXISFOLD_DEVICE Real reciprocal_deviation(const unbounded_sum<Real>& squares, int64_t count, Real epsilon) {
  const Real share = reciprocal_of(static_cast<Real>(count));
  const Real mean = std::fma(squares.times(1), share, epsilon);
  if (is_finite(mean)) return reciprocal_root(mean);
  return reciprocal_root(squares.times(squares.shrink) * share) * squares.root_of_shrink;
}

template <class T>
struct root_mean_square : real_sum<T> {
  using real = real_of<T>;

  real epsilon;

  [[nodiscard]] AXISFOLD_DEVICE const root_mean_square& for_line(int64_t /*number*/) const { return *this; }

  template <class Batch>
  AXISFOLD_DEVICE static auto as_term(const Batch& x) {
    return [&](real factor) {
      real squares = -real{0};
      AXISFOLD_UNROLL
      for (int i = 0; i < Batch::size; ++i) squares = std::fma(to_real(x[i]) * factor, to_real(x[i]), squares);
      return squares;
    };
  }

  [[nodiscard]] AXISFOLD_DEVICE real finish(const unbounded_sum<real>& squares, int64_t count) const {
    return reciprocal_deviation(squares, count, epsilon);
  }
};

/// The first two members are the line outputs.
template <class Real>
struct standardizer {
  Real mean;
  Real factor;
  Real rest_of_mean;  ///< What rounding has kept out of it.
};

template <class T>
struct mean_and_deviation : moments<T> {
  using real = real_of<T>;

  real epsilon;

  [[nodiscard]] AXISFOLD_DEVICE const mean_and_deviation& for_line(int64_t /*number*/) const { return *this; }

  [[nodiscard]] AXISFOLD_DEVICE standardizer<real> finish(const typename moments<T>::state& total,
                                                          int64_t /*count*/) const {
    const int64_t count = total.count;
    const auto mean = total.mean.plus(0);
    return {count > 0 ? mean.high : not_a_number<real>, reciprocal_deviation(total.squares, count, epsilon), mean.low};
  }
};

template <bool KeepsElement>
struct normalize {
  template <class Result, class T, class Weight, class Shift>
  AXISFOLD_DEVICE auto operator()(const Result& line, T x, Weight weight, Shift shift) const {
    using real = real_of<T>;
    const real y = std::fma(normal(line, to_real(x)), value_or(weight, real{1}), value_or(shift, -real{0}));
    if constexpr (KeepsElement) {
      return pair_of<real, T>{y, x};
    } else {
      return y;
    }
  }

 private:
  template <class Real>
  AXISFOLD_DEVICE static Real normal(Real factor, Real x) {
    return x * factor;
  }

  template <class Real>
  AXISFOLD_DEVICE static Real normal(const standardizer<Real>& line, Real x) {
    return (x - line.mean - line.rest_of_mean) * line.factor;
  }

  template <class Extra, class Real>
  AXISFOLD_DEVICE static Real value_or([[maybe_unused]] Extra value, [[maybe_unused]] Real otherwise) {
    if constexpr (std::is_same_v<Extra, skipped>) {
      return otherwise;
    } else {
      return convert<Real>(value);
    }
  }
};

template <bool Centers, class Extras, class... Roles, class Reducer, class Input, class... Outs>
failure enqueue(const norm_call<Centers, Extras, Roles...>& call, const Reducer& lines, const Input& x,
                Outs*... outputs) {
  using element = element_of<Input>;
  using real = real_of<element>;
  using op = std::conditional_t<Centers, mean_and_deviation<element>, root_mean_square<element>>;
  // A positive epsilon stays so, or a constant line would become NaN.
  const double given = lines.options.epsilon;
  const auto epsilon = static_cast<real>(given > 0 ? clamp<double>(given, least_normal<real>, largest_of<real>) : 0);
  const auto run = [&](const auto& sorted) {
    return reduce_and_map(lines, x, op{{}, epsilon}, normalize<std::decay_t<decltype(sorted)>::are_group>{},
                          call.extras, sorted);
  };
  if constexpr (Centers && (Roles::is_per_line || ...)) {
    skipped* const rest_of_mean = nullptr;
    return run(sort_outputs(type_list<Roles..., line_role<any_role>>{}, outputs..., rest_of_mean));
  } else {
    return run(sort_outputs(type_list<Roles...>{}, outputs...));
  }
}

struct rounded_sum {
  template <class T, class... Terms>
  AXISFOLD_DEVICE static T of(T first, [[maybe_unused]] Terms... terms) {
    return convert<T>((to_real(first) + ... + convert<real_of<T>>(terms)));
  }
};

template <bool Centers, class Input, class Output, class... Options>
failure try_norm(const Input& x, const Output& y, const view& layout, const axes& reduced, cudaStream_t stream,
                 const Options&... options) {
  return run_norm<Centers, rounded_sum>(device_runner(layout, reduced, stream, options...), x, y, layout, options...);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
