// The reference's sums, means and variances.
#pragma once

#include <axisfold/detail/reference/lines.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

/// A term is (element - first - shift) * factor, or its square. It is no lambda, since --expt-relaxed-constexpr would
/// compile that for the device too, and warn of its long double.
struct deviation {
  long double first = 0;
  long double shift = 0;
  long double factor = 1;
  bool is_squared = false;
};

/// Adds in halves, so that a long line rounds no more than a short one.
template <class T>
// NOLINTNEXTLINE(misc-no-recursion): one level for each halving.
long double add_up(const line<T>& values, int64_t begin, int64_t end, const deviation& term) {
  if (begin == end) return 0;
  if (end - begin == 1) {
    const long double distance = (number_of(values[begin]) - term.first - term.shift) * term.factor;
    return term.is_squared ? distance * distance : distance;
  }
  const int64_t middle = begin + (end - begin) / 2;
  return add_up(values, begin, middle, term) + add_up(values, middle, end, term);
}

template <class T>
long double total_of(const line<T>& values) {
  return add_up(values, 0, values.count(), {});
}

template <class T>
double mean_of(const line<T>& values) {
  return values.count() == 0 ? nan : static_cast<double>(total_of(values) / values.count());
}

/// The deviation from the mean of a line that is not empty. Those from an element are exact, however large the mean.
template <class T>
deviation from_mean(const line<T>& values) {
  const long double first = std::isfinite(number_of(values[0])) ? number_of(values[0]) : 0;
  return {first, add_up(values, 0, values.count(), {first}) / values.count()};
}

template <class T>
long double squares_of(const line<T>& values, deviation term) {
  term.is_squared = true;
  return add_up(values, 0, values.count(), term);
}

template <class T>
double variance_of(const line<T>& values, double correction) {
  const int64_t count = values.count();
  if (count == 0 || !(static_cast<double>(count) > correction)) return nan;
  return static_cast<double>(squares_of(values, from_mean(values)) / (static_cast<double>(count) - correction));
}

template <class T, class Out>
void compute(const sum_call& /*described*/, const request& call, const T* x, Out* value) {
  for_each_line(x, call, [&](const line<T>& values) {
    if constexpr (std::is_integral_v<T>) {
      uint64_t total = 0;
      for (const T element : values.elements) total += static_cast<uint64_t>(element);
      value[values.number] = static_cast<Out>(total);
    } else {
      store_number(value[values.number], static_cast<double>(total_of(values)));
    }
  });
}

template <class T, class Out>
void compute(const mean_call& /*described*/, const request& call, const T* x, Out* value) {
  for_each_line(x, call, [&](const line<T>& values) { store_number(value[values.number], mean_of(values)); });
}

template <class T, class Variance, class Mean>
void compute(const moments_call& /*described*/, const request& call, const T* x, Variance* variance, Mean* mean) {
  for_each_line(x, call, [&](const line<T>& values) {
    store_number(variance[values.number], variance_of(values, call.options.correction));
    if (mean != nullptr) store_number(mean[values.number], mean_of(values));
  });
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
