// Turn a line's sum of exponentials into the results of the softmax family.
#pragma once

#include <axisfold/detail/ops/both.cuh>
#include <axisfold/detail/ops/exp_sum.cuh>
#include <axisfold/detail/ops/extremum_sink.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Format>
struct probability {
  using op = exp_sum<Format>;
  using real = real_of<Format>;
  static constexpr real masked = 0;

  real half_pivot;
  real rate;
  real reciprocal;

  AXISFOLD_DEVICE static probability of(const op& scaled, const typename op::partial& total) {
    return {total.half_pivot, scaled.rate, reciprocal_of(op::normalizer(total))};
  }

  AXISFOLD_DEVICE real operator()(real x) const {
    return power_of_two(op::half_gap(x, half_pivot) * rate) * reciprocal;
  }
};

template <class Format>
struct log_probability {
  using op = exp_sum<Format>;
  using real = real_of<Format>;
  static constexpr real masked = -infinity<real>;

  real half_pivot;
  real twice_scale;
  real log_sum;  ///< Kept apart from the pivot, which could swallow it.

  AXISFOLD_DEVICE static log_probability of(const op& scaled, const typename op::partial& total) {
    return {total.half_pivot, scaled.twice_scale, std::log(op::normalizer(total))};
  }

  AXISFOLD_DEVICE real operator()(real x) const { return op::half_gap(x, half_pivot) * twice_scale - log_sum; }
};

/// Gives every element of a line a result: a `Formula`, made from the line's total, of that element.
template <class Format, class Out, class Formula>
struct mapping_sink {
  static constexpr bool maps = true;
  using formula = Formula;
  using output_bits = bits_of<Out>;
  using output_vector = batch<output_bits, lanes_per_vector<Format>>;

  output_bits* output;

  AXISFOLD_DEVICE static output_bits masked() { return to_bits<Out>(Formula::masked); }

  AXISFOLD_DEVICE static output_bits map(const Formula& result_of, bits_of<Format> element) {
    return to_bits<Out>(result_of(to_real<Format>(element)));
  }

  template <int Count>
  AXISFOLD_DEVICE static batch<output_bits, Count> map(const Formula& result_of,
                                                       const batch<bits_of<Format>, Count>& elements) {
    real_of<Format> results[Count + 1] = {};  // The last fills a word that is half used.
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) results[i] = result_of(to_real<Format>(elements[i]));
    batch<output_bits, Count> rounded;
    AXISFOLD_UNROLL
    for (int i = 0; i < rounded.words; ++i) rounded.at[i] = to_word<Out>(&results[i * lanes_per_word<Out>]);
    return rounded;
  }
};

template <class Format, class Out>
struct logsumexp_sink {
  static constexpr bool maps = false;

  bits_of<Out>* values;

  template <class Line>
  AXISFOLD_DEVICE void write(const exp_sum<Format>& op, const typename exp_sum<Format>::partial& total,
                             const Line& line) const {
    values[line.number()] = to_bits<Out>(std::fma(total.half_pivot, op.twice_scale, std::log(total.sum)));
  }
};

template <class Format, class Out>
struct logprob_sink {
  using op_type = both<extremum<Format>, exp_sum<Format>>;
  static constexpr bool maps = false;

  index_output indices;
  bits_of<Out>* logprobs;

  template <class Line>
  AXISFOLD_DEVICE void write(const op_type& op, const typename op_type::partial& total, const Line& line) const {
    indices.write(line.number(), op.first.index(total.first, line));
    const auto winner = to_real<Format>(op.first.rule.element(total.first.key));
    logprobs[line.number()] = to_bits<Out>(log_probability<Format>::of(op.second, total.second)(winner));
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
