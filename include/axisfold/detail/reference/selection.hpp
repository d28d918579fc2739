// The reference's top-k and filters, which sort the whole line.
#pragma once

#include <axisfold/detail/reference/operands.hpp>
#include <axisfold/detail/reference/softmax.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

/// The places in `values` of the elements that count, the best first. NaN is the greatest.
template <class T>
std::vector<int64_t> ranking(const line<T>& values, const settings& options) {
  std::vector<int64_t> places;
  for (int64_t i = 0; i < values.count(); ++i) {
    if (!options.skip_nan || !std::isnan(static_cast<double>(number_of(values[i])))) places.push_back(i);
  }
  const auto is_before = [&](int64_t a, int64_t b) {
    if (options.smallest) std::swap(a, b);
    return is_better(number_of(values[a]), number_of(values[b]), direction::greatest);
  };
  std::sort(places.begin(), places.end(),
            [&](int64_t a, int64_t b) { return is_before(a, b) || (!is_before(b, a) && a < b); });
  return places;
}

/// Calls `visit(offset in a dense output, place in the line or -1)` for each of a line's k ranks.
template <class Visit>
void for_each_rank(const request& call, int64_t number, const std::vector<int64_t>& winners, const Visit& visit) {
  const int64_t k = call.options.k;
  const int64_t inner = call.input.dense().strides[call.input.first_reduced_axis()];
  for (int64_t rank = 0; rank < k; ++rank) {
    const auto place = static_cast<std::size_t>(rank);
    visit((number / inner * k + rank) * inner + number % inner, place < winners.size() ? winners[place] : -1);
  }
}

template <class T, class Value, class Index>
void compute(const topk_call& /*described*/, const request& call, const T* x, Value* value, Index* index) {
  for_each_line(x, call, [&](const line<T>& values) {
    for_each_rank(call, values.number, ranking(values, call.options), [&](int64_t offset, int64_t place) {
      index[offset] = static_cast<Index>(values.index_of(place));
      if (value == nullptr) return;
      place < 0 ? store_number(value[offset], is_floating<T> ? nan : 0) : store_result(value[offset], values[place]);
    });
  });
}

template <class T, class Out, class Index>
void compute(const topk_softmax_call& described, const request& call, const T* x, Out* y, Index* index) {
  for_each_line(x, call, [&](const line<T>& values) {
    std::vector<int64_t> winners = ranking(values, call.options);
    winners.resize(std::min(winners.size(), static_cast<std::size_t>(call.options.k)));
    line<T> summed = values;
    if (call.options.renormalize) {
      summed.elements.clear();
      for (const int64_t place : winners) summed.elements.push_back(values[place]);
    }
    const log_sum sum(summed);
    for_each_rank(call, values.number, winners, [&](int64_t offset, int64_t place) {
      const double logarithm = place < 0 ? -inf : sum.log_probability(number_of(values[place]));
      index[offset] = static_cast<Index>(values.index_of(place));
      store_number(y[offset], described.is_logarithmic ? logarithm : std::exp(logarithm));
    });
  });
}

/// The sums here are plain loops, since --expt-relaxed-constexpr warns of a long double in a lambda or in
/// std::accumulate.
inline long double total_of(const std::vector<double>& weights) {
  long double total = 0;
  for (const double weight : weights) total += weight;
  return total;
}

/// The logarithm of each place's weight, or -inf where the filters remove it. A line without a distribution has none.
template <class T>
std::vector<double> kept_exponents(const line<T>& values, const request& call) {
  const settings& options = call.options;
  const log_sum sum(values);
  const bool is_greedy = options.line_scales && options.line_scales->per_line[values.number] == inf;
  if (!(sum.greatest > -inf) || (!is_greedy && std::isnan(values.scale))) return {};
  std::vector<int64_t> order = ranking(values, options);
  std::vector<double> exponents(values.elements.size(), -inf);
  exponents[static_cast<std::size_t>(order[0])] = 0;
  if (is_greedy || sum.greatest == inf) return exponents;

  const double k = value_of_line<std::int32_t, int64_t>(options.top_k, call, values.number);
  const double top_p = value_of_line<float, double>(options.top_p, call, values.number);
  const double min_p = value_of_line<float, double>(options.min_p, call, values.number);
  if (k > 0 && k < static_cast<double>(order.size())) order.resize(static_cast<std::size_t>(k));
  long double total = 0;
  for (const int64_t place : order) total += std::exp(sum.exponent(number_of(values[place])));
  long double reached = 0;
  for (const int64_t place : order) {
    const double exponent = sum.exponent(number_of(values[place]));
    if (reached > 0 && ((top_p < 1 && reached >= top_p * total) || std::exp(exponent) < std::min(min_p, 1.0))) break;
    reached += std::exp(exponents[static_cast<std::size_t>(place)] = exponent);
  }
  return exponents;
}

inline std::vector<double> weights_of(std::vector<double> exponents) {
  for (double& each : exponents) each = std::exp(each);
  return exponents;
}

/// The place of the weight that a uniform picks, or -1 if there is none.
inline int64_t draw(const std::vector<double>& weights, double uniform) {
  const long double threshold = (uniform > 0 ? uniform : 0) * total_of(weights);
  int64_t drawn = -1;
  long double reached = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0 && reached <= threshold) drawn = static_cast<int64_t>(i);
    reached += weights[i];
  }
  return drawn;
}

template <class T, class Index>
void compute(const sample_call& /*described*/, const request& given, const T* x, Index* index) {
  request call = given;
  call.options.bias.reset();  // It has been added, and the scale comes after it.
  for_each_line(x, call, [&](const line<T>& values) {
    const std::vector<double> weights = weights_of(kept_exponents(values, call));
    const double uniform = value_of_line<float, double>(call.options.uniforms, call, values.number);
    index[values.number] = static_cast<Index>(values.index_of(draw(weights, uniform)));
  });
}

template <class T, class Out>
void compute(const filtered_softmax_call& described, const request& call, const T* x, Out* y) {
  if (call.input.size() == 0) return;
  for_each_line(x, call, [&](const line<T>& values) {
    const std::vector<double> exponents = kept_exponents(values, call);
    const double log_total = std::log(static_cast<double>(total_of(weights_of(exponents))));
    std::size_t place = 0;
    for_each_output(values, call, y, [&](const T* element, Out& output) {
      const double logarithm = element == nullptr ? -inf : exponents.empty() ? nan : exponents[place++] - log_total;
      store_number(output, described.is_logarithmic ? logarithm : std::exp(logarithm));
    });
  });
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
