// The reference's order-based calls.
#pragma once

#include <axisfold/detail/reference/lines.hpp>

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

/// Returns -1 if there is no candidate.
template <class T>
int64_t find_winner(const line<T>& values, direction wanted, const settings& options) {
  int64_t winner = -1;
  decltype(number_of(values[0])) best{};
  for (int64_t i = 0; i < values.count(); ++i) {
    const auto number = number_of(values[i]);
    if (options.skip_nan && std::isnan(static_cast<double>(number))) continue;
    if (winner < 0 || (options.last_tie ? !is_better(best, number, wanted) : is_better(number, best, wanted))) {
      winner = i;
      best = number;
    }
  }
  return winner;
}

/// Either output may be null.
template <class T, class Value, class Index = int64_t>
void find_extremes(direction wanted, const request& call, const T* x, Value* value, Index* index = nullptr) {
  for_each_line(x, call, [&](const line<T>& values) {
    const int64_t winner = find_winner(values, wanted, call.options);
    if (index != nullptr) index[values.number] = static_cast<Index>(values.index_of(winner));
    if (value == nullptr) return;
    if (winner < 0) return store_number(value[values.number], is_floating<T> ? nan : 0);
    store_result(value[values.number], values[winner]);
  });
}

template <class T, class Index>
void compute(const index_call& described, const request& call, const T* x, Index* index) {
  find_extremes<T, T>(described.wanted, call, x, nullptr, index);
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
  find_extremes(direction::greatest, call, x, greatest);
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
    const int64_t winner = find_winner(values, described.wanted, call.options);
    const int64_t earliness = indices_in_key - 1 - (call.options.index_offset + values.index_of(winner));
    keys[values.number] = winner < 0 ? 0 : merit(values[winner], described.wanted) * indices_in_key + earliness;
  });
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
