// Checks a caller's operator and functions at compile time, so that a mistake gets one readable message.
#pragma once

#include <axisfold/detail/element.hpp>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

template <class Void, template <class...> class Use, class... Types>
inline constexpr bool compiles_unless = false;
template <template <class...> class Use, class... Types>
inline constexpr bool compiles_unless<std::void_t<Use<Types...>>, Use, Types...> = true;

template <template <class...> class Use, class... Types>
inline constexpr bool compiles = compiles_unless<void, Use, Types...>;

namespace uses {

template <class Op>
using state = typename Op::state;
template <class Op, class Value>
using as_state = std::enable_if_t<std::is_convertible_v<Value, state<Op>>>;
template <class Op>
using identity = as_state<Op, decltype(std::declval<const Op&>().identity())>;
template <class Op, class T>
using lift = as_state<Op, decltype(std::declval<const Op&>().lift(std::declval<const T&>(), std::int64_t{}))>;
template <class Op>
using combine = as_state<Op, decltype(std::declval<const Op&>().combine(std::declval<const state<Op>&>(),
                                                                        std::declval<const state<Op>&>()))>;
template <class Op>
using finish = decltype(std::declval<const Op&>().finish(std::declval<const state<Op>&>(), std::int64_t{}));
template <class Op>
using any_finish = decltype(&Op::finish);
template <class Function, class... Arguments>
using call = std::decay_t<decltype(std::declval<Function&>()(std::declval<Arguments>()...))>;
template <class Out, class Value>
using cast = decltype(static_cast<Out>(std::declval<const Value&>()));

}  // namespace uses

/// The host compiler sees a stand-in for a device lambda, which is not const and may not know what it returns.
template <class Function>
inline constexpr bool is_device_lambda =
#ifdef __CUDACC_EXTENDED_LAMBDA__
    __nv_is_extended_device_lambda_closure_type(Function);
#else
    false;
#endif

template <class Op>
inline constexpr bool has_finish = compiles<uses::finish, Op>;

/// The type of a line's result.
template <class Op, bool = has_finish<Op>>
struct finished {
  using type = uses::state<Op>;
};
template <class Op>
struct finished<Op, true> {
  using type = std::decay_t<uses::finish<Op>>;
};

template <class Op, class T>
constexpr bool is_operator() {
  constexpr bool has_state = compiles<uses::state, Op>;
  static_assert(has_state, "axisfold: an operator needs using state = ...");
  if constexpr (has_state) {
    constexpr bool copies = std::is_trivially_copyable_v<uses::state<Op>> && sizeof(uses::state<Op>) <= 32;
    constexpr bool starts = copies && compiles<uses::identity, Op>;
    constexpr bool lifts = starts && compiles<uses::lift, Op, T>;
    constexpr bool combines = lifts && compiles<uses::combine, Op>;
    // A finish that cannot be called would otherwise be left out in silence.
    constexpr bool finishes = combines && (has_finish<Op> || !compiles<uses::any_finish, Op>);
    static_assert(copies, "axisfold: an operator's state is trivially copyable, and has at most 32 bytes");
    static_assert(starts || !copies, "axisfold: an operator needs state identity() const");
    static_assert(lifts || !starts, "axisfold: an operator needs state lift(element, std::int64_t index) const");
    static_assert(combines || !lifts, "axisfold: an operator needs state combine(state, state) const");
    static_assert(finishes || !combines, "axisfold: an operator's finish is finish(state, std::int64_t count) const");
    return finishes;
  } else {
    return false;
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
