// The softmax family. Each call turns a line's sum of exponentials into another kind of result.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/ops/both.cuh>
#include <axisfold/detail/ops/exp_sum.cuh>
#include <axisfold/detail/ops/extremum.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The sum if a softmax can divide by it, else NaN.
template <class Real>
AXISFOLD_DEVICE Real normalizer(Real sum) {
  return sum > 0 && sum < infinity<Real> ? sum : not_a_number<Real>;
}

template <class Real>
struct probability {
  Real half_pivot;
  Real rate;
  Real reciprocal;

  template <class Op>
  AXISFOLD_DEVICE static probability of(const Op& op, const typename Op::state& total) {
    return {total.half_pivot, op.rate, reciprocal_of(normalizer(total.sum))};
  }

  AXISFOLD_DEVICE Real operator()(Real x) const { return power_of_two(half_gap(x, half_pivot) * rate) * reciprocal; }
};

template <class Real>
struct log_probability {
  Real half_pivot;
  Real twice_scale;
  Real log_sum;  ///< This is kept apart from the pivot, which could swallow it.

  template <class Op>
  AXISFOLD_DEVICE static log_probability of(const Op& op, const typename Op::state& total) {
    return {total.half_pivot, op.twice_scale, std::log(normalizer(total.sum))};
  }

  AXISFOLD_DEVICE Real operator()(Real x) const { return half_gap(x, half_pivot) * twice_scale - log_sum; }
};

template <class Real>
struct log_of_sum {
  Real value;

  template <class Op>
  AXISFOLD_DEVICE static log_of_sum of(const Op& op, const typename Op::state& total) {
    return {std::fma(total.half_pivot, op.twice_scale, std::log(total.sum))};
  }

  AXISFOLD_DEVICE operator Real() const { return value; }
};

/// A softmax's result for a line is a function of the line's elements.
struct apply_result {
  template <class Result, class T>
  AXISFOLD_DEVICE auto operator()(const Result& result, T x) const {
    return result(to_real(x));
  }
};

template <class Out>
using softmax_store = element_store<Out, apply_result>;

template <bool Logarithmic, class Reducer, class T, class Out>
failure enqueue(const softmax_call<Logarithmic>& /*call*/, const Reducer& lines, const T* x, Out* y) {
  using result = std::conditional_t<Logarithmic, log_probability<real_of<T>>, probability<real_of<T>>>;
  const bits_of<Out> filler = Logarithmic ? bit_patterns<Out>::minus_infinity : 0;
  return lines.reduce(x, exp_sum<T, result>::of(lines.options), softmax_store<Out>{{}, y, {}, filler});
}

template <class Reducer, class T, class Out>
failure enqueue(const logsumexp_call& /*call*/, const Reducer& lines, const T* x, Out* value) {
  return lines.reduce(x, exp_sum<T, log_of_sum<real_of<T>>>::of(lines.options), real_store<T>(value));
}

template <class T>
struct logprob_store : store_base {
  order<T> rule;
  index_output indices;
  real_store<T> logprobs;

  template <class Result, class Read>
  AXISFOLD_DEVICE void write(const Result& result, int64_t number, Read read) const {
    indices.write(number, result.first.index);
    logprobs.write(result.second(to_real(rule.element(result.first.key))), number, read);
  }
};

template <class Reducer, class T, class Index, class Out>
failure enqueue(const logprob_call& /*call*/, const Reducer& lines, const T* x, Index* index, Out* logprob) {
  using normalizing = exp_sum<T, log_probability<real_of<T>>>;
  const both<extremum<T>, normalizing> op{
      {}, extremum_of<T>(direction::greatest, lines.options), normalizing::of(lines.options)};
  return lines.reduce(x, op, logprob_store<T>{{}, op.first.rule, index_output(index), real_store<T>(logprob)});
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
