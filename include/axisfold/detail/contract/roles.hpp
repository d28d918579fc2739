// The roles that a call's tensors can have. A role has a name for messages, says which element types T it `takes`
// where the input has elements In, and can `explain` the others at compile time.
#pragma once

#include <axisfold/outputs.hpp>

#define AXISFOLD_ROLE(role, text, condition, explanation) \
  struct role : required {                                \
    static constexpr const char* name = text;             \
    template <class T, class In>                          \
    static constexpr bool takes = (condition);            \
    template <bool Taken>                                 \
    static constexpr void explain() {                     \
      static_assert(Taken, "axisfold: " explanation);     \
    }                                                     \
  }

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

struct required {
  static constexpr bool may_be_null = false;
  /// Whether it has a result for each line, in a call whose other outputs have one for each element.
  static constexpr bool is_per_line = false;
};

template <class T>
inline constexpr bool is_summable_integer = std::is_integral_v<T> && sizeof(T) <= 8;

/// What a backward call makes of its two inputs: an output of the forward call, and the gradient of that output.
template <class Output, class Gradient>
struct alignas(2 * alignof(Output)) with_gradient {
  Output output;
  Gradient gradient;
};

/// The one type of both, or void.
template <class Pair>
struct paired_type {
  using type = void;
};
template <class T>
struct paired_type<with_gradient<T, T>> {
  using type = T;
};
template <class Pair>
using paired = typename paired_type<Pair>::type;

template <class In, class T>
inline constexpr bool is_gradient_of = is_real_pair<In, T> || is_real_pair<T, In>;

AXISFOLD_ROLE(ordered_input, "input", is_ordered<T>,
              "the element type must be float, double, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2, bool or an "
              "integer of 8 to 64 bits");
AXISFOLD_ROLE(key_input, "input", is_ordered<T> && sizeof(T) <= 4,
              "keys are int64_t, and take the ordered element types of at most 32 bits");
AXISFOLD_ROLE(real_input, "input", (is_real_pair<T, T>),
              "the softmax family, the norms, sample, cross_entropy, mean and var_mean take float, double, __half or "
              "__nv_bfloat16");
AXISFOLD_ROLE(summable_input, "input", (is_real_pair<T, T> || is_summable_integer<T>),
              "sum takes float, double, __half, __nv_bfloat16, bool or an integer of 8 to 64 bits");
AXISFOLD_ROLE(backward_input, "input", (is_real_pair<paired<T>, paired<T>>),
              "a backward call takes an output and its gradient of one type: float, double, __half or __nv_bfloat16");
AXISFOLD_ROLE(any_input, "input", std::is_trivially_copyable_v<T>, "the element type must be trivially copyable");

AXISFOLD_ROLE(index_role, "index", is_integer<T>, "an index is an integer of 8 to 64 bits");
AXISFOLD_ROLE(value_role, "value", (std::is_same_v<T, In>), "values have the input's element type");
AXISFOLD_ROLE(key_role, "keys", is_index<T> && sizeof(T) == 8, "keys are int64_t");
AXISFOLD_ROLE(real_role, "output", (is_real_pair<In, T>),
              "the softmax family, the norms, mean and var_mean write the input's type, or float from a 16-bit input");
AXISFOLD_ROLE(sum_role, "output", (is_summable_integer<In> ? is_index<T> && sizeof(T) == 8 : is_real_pair<In, T>),
              "sum writes int64_t from integers, and otherwise the input's type, or float from a 16-bit input");
AXISFOLD_ROLE(loss_role, "loss", (std::is_same_v<T, real_of<In>>), "a loss is float, or double for double");
AXISFOLD_ROLE(backward_role, "output", (is_gradient_of<paired<In>, T>),
              "a backward call writes its inputs' type, or converts between float and 16 bits");
AXISFOLD_ROLE(residual_role, "residual", (std::is_same_v<T, In>), "a residual has the input's element type");
AXISFOLD_ROLE(statistic_role, "line output", (is_real_pair<T, T>),
              "a norm's line outputs are float, double, __half or __nv_bfloat16");
AXISFOLD_ROLE(any_role, "output", std::is_trivially_copyable_v<T>, "the output's type must be trivially copyable");

struct optional_value_role : value_role {
  static constexpr bool may_be_null = true;
};
struct gradient_role : real_role {
  static constexpr const char* name = "gradient";
};
struct least_role : value_role {
  static constexpr const char* name = "least";
};
struct greatest_role : value_role {
  static constexpr const char* name = "greatest";
};
struct variance_role : real_role {
  static constexpr const char* name = "variance";
};
struct mean_role : real_role {
  static constexpr const char* name = "mean";
  static constexpr bool may_be_null = true;
};

struct line_loss_role : loss_role {
  static constexpr bool is_per_line = true;
};

/// For a member of `outputs`,
template <class Role>
struct member_role : Role {
  static constexpr bool may_be_null = true;
  template <class T, class In>
  static constexpr bool takes = std::is_same_v<T, skipped> || Role::template takes<T, In>;
};

/// and of `line_outputs`.
template <class Role>
struct line_role : member_role<Role> {
  static constexpr const char* name = "line output";
  static constexpr bool is_per_line = true;
};

// The adapters of other libraries' tensors also need roles for the inputs after the first.

struct uniforms_role : required {
  static constexpr const char* name = "uniforms";
  template <class T, class In>
  static constexpr bool takes = is_one_of<T, float, double>;
};
struct targets_role : required {
  static constexpr const char* name = "targets";
  template <class T, class In>
  static constexpr bool takes = is_index<T>;
};
struct incoming_role : value_role {
  static constexpr const char* name = "incoming gradient";
};
struct outgoing_role : required {
  static constexpr const char* name = "output";
  template <class T, class In>
  static constexpr bool takes = is_gradient_of<In, T>;
};

template <class... Types>
struct type_list {};

template <class In, class Roles, class... Types>
inline constexpr bool all_taken = false;
template <class In, class... Roles, class... Types>
inline constexpr bool all_taken<In, type_list<Roles...>, Types...> = (Roles::template takes<Types, In> && ...);

/// Whether the element types suit their roles. If not, only the first that is wrong is explained, and the caller skips
/// the code that would add more errors.
template <class In, class Role, class... Roles, class T, class... Types>
constexpr bool suit(type_list<Role, Roles...> /*roles*/, type_list<T, Types...> /*types*/) {
  if constexpr (std::is_const_v<T>) {
    static_assert(!std::is_const_v<T>, "axisfold: an output is const; pass memory that the call may write");
    return false;
  } else if constexpr (!Role::template takes<T, In>) {
    Role::template explain<Role::template takes<T, In>>();
    return false;
  } else if constexpr (sizeof...(Roles) > 0) {
    return suit<In>(type_list<Roles...>{}, type_list<Types...>{});
  } else {
    return true;
  }
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail

#undef AXISFOLD_ROLE
