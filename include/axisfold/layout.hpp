// How a call is told the shape, strides and axes of its input. Plain C++.
//
// These types only carry numbers. The call that receives them checks them, so that its name is in the message.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <type_traits>

namespace axisfold {
namespace detail {

inline constexpr int max_rank = 8;

template <class T>
using if_integer = std::enable_if_t<std::is_integral_v<T> || std::is_enum_v<T>, int>;

template <class Range>
using if_integer_range = if_integer<std::decay_t<decltype(*std::begin(std::declval<const Range&>()))>>;

/// Any integer, so that braces may mix int, size_t and the rest without a narrowing error.
struct integer {
  template <class T, if_integer<T> = 0>
  constexpr integer(T number) : value(static_cast<std::int64_t>(number)) {}

  std::int64_t value;
};

/// Keeps the first max_rank integers it is given, and counts all of them.
class integer_list {
 public:
  integer_list() = default;

  integer_list(std::initializer_list<integer> numbers) {
    for (const integer number : numbers) append(number);
  }

  template <class Range, if_integer_range<Range> = 0>
  integer_list(const Range& numbers) {
    for (const integer number : numbers) append(number);
  }

  template <class T, if_integer<T> = 0>
  integer_list(const T* numbers, integer count) : size_(count.value) {
    for (int i = 0; i < size_ && i < max_rank; ++i) values_[i] = integer(numbers[i]).value;
  }

  [[nodiscard]] std::int64_t size() const { return size_; }
  std::int64_t operator[](int i) const { return values_[i]; }

 private:
  void append(integer number) {
    if (size_ < max_rank) values_[size_] = number.value;
    ++size_;
  }

  std::int64_t size_ = 0;
  std::int64_t values_[max_rank] = {};
};

struct all_axes_tag {};

}  // namespace detail

/// The extents of a dense row-major tensor, of rank 0 to 8: `{n, c}`, `shape(range)` or `shape(pointer, rank)`.
class shape : public detail::integer_list {
 public:
  using integer_list::integer_list;
};

/// A view: extents, and one stride for each, in elements, of any sign or zero. Both are braces or ranges.
/// The call's input pointer addresses the element whose coordinates are all 0.
struct strided {
  strided(const detail::integer_list& extents, const detail::integer_list& strides)
      : extents(extents), strides(strides) {}

  detail::integer_list extents;
  detail::integer_list strides;
};

/// Reduces every axis.
inline constexpr detail::all_axes_tag all_axes{};

/// The axes to reduce: `1`, `{2, 3}`, `axes(range)` or `all_axes`. Negative ones count from the end.
/// Their order is ignored: an index counts row-major over them.
class axes : public detail::integer_list {
 public:
  using integer_list::integer_list;

  axes() = default;
  template <class T, detail::if_integer<T> = 0>
  axes(T axis) : integer_list({detail::integer(axis)}) {}
  axes(detail::all_axes_tag /*all*/) : all_(true) {}

  [[nodiscard]] bool all() const { return all_; }

 private:
  bool all_ = false;
};

/// The input axis that a fused call takes the extreme of.
struct reduce_axis : detail::integer {
  constexpr explicit reduce_axis(integer axis) : integer(axis) {}
};

/// The input axis that a fused call takes the softmax of.
struct softmax_axis : detail::integer {
  constexpr explicit softmax_axis(integer axis) : integer(axis) {}
};

namespace detail {

/// What calls take for their input's layout: braces, a range of extents, a shape or a strided view.
struct view {
  view() = default;
  view(std::initializer_list<integer> dense) : extents(dense) {}
  template <class Range, if_integer_range<Range> = 0>
  view(const Range& dense) : extents(dense) {}
  view(const shape& dense) : extents(dense) {}
  view(const strided& other) : extents(other.extents), strides(other.strides), has_strides(true) {}

  integer_list extents;
  integer_list strides;
  bool has_strides = false;
};

}  // namespace detail
}  // namespace axisfold
