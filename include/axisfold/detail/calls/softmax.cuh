// The softmax family. Each call turns a line's sum of exponentials into another kind of result.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/device/both.cuh>
#include <axisfold/detail/device/exp_sum.cuh>
#include <axisfold/detail/device/extremum.cuh>
#include <axisfold/detail/operands/function_store.cuh>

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
struct apply_result : pure_function {
  template <class Result, class T>
  AXISFOLD_DEVICE auto operator()(const Result& result, T x) const {
    return result(to_real(x));
  }
};

template <class Input, template <class> class Result>
using exp_sum_for = exp_sum<element_of<Input>, Result<real_of<element_of<Input>>>>;

template <bool Logarithmic, class Reducer, class Input, class Out>
failure enqueue(const softmax_call<Logarithmic>& /*call*/, const Reducer& lines, const Input& x, Out* y) {
  using op = std::conditional_t<Logarithmic, exp_sum_for<Input, log_probability>, exp_sum_for<Input, probability>>;
  const bits_of<Out> filler = Logarithmic ? bit_patterns<Out>::minus_infinity : 0;
  return lines.reduce(x, op::of(lines.options), element_store(y, apply_result{}, filler));
}

/// Takes log(x), and writes log(x * factor).
template <class Input>
struct logarithm_store : store_base {
  using real = real_of<element_of<Input>>;

  real_store_for<Input> logarithms;
  real log_factor;

  template <class Out>
  logarithm_store(Out* output, double factor) : logarithms(output), log_factor(static_cast<real>(std::log(factor))) {}

  template <class Read>
  AXISFOLD_DEVICE void write(real logarithm, const destination& to, Read read) const {
    logarithms.write(logarithm + log_factor, to, read);
  }
};

template <class Reducer, class Input, class Out>
failure enqueue(const logsumexp_call& /*call*/, const Reducer& lines, const Input& x, Out* value) {
  const Reducer distinct = lines.without_repeats(x);
  return distinct.reduce(x, exp_sum_for<Input, log_of_sum>::of(lines.options),
                         logarithm_store<Input>(value, static_cast<double>(distinct.repeats)));
}

template <class Input>
struct logprob_store : store_base {
  order<element_of<Input>> rule;
  index_output indices;
  logarithm_store<Input> logprobs;

  template <class Result, class Read>
  AXISFOLD_DEVICE void write(const Result& result, const destination& to, Read read) const {
    indices.write(to.first, result.first.index);
    logprobs.write(result.second(to_real(rule.element(result.first.key))), {to.second, to.second}, read);
  }
};

template <class Reducer, class Input, class Index, class Out>
failure enqueue(const logprob_call& /*call*/, const Reducer& lines, const Input& x, Index* index, Out* logprob) {
  using element = element_of<Input>;
  using normalizing = exp_sum_for<Input, log_probability>;
  const Reducer distinct = lines.without_repeats(x, /*keeps_indices=*/true);
  const logarithm_store<Input> logprobs(logprob, 1 / static_cast<double>(distinct.repeats));
  const both<extremum<element>, normalizing> op{
      {}, extremum_of<element>(direction::greatest, lines.options), normalizing::of(lines.options)};
  return distinct.reduce(x, op, logprob_store<Input>{{}, op.first.rule, index_output(index), logprobs});
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
