// The reference's order-based calls.
#pragma once

#include <axisfold/detail/reference/parts.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

template <class Number>
bool is_better(Number a, Number b, direction wanted) {
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::isnan(a) || std::isnan(b)) return !std::isnan(b);
  }
  return wanted == direction::greatest ? a > b : a < b;
}

template <class T>
struct extreme {
  T element{};
  int64_t index = -1;  ///< It stays so if there is no candidate.
};

/// A part keeps it at byte `First`.
template <std::size_t First = 0, class T>
extreme<T> find_winner(const line<T>& values, direction wanted, const request& call) {
  const auto better = [&](const extreme<T>& a, const extreme<T>& b) {
    if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
    if (is_better(number_of(a.element), number_of(b.element), wanted)) return a;
    if (is_better(number_of(b.element), number_of(a.element), wanted)) return b;
    return (b.index > a.index) == call.options.last_tie ? b : a;
  };
  extreme<T> best;
  for (int64_t i = 0; i < values.count(); ++i) {
    if (call.options.skip_nan && std::isnan(static_cast<double>(number_of(values[i])))) continue;
    best = better(best, {values[i], call.first_index() + values.index_of(i)});
  }
  return over_ranks<First>(call, values.number, best, better);
}

/// Either output may be null.
template <std::size_t First = 0, class T, class Value, class Index = int64_t>
void find_extremes(direction wanted, const request& call, const T* x, Value* value, Index* index = nullptr) {
  for_each_line(x, call, [&](const line<T>& values) {
    const extreme<T> winner = find_winner<First>(values, wanted, call);
    if (index != nullptr) index[values.number] = static_cast<Index>(winner.index);
    if (value == nullptr) return;
    if (winner.index < 0) return store_number(value[values.number], is_floating<T> ? nan : 0);
    store_result(value[values.number], winner.element);
  });
}

template <class T, class Index>
void compute(const index_call& described, const request& call, const T* x, Index* index) {
  find_extremes(described.wanted, call, x, static_cast<T*>(nullptr), index);
}

template <class T, class Value>
void compute(const value_call& described, const request& call, const T* x, Value* value) {
  find_extremes(described.wanted, call, x, value);
}

template <class T, class Value, class Index>
void compute(const value_and_index_call& described, const request& call, const T* x, Value* value, Index* index) {
  find_extremes(described.wanted, call, x, value, index);
}

template <class T, class Value>
void compute(const range_call& /*described*/, const request& call, const T* x, Value* least, Value* greatest) {
  find_extremes(direction::least, call, x, least);
  find_extremes<sizeof(extreme<T>)>(direction::greatest, call, x, greatest);
}

/// Numbers the values of a type of at most 32 bits from worst to best.
template <class T>
int64_t merit(const T& element, direction wanted) {
  int64_t rising = 0;
  if constexpr (is_floating<T>) {
    const auto number = static_cast<float>(number_of(element));
    if (std::isnan(number)) return UINT32_MAX;
    const int64_t steps_from_zero = bit_cast<std::int32_t>(std::fabs(number));
    rising = (int64_t{1} << 31) + (number < 0 ? -steps_from_zero : steps_from_zero);
  } else {
    rising = int64_t{element} - int64_t{std::numeric_limits<T>::lowest()};
  }
  return wanted == direction::greatest ? rising : UINT32_MAX - rising;
}

inline constexpr int64_t indices_in_key = int64_t{1} << 31;

template <class T, class Key>
void compute(const keys_call& described, const request& call, const T* x, Key* keys) {
  for_each_line(x, call, [&](const line<T>& values) {
    const extreme<T> winner = find_winner(values, described.wanted, call);
    const int64_t earliness = indices_in_key - 1 - (call.options.index_offset + winner.index);
    keys[values.number] = winner.index < 0 ? 0 : merit(winner.element, described.wanted) * indices_in_key + earliness;
  });
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
