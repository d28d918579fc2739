// Explains the mistake where a call is given a thrust::device_ptr or a smart pointer. Otherwise the compiler would only
// list the overloads that do not match.
#pragma once

#include <axisfold/detail/config.hpp>
#include <type_traits>
#include <utility>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

template <class T>
using held_by = decltype(std::declval<const T&>().get());

/// Whether T holds a pointer, and does not convert to it.
template <class T, class = void>
inline constexpr bool wraps_pointer = false;
template <class T>
inline constexpr bool wraps_pointer<T, std::enable_if_t<std::is_pointer_v<held_by<T>>>> =
    !std::is_convertible_v<const T&, held_by<T>>;

/// A parameter that takes any argument, braces too.
struct anything {
  template <class... Parts>
  anything(const Parts&... /*parts*/) {}
};

template <class... Arguments>
constexpr void refuse_wrapped_pointers() {
  static_assert(sizeof...(Arguments) == 0, "axisfold: calls take raw device pointers; pass pointer.get()");
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail

/// Declares an overload of `call` that matches any use with a wrapped pointer among its first three arguments.
#define AXISFOLD_REFUSE_WRAPPED_POINTERS(call)                                                                        \
  template <class T = void, int... Numbers, class X, class Y, class Z = detail::anything, class... Rest,              \
            std::enable_if_t<detail::wraps_pointer<X> || detail::wraps_pointer<Y> || detail::wraps_pointer<Z>, int> = \
                0>                                                                                                    \
  void call(const X&, const Y&, const Z&, detail::anything = {}, detail::anything = {}, const Rest&...) {             \
    detail::refuse_wrapped_pointers<X>();                                                                             \
  }
