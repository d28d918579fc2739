// reduce and reduce_map. A caller's operator gets the default hooks, and with them every geometry.
#pragma once

#include <axisfold/detail/calls/reduce_and_map.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Op>
struct adopted : default_hooks<adopted<Op>> {
  using state = typename Op::state;

  Op op;
  int64_t first_index;  ///< It is above 0 only in a shard.

  [[nodiscard]] AXISFOLD_DEVICE state identity() const { return op.identity(); }
  [[nodiscard]] AXISFOLD_DEVICE state combine(const state& a, const state& b) const { return op.combine(a, b); }

  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE state lift(const T& x, int64_t index) const {
    return op.lift(x, first_index + index);
  }

  [[nodiscard]] AXISFOLD_DEVICE typename finished<Op>::type finish(const state& total,
                                                                   [[maybe_unused]] int64_t count) const {
    if constexpr (has_finish<Op>) {
      return op.finish(total, count);
    } else {
      return total;
    }
  }
};

template <class Op, class Role, class... Roles, class Reducer, class Input, class... Outs>
failure enqueue([[maybe_unused]] const reduce_call<Op, Role, Roles...>& call, [[maybe_unused]] const Reducer& lines,
                [[maybe_unused]] const Input& x, [[maybe_unused]] Outs*... outputs) {
  constexpr bool are_group = Role::may_be_null;
  if constexpr (!reduces<Op, element_of<Input>, are_group, pack<Outs*...>>()) {
    return {};
  } else if constexpr (are_group) {
    return reduce_into(lines, x, adopted<Op>{{}, call.op, lines.first_index()},
                       outputs_by_line(member_pack(outputs...), lines.outputs));
  } else {
    return lines.reduce(x, adopted<Op>{{}, call.op, lines.first_index()}, line_store(outputs...));
  }
}

template <class Op, class Function, class Places, class... Extras, class... Roles, class Reducer, class Input,
          class... Outs>
failure enqueue([[maybe_unused]] const reduce_map_call<Op, Function, members<Places, Extras...>, Roles...>& call,
                [[maybe_unused]] const Reducer& lines, [[maybe_unused]] const Input& x, Outs*... outputs) {
  [[maybe_unused]] auto sorted = sort_outputs(type_list<Roles...>{}, outputs...);
  if constexpr (reduces_and_maps<Op, Function, element_of<Input>, decltype(sorted), Extras...>()) {
    return reduce_and_map(lines, x, adopted<Op>{{}, call.op, lines.first_index()}, call.function, call.extras, sorted);
  } else {
    return {};
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
