// The reference's sums, means and variances.
#pragma once

#include <axisfold/detail/reference/parts.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

/// A term is element - first - shift, or its square. It is no lambda, since --expt-relaxed-constexpr would
/// compile that for the device too, and warn of its long double.
struct deviation {
  long double first = 0;
  long double shift = 0;
  bool is_squared = false;
};

/// Adds in halves, so that a long line rounds no more than a short one.
template <class T>
// NOLINTNEXTLINE(misc-no-recursion): one level for each halving.
long double add_up(const line<T>& values, int64_t begin, int64_t end, const deviation& term) {
  if (begin == end) return 0;
  if (end - begin == 1) {
    const long double distance = number_of(values[begin]) - term.first - term.shift;
    return term.is_squared ? distance * distance : distance;
  }
  const int64_t middle = begin + (end - begin) / 2;
  return add_up(values, begin, middle, term) + add_up(values, middle, end, term);
}

/// A line's deviations from 0, or where it is centered, from its mean. That is `first + shift`: the deviations from an
/// element are exact, however large the mean.
struct spread {
  long double shift = 0;
  long double squares = 0;
  long double total = 0;
  double first = 0;
  int64_t count = 0;

  template <class T>
  static spread of(const line<T>& values, const request& call, bool centers = true) {
    spread own;
    own.count = values.count();
    own.total = add_up(values, 0, own.count, {});
    if (centers && own.count > 0) {
      own.first = std::isfinite(number_of(values[0])) ? number_of(values[0]) : 0;
      own.shift = add_up(values, 0, own.count, {own.first}) / static_cast<long double>(own.count);
    }
    own.squares = add_up(values, 0, own.count, {own.first, own.shift, true});
    return over_ranks(call, values.number, own, merged);
  }

  static spread merged(const spread& a, const spread& b) {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const long double gap = (static_cast<long double>(b.first) - a.first) + (b.shift - a.shift);
    const long double share = static_cast<long double>(b.count) / static_cast<long double>(a.count + b.count);
    const long double between = gap * gap * share * static_cast<long double>(a.count);
    return {a.shift + gap * share, a.squares + b.squares + between, a.total + b.total, a.first, a.count + b.count};
  }

  [[nodiscard]] double mean() const {
    return count == 0 ? nan : static_cast<double>(total / static_cast<long double>(count));
  }

  [[nodiscard]] double variance(double correction) const {
    const double divisor = static_cast<double>(count) - correction;
    return count > 0 && divisor > 0 ? static_cast<double>(squares / divisor) : nan;
  }
};

template <class T, class Out>
void compute(const sum_call& /*described*/, const request& call, const T* x, Out* value) {
  for_each_line(x, call, [&](const line<T>& values) {
    if constexpr (std::is_integral_v<T>) {
      uint64_t total = 0;
      for (const T element : values.elements) total += static_cast<uint64_t>(element);
      value[values.number] = static_cast<Out>(over_ranks(call, values.number, total));
    } else {
      store_number(value[values.number],
                   static_cast<double>(over_ranks(call, values.number, add_up(values, 0, values.count(), {}))));
    }
  });
}

template <class T, class Out>
void compute(const mean_call& /*described*/, const request& call, const T* x, Out* value) {
  for_each_line(x, call,
                [&](const line<T>& values) { store_number(value[values.number], spread::of(values, call).mean()); });
}

template <class T, class Variance, class Mean>
void compute(const moments_call& /*described*/, const request& call, const T* x, Variance* variance, Mean* mean) {
  for_each_line(x, call, [&](const line<T>& values) {
    const auto found = spread::of(values, call);
    store_number(variance[values.number], found.variance(call.options.correction));
    if (mean != nullptr) store_number(mean[values.number], found.mean());
  });
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
