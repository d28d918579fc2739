// Brings reduce and reduce_map into the form that all calls have: a description, an input, and single outputs. Each
// `run_` function returns `run(description, input, outputs...)`. The device calls, the reference and the interop
// headers share this.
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
  return member_pack(laid_out(member_at<Places>(operands), layout)...);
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
