// Checks any call against its description. The device calls and the reference share this.
#pragma once

#include <axisfold/detail/contract/check_call.hpp>
#include <axisfold/detail/contract/inputs.hpp>
#include <limits>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

template <class... Outs, class Operand>
operand_facts input_facts([[maybe_unused]] const char* name, [[maybe_unused]] const Operand& operand) {
  if constexpr (is_array<Operand>) {
    const bool are_alike[] = {std::is_same_v<value_in<Operand>, Outs>..., false};
    uint32_t of_its_type = 0;
    for (std::size_t i = 0; i < std::size(are_alike); ++i) of_its_type |= (are_alike[i] ? 1U : 0U) << i;
    return {buffer::of(name, pointer_of(operand), 1, false), layout_of(operand), nullptr, of_its_type};
  } else if constexpr (std::is_same_v<Operand, coordinate>) {
    return {{}, nullptr, &operand};
  } else {
    return {};
  }
}

template <class Role, class Output>
operand_facts output_facts(const Output& output) {
  const bool is_wanted = !Role::may_be_null || pointer_of(output) != nullptr;
  return {buffer::of(Role::name, pointer_of(output), is_wanted ? 1 : 0, true), layout_of(output), nullptr, 0,
          Role::is_per_line};
}

template <class Role, class T>
constexpr uint64_t largest_index_in() {
  if constexpr (std::is_same_v<Role, index_role>) {
    return std::numeric_limits<T>::max();
  } else {
    return UINT64_MAX;
  }
}

template <class Types, class Call, class... Roles, std::size_t... Places, class... Operands, std::size_t... ExtraPlaces,
          class... Extras, class Axes, class... Outputs>
failure validate_operands(const Call& call, type_list<Roles...> /*roles*/, const view& layout, const Axes& reduced,
                          request& checked, const members<std::index_sequence<Places...>, Operands...>& inputs,
                          [[maybe_unused]] const members<std::index_sequence<ExtraPlaces...>, Extras...>& extras,
                          const Outputs&... outputs) {
  return check_call({call.name,
                     Call::kind,
                     (std::is_same_v<Roles, key_role> || ...),
                     is_floating<typename Types::element>,
                     ((std::is_same_v<Roles, index_role> && std::is_unsigned_v<value_in<Outputs>>) || ...),
                     (largest_index_in<Roles, value_in<Outputs>>() & ...),
                     {output_facts<Roles>(outputs)...},
                     {input_facts<value_in<Outputs>...>("input", member_at<Places>(inputs))...},
                     Types::streamed,
                     {input_facts(Call::name_of_extra(ExtraPlaces), member_at<ExtraPlaces>(extras))...}},
                    layout, reduced, checked);
}

/// `checked` has its options already. `Types` is the input's input_types.
template <class Types, class Call, class Axes, class... Outputs>
failure validate(const Call& call, const view& layout, const Axes& reduced, request& checked,
                 const typename Types::map_type& x, const Outputs&... outputs) {
  return validate_operands<Types>(call, typename Call::outputs{}, layout, reduced, checked, x.operands, call.extras,
                                  outputs...);
}

template <class Key, class Index>
inline constexpr bool takes_decoding =
    suit<Key>(type_list<key_role, index_role>{}, type_list<Key, element_in<Index>>{});

/// `stride` gets that of the indices.
template <class Key, class Index>
failure validate_decoding(const Key* keys, const Index& index, int64_t count, int64_t& stride) {
  const char* call = "indices_from_keys";
  if (count < 0) return misuse(call, "the count ", count, " is negative; expected 0 or more");
  domain all;
  AXISFOLD_TRY(check_view(call, {count}, all));
  domain placed = all;
  if (const view* own = layout_of(index)) AXISFOLD_TRY(check_output(call, "index", *own, {count}, all, {}, placed));
  stride = placed.strides[0];
  const buffer buffers[] = {buffer::of("keys", keys, count, false),
                            buffer::of("index", pointer_of(index), 0, true).spanning(placed)};
  return check_buffers(call, buffers, 2);
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
