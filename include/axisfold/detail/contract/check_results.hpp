// Shares a result out among outputs, and checks at compile time that a caller's results suit them.
#pragma once

#include <axisfold/detail/contract/arrays.hpp>
#include <axisfold/detail/contract/check_operator.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The library converts between all its numbers by itself, since the half types' own conversions may be switched off.
template <class Value, class Out>
inline constexpr bool converts =
    std::is_same_v<Out, skipped> || (is_ordered<Value> && is_ordered<Out>) || compiles<uses::cast, Out, Value>;

/// A lone output takes the whole of a result if it can.
template <class Value, class... Outs>
inline constexpr bool stays_whole = sizeof...(Outs) <= 1 && (converts<Value, Outs> && ...);

/// A pack of what each of those outputs gets.
template <class... Outs, class Value>
AXISFOLD_HOST_DEVICE auto members_for(const Value& result) {
  if constexpr (stays_whole<Value, Outs...>) {
    return member_pack(result);
  } else if constexpr (sizeof...(Outs) == 1) {
    const auto& [a] = result;
    return member_pack(a);
  } else if constexpr (sizeof...(Outs) == 2) {
    const auto& [a, b] = result;
    return member_pack(a, b);
  } else if constexpr (sizeof...(Outs) == 3) {
    const auto& [a, b, c] = result;
    return member_pack(a, b, c);
  } else {
    const auto& [a, b, c, d] = result;
    return member_pack(a, b, c, d);
  }
}

/// Initializes a member of any type.
template <class Unused>
struct any_member {
  template <class T>
  operator T() const;
};

template <class Aggregate, class... Members>
using braces = decltype(Aggregate{std::declval<Members>()...});

template <class Value, class... Outs>
inline constexpr bool has_a_member_for_each =
    std::is_aggregate_v<Value> && compiles<braces, Value, any_member<Outs>...> &&
    !compiles<braces, Value, any_member<Outs>..., any_member<void>>;

template <class Members, class... Outs>
inline constexpr bool each_converts = false;
template <class Places, class... Values, class... Outs>
inline constexpr bool each_converts<members<Places, Values...>, Outs...> = (converts<Values, Outs> && ...);

/// Where the outputs are not a group, there is one.
template <class Value, bool AreGroup, class Places, class... Outs>
constexpr bool suits_outputs(members<Places, Outs*...> /*outputs*/) {
  if constexpr (stays_whole<Value, Outs...>) {
    return true;
  } else if constexpr (sizeof...(Outs) > max_group_size) {
    static_assert(sizeof...(Outs) <= max_group_size, "axisfold: outputs and line_outputs take at most 4 outputs");
    return false;
  } else if constexpr (AreGroup && has_a_member_for_each<Value, Outs...>) {
    constexpr bool convert = each_converts<decltype(members_for<Outs...>(std::declval<Value>())), Outs...>;
    static_assert(convert, "axisfold: each member of a result has to convert to its output's type");
    return convert;
  } else {
    static_assert(sizeof...(Outs) > 1, "axisfold: a result has to convert to the output's type");
    static_assert(sizeof...(Outs) == 1,
                  "axisfold: a result for several outputs is an aggregate with a member for each; nullptr skips one");
    return false;
  }
}

/// Whether reduce can turn elements T into those outputs, which are a pack of pointers.
template <class Op, class T, bool AreGroup, class Outputs>
constexpr bool reduces() {
  if constexpr (is_operator<Op, T>()) {
    return suits_outputs<typename finished<Op>::type, AreGroup>(Outputs{});
  } else {
    return false;
  }
}

/// The same for reduce_map, with its sorted_outputs and the operands of `with`.
template <class Op, class Function, class T, class Sorted, class... Extras>
constexpr bool reduces_and_maps() {
  constexpr bool are_few = (0 + ... + (is_array<Extras> ? 1 : 0)) <= max_group_size;
  static_assert(are_few, "axisfold: at most 4 operands of with read memory");
  if constexpr (!are_few) {
    return false;
  } else if constexpr (!reduces<Op, T, true, decltype(Sorted::per_line)>()) {
    return false;
  } else if constexpr (is_device_lambda<Function>) {
    return true;
  } else {
    using result = const typename finished<Op>::type&;
    constexpr bool is_callable = compiles<uses::call, const Function, result, T, value_in<Extras>...>;
    static_assert(is_callable,
                  "axisfold: reduce_map's function needs operator()(the line's result, element, a value of each "
                  "operand of with) const");
    if constexpr (is_callable) {
      using value = uses::call<const Function, result, T, value_in<Extras>...>;
      return suits_outputs<value, Sorted::are_group>(decltype(Sorted::first){});
    } else {
      return false;
    }
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
