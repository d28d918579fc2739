// Runs an operator and a function with any outputs, extra operands and line outputs. Those are all part of the store,
// so the kernels know of none of those.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/contract/output_forms.hpp>
#include <axisfold/detail/operands/function_store.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// `placed` has the domain of each of the outputs, which have a value for each line.
template <class Pointers>
output_set<Pointers> outputs_by_line(const Pointers& outputs, const domain* placed) {
  return {outputs, [&](std::size_t place) { return placed[place]; }};
}

template <class Reducer, class Input, class Op, class Pointers>
failure reduce_into(const Reducer& call, const Input& x, const Op& op, const output_set<Pointers>& outputs) {
  const typename Reducer::with_dense_outputs lines{call, call.stream};
  return lines.reduce(x, op, output_set_store<output_set<Pointers>>{{}, outputs});
}

/// Where the outputs have the same strides, kernels walk those. Otherwise they walk a dense layout, and each output
/// finds its own offsets from that. `lines` gets the layout to walk.
template <std::size_t... Places, class... Outs>
auto outputs_by_element(const members<std::index_sequence<Places...>, Outs*...>& outputs, const request& call,
                        request& lines) {
  const bool are_wanted[] = {(member_at<Places>(outputs) != nullptr)...};
  const domain* shared = nullptr;
  bool are_alike = true;
  for (const std::size_t place : {Places...}) {
    if (!are_wanted[place]) continue;
    if (shared == nullptr) shared = &call.outputs[place];
    are_alike = are_alike && call.outputs[place].has_strides_of(*shared);
  }
  lines.outputs[0] = are_alike && shared != nullptr ? *shared : call.input.dense();
  using set = output_set<pack<Outs*...>>;
  const domain counted_as_it_is{/*rank=*/1, /*extents=*/{2}, /*strides=*/{1}};
  const auto elements_of = [&](std::size_t place) { return are_alike ? counted_as_it_is : call.outputs[place]; };
  return output_set_store<set>{{}, set(outputs, elements_of)};
}

/// `outputs` are sorted_outputs, and `extras` is a pack.
template <class Reducer, class Input, class Op, class Function, class Extras, class Sorted>
failure reduce_and_map(const Reducer& call, const Input& x, const Op& op, const Function& function,
                       const Extras& extras, const Sorted& outputs) {
  constexpr bool has_line_outputs = !std::is_empty_v<decltype(outputs.per_line)>;
  auto per_line = outputs_by_line(outputs.per_line, call.outputs + outputs.first_count);
  if constexpr (has_line_outputs && !Reducer::has_segments) {
    if (call.input.length() == 0) {  // Empty lines have no elements to carry their results.
      return reduce_into(call.without_elements(), static_cast<const element_of<Input>*>(nullptr), op, per_line);
    }
  }

  typename Reducer::with_dense_outputs lines{call, call.stream};
  auto target = [&] {
    if constexpr (Sorted::are_group) return outputs_by_element(outputs.first, call, lines);
    if constexpr (!Sorted::are_group) return lone_output_store{member_at<0>(outputs.first)};
  }();
  lines.outputs[1] = lines.outputs[0];
  using store = function_store<decltype(target), Function, Extras, decltype(per_line)>;
  return lines.reduce(x, op, store(target, function, per_line, extras, call.input));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
