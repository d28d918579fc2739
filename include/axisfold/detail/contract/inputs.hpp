// Gives every kind of input one form, a map, and works out its types. The device calls and the reference share this.
#pragma once

#include <axisfold/detail/contract/arrays.hpp>
#include <axisfold/detail/contract/check_operator.hpp>
#include <axisfold/detail/contract/option_set.hpp>
#include <axisfold/detail/contract/roles.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The function of an input that is a single pointer or tensor.
struct unchanged {
  template <class T>
  AXISFOLD_HOST_DEVICE T operator()(const T& element) const {
    return element;
  }
};

/// The option that a call's template arguments turn into.
template <class T, class Input, int BlockSize>
constexpr block_size<BlockSize> template_arguments() {
  static_assert(!std::is_pointer_v<Input> || is_one_of<Input, T*, const T*>,
                "axisfold: the first template argument is the input's element type");
  return {};
}

template <class Input>
auto as_map(const Input& x) {
  if constexpr (is_map<Input>) {
    return x;
  } else {
    return map<unchanged, Input>({}, x);
  }
}

template <template <class> class Kind, class... Options>
struct element_among {
  using type = void;
};
template <template <class> class Kind, class Option, class... Options>
struct element_among<Kind, Option, Options...> : element_among<Kind, Options...> {};
template <template <class> class Kind, class T, class... Options>
struct element_among<Kind, Kind<T>, Options...> {
  using type = T;
};

/// The element type of a bias, a shift or weights among some options, or void.
template <template <class> class Kind, class... Options>
using element_of_option = typename element_among<Kind, Options...>::type;

/// Whether a map's function adds the bias by itself.
template <class Function>
inline constexpr bool adds_bias = false;

template <class T, class Bias>
inline constexpr bool suits_bias = std::is_void_v<Bias> || (is_floating<T> && is_one_of<Bias, T, float>);

template <class T, class... Options>
inline constexpr bool suits_class_weights =
    is_one_of<element_of_option<class_weights, Options...>, void, float,
              std::conditional_t<std::is_void_v<element_of_option<bias, Options...>>, T, real_of<T>>>;

/// The type that the outputs' types have to suit. A biased element is a float, but may be written in a 16-bit input's
/// type.
template <class T, class Bias>
using written_as = std::conditional_t<!std::is_void_v<Bias> && sizeof(T) == 1, float, T>;

/// What a map's function returns. Any type will do for one that cannot be called, which gets its message later.
template <class Void, class Function, class... Values>
struct returned {
  using type = float;
};
template <class Function, class... Values>
struct returned<std::void_t<uses::call<Function, Values...>>, Function, Values...> {
  using type = uses::call<Function, Values...>;
};

template <class Map, class... Options>
struct input_types;

template <class Function, class... Operands, class... Options>
struct input_types<map<Function, Operands...>, Options...> {
  using map_type = map<Function, Operands...>;
  using value = typename returned<void, Function, value_in<Operands>...>::type;
  using bias = std::conditional_t<adds_bias<Function>, void, element_of_option<axisfold::bias, Options...>>;
  /// What an operator sees.
  using element = std::conditional_t<std::is_void_v<bias>, value, real_of<value>>;

  static constexpr bool has_mask = count_of<mask, Options...> > 0;
  static constexpr bool has_bit_mask = count_of<bit_mask, Options...> > 0;
  static constexpr bool has_segments = count_of<segments, Options...> > 0;
  static constexpr bool is_computed =
      !std::is_same_v<Function, unchanged> || !std::is_void_v<bias> || has_mask || has_bit_mask;

  /// The place of the operand that the kernels stream through: the first pointer, or else the first tensor, or none.
  static constexpr int streamed = [] {
    constexpr int ranks[] = {0, (std::is_pointer_v<Operands> ? 2 : is_tensor<Operands> ? 1 : 0)...};
    int best = 0;
    for (int i = 1; i <= int{sizeof...(Operands)}; ++i) best = ranks[i] > ranks[best] ? i : best;
    return best - 1;
  }();

  /// The input's type, as far as the types of those outputs are concerned.
  template <class Call, class... Outs>
  using declared =
      std::conditional_t<all_taken<element, typename Call::outputs, Outs...>, element, written_as<value, bias>>;

  /// Whether a call takes these types. Where it does not, the compiler has been given one message.
  template <class Call, class... Outs>
  static constexpr bool suit_call() {
    constexpr bool are_few = (0 + ... + (is_array<Operands> ? 1 : 0)) <= max_map_operands;
    constexpr bool is_callable =
        is_device_lambda<Function> || compiles<uses::call, const Function, value_in<Operands>...>;
    static_assert(is_callable, "axisfold: a map's function needs operator()(an element of each operand) const");
    static_assert(are_few, "axisfold: at most 8 operands of a map read memory");
    static_assert(suits_bias<value, bias>, "axisfold: a bias is for a floating-point input, and has its type or float");
    static_assert(suits_class_weights<value, Options...>,
                  "axisfold: class_weights are float, or have the type of the logits after any bias");
    if constexpr (is_callable && are_few && suits_bias<value, bias> && suits_class_weights<value, Options...>) {
      using in = declared<Call, Outs...>;
      return suit<in>(typename Call::roles{}, type_list<in, Outs...>{});
    } else {
      return false;
    }
  }
};

/// An optional output, in which `nullptr` has become a null pointer to the input's elements.
template <class Input, class... Options, class Output>
auto with_type([[maybe_unused]] const Output& output) {
  if constexpr (std::is_null_pointer_v<Output>) {
    return static_cast<typename input_types<decltype(as_map(std::declval<Input>())), Options...>::element*>(nullptr);
  } else {
    return output;
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
