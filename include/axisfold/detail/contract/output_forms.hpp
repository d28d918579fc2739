// Brings reduce, reduce_map and the norms into the form that all calls have: a description, an input, and single
// outputs. Each function here returns `run(description, input, outputs...)`. The device calls, the reference and the
// interop headers share this.
#pragma once

#include <axisfold/detail/contract/catalog.hpp>
#include <axisfold/detail/contract/check_results.hpp>
#include <axisfold/detail/contract/inputs.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

template <class Roles, class Arrays>
struct outputs_in_roles;
template <class... Roles, class Arrays>
struct outputs_in_roles<type_list<Roles...>, Arrays> {
  static constexpr int count = sizeof...(Roles);
  Arrays arrays;
};

template <class Role, class Array>
using role_for = Role;

template <class Role, class Places, class... Arrays>
auto all_as(const members<Places, Arrays...>& arrays) {
  return outputs_in_roles<type_list<role_for<Role, Arrays>...>, members<Places, Arrays...>>{arrays};
}

/// The output of reduce or reduce_map.
template <class Output>
auto callers_outputs(const Output& output) {
  if constexpr (is_outputs<Output>) {
    static_assert(!std::is_same_v<Output, outputs<>>, "axisfold: outputs takes at least one output");
    return all_as<member_role<any_role>>(output.arrays);
  } else {
    return all_as<any_role>(member_pack(output));
  }
}

template <class Role, class... Options>
auto line_outputs_among(const Options&... options) {
  return all_as<line_role<Role>>(option_or<line_outputs<void*>>(output_group<>(), options...).arrays);
}

/// `describe(a role for each output...)` makes the description.
template <class Run, class Describe, class Input, class... Roles, std::size_t... Places, class... Arrays,
          class... LineRoles, std::size_t... LinePlaces, class... LineArrays>
auto run_singly(Run run, Describe describe, const Input& x,
                const outputs_in_roles<type_list<Roles...>, members<std::index_sequence<Places...>, Arrays...>>& first,
                [[maybe_unused]] const outputs_in_roles<
                    type_list<LineRoles...>, members<std::index_sequence<LinePlaces...>, LineArrays...>>& per_line) {
  return run(describe(Roles{}..., LineRoles{}...), x, member_at<Places>(first.arrays)...,
             member_at<LinePlaces>(per_line.arrays)...);
}

template <class Run, class Input, class Output, class Op>
auto run_reduce(Run run, const Input& x, const Output& value, const Op& op) {
  const auto describe = [&](auto... roles) { return reduce_call<Op, decltype(roles)...>{{"reduce"}, op}; };
  return run_singly(run, describe, x, callers_outputs(value), line_outputs_among<any_role>());
}

/// A pointer among extra operands has the call's layout, which the kernels may not be following.
template <std::size_t... Places, class... Operands>
auto all_laid_out([[maybe_unused]] const members<std::index_sequence<Places...>, Operands...>& operands,
                  [[maybe_unused]] const view& layout) {
  return pack<decltype(laid_out(std::declval<Operands>(), layout))...>{
      {laid_out(member_at<Places>(operands), layout)}...};
}

template <class Run, class Input, class Output, class Op, class Function, class... Options>
auto run_reduce_map(Run run, const Input& x, const Output& y, const view& layout, const Op& op,
                    const Function& function, const Options&... options) {
  const auto extras = all_laid_out(option_or<with<void*>>(with<>(), options...).operands, layout);
  using extra_pack = std::decay_t<decltype(extras)>;
  const auto describe = [&](auto... roles) {
    return reduce_map_call<Op, Function, extra_pack, decltype(roles)...>{{"reduce_map"}, op, function, extras};
  };
  return run_singly(run, describe, x, callers_outputs(y), line_outputs_among<any_role>(options...));
}

/// A map's function, whose value further operands are added to. `Sum::of` rounds the sum once, to that value's type.
template <class Sum, class Function, class... Values>
struct adding {
  Function function;

#ifdef __NVCC__
#pragma nv_exec_check_disable  // The caller's function may be for the host alone, or for the device alone.
#endif
  template <class... Terms>
  AXISFOLD_HOST_DEVICE auto operator()(Values... values, Terms... terms) const {
    return Sum::of(function(values...), terms...);
  }
};

/// What a residual stores is what is normalized, so a bias has to be added before the rounding.
template <class Sum, class Function, class... Values>
inline constexpr bool adds_bias<adding<Sum, Function, Values...>> = true;

template <class Sum, class Function, std::size_t... Places, class... Operands, class... Terms>
auto add_to(const Function& function, const members<std::index_sequence<Places...>, Operands...>& operands,
            const Terms&... terms) {
  return map(adding<Sum, Function, value_in<Operands>...>{function}, member_at<Places>(operands)..., terms...);
}

template <class Sum, class Map, class Residual, class... Options>
auto with_residual(const Map& x, const Residual& sum, [[maybe_unused]] const Options&... options) {
  if constexpr (has_option<bias<void*>, Options...>) {
    const auto given = option_or<bias<void*>>(nullptr, options...);
    return add_to<Sum>(x.function, x.operands, tensor(given.data, given.layout), sum);
  } else {
    return add_to<Sum>(x.function, x.operands, sum);
  }
}

/// The tensor of the weight or the shift, or `skipped`.
template <class Kind, class... Options>
auto values_among([[maybe_unused]] const Options&... options) {
  if constexpr (has_option<Kind, Options...>) {
    return option_or<Kind>(nullptr, options...).values;
  } else {
    return skipped{};
  }
}

template <bool Centers>
inline constexpr const char* name_of_norm = Centers ? "layer_norm" : "rms_norm";

/// Whether the tensors of a norm's options suit an input of T.
template <class T, class... Options>
inline constexpr bool suits_norm =
    suits_bias<T, element_of_option<weight, Options...>> && suits_bias<T, element_of_option<shift, Options...>> &&
    (!has_option<residual<void*>, Options...> || suits_bias<T, element_of_option<bias, Options...>>);

template <bool Centers, class... Options>
auto statistics_among(const Options&... options) {
  const auto given = line_outputs_among<statistic_role>(options...);
  constexpr bool are_right =
      !has_option<line_outputs<void*>, Options...> || decltype(given)::count == (Centers ? 2 : 1);
  static_assert(are_right,
                "axisfold: line_outputs takes one output in rms_norm, and two in layer_norm; nullptr skips one");
  if constexpr (are_right) return given;
  if constexpr (!are_right) return line_outputs_among<statistic_role>();
}

template <bool Centers, class Sum, class Run, class Input, class Output, class... Options>
auto run_norm(Run run, const Input& x, const Output& y, [[maybe_unused]] const view& layout,
              const Options&... options) {
  using value = typename input_types<decltype(as_map(x))>::value;
  static_assert(!is_floating<value> || suits_norm<value, Options...>,
                "axisfold: a norm's weight, shift and bias have the input's type or float");
  const auto extras = member_pack(values_among<weight<void*>>(options...), values_among<shift<void*>>(options...));
  using extra_pack = std::decay_t<decltype(extras)>;
  const auto describe = [&](auto... roles) {
    return norm_call<Centers, extra_pack, decltype(roles)...>{{name_of_norm<Centers>}, extras};
  };
  const auto per_line = statistics_among<Centers>(options...);
  if constexpr (has_option<residual<void*>, Options...>) {
    const auto sum = laid_out(member_at<0>(option_or<residual<void*>>(nullptr, options...).arrays), layout);
    const outputs_in_roles<type_list<real_role, residual_role>, pack<Output, std::decay_t<decltype(sum)>>> both{
        {{y}, {sum}}};
    return run_singly(run, describe, with_residual<Sum>(as_map(x), sum, options...), both, per_line);
  } else {
    return run_singly(run, describe, x, all_as<real_role>(member_pack(y)), per_line);
  }
}

template <std::size_t First, std::size_t... Places, class All>
auto slice_of([[maybe_unused]] const All& all, std::index_sequence<Places...> /*places*/) {
  return member_pack(member_at<First + Places>(all)...);
}

/// The pointers to a call's single outputs, in their two packs again.
template <bool AreGroup, class First, class PerLine>
struct sorted_outputs {
  /// Whether the first ones take the members of a value, and not the whole.
  static constexpr bool are_group = AreGroup;
  First first;
  PerLine per_line;
  std::size_t first_count;
};

template <class Role, class... Roles, class... Outs>
auto sort_outputs(type_list<Role, Roles...> /*roles*/, Outs*... outputs) {
  constexpr std::size_t count = (1 + ... + (Roles::is_per_line ? 0 : 1));
  auto first = slice_of<0>(member_pack(outputs...), std::make_index_sequence<count>{});
  auto per_line = slice_of<count>(member_pack(outputs...), std::make_index_sequence<sizeof...(Outs) - count>{});
  return sorted_outputs<Role::may_be_null || (count > 1), decltype(first), decltype(per_line)>{first, per_line, count};
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
