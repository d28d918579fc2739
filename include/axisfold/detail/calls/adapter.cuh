// Turns another library's tensors into pointers and views.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>
#include <axisfold/detail/contract/training_forms.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Each interop header specializes this for its tensor type, as a true_type with:
/// - `static constexpr bool has_type_at_run_time`
/// - `static failure find_layout(call, name, tensor, view& layout)`
/// - `template <class Role, class In> static failure visit(call, tensor, use)`, which returns `use(pointer)`
template <class Tensor, class = void>
struct adapter : std::false_type {};

template <class Tensor>
using if_adapted = std::enable_if_t<adapter<Tensor>::value, int>;

/// Returns `run(an axisfold::tensor for each output...)`.
template <class In, class Run>
failure with_outputs(const char* /*call*/, type_list<> /*roles*/, Run run) {
  return run();
}

template <class In, class Role, class... Roles, class Run, class Output, class... Outputs>
failure with_outputs(const char* call, type_list<Role, Roles...> /*roles*/, Run run,
                     [[maybe_unused]] const Output& output, const Outputs&... outputs) {
  const auto with_first = [&](const auto& first) {
    return with_outputs<In>(
        call, type_list<Roles...>{}, [&](const auto&... rest) { return run(first, rest...); }, outputs...);
  };
  if constexpr (Role::may_be_null && std::is_null_pointer_v<Output>) {
    return with_first(static_cast<In*>(nullptr));
  } else if constexpr (is_array<Output>) {  // An option's output is a pointer or a tensor in any form of a call.
    if constexpr (Role::template takes<value_in<Output>, In>) return with_first(output);
    if constexpr (!Role::template takes<value_in<Output>, In>) {
      return misuse(call, "the ", Role::name,
                    " does not suit the input's type; expected that type, or float from 16 bits");
    }
  } else {
    view layout;
    AXISFOLD_TRY(adapter<Output>::find_layout(call, Role::name, output, layout));
    return adapter<Output>::template visit<Role, In>(
        call, output, [&](auto* pointer) { return with_first(tensor(pointer, layout)); });
  }
}

template <class Call, class... Options, class Axes, class Input, class... Outputs>
failure try_adapted(const device_call<Call, Options...>& call, const Axes& reduced, const Input& input,
                    const Outputs&... outputs) {
  using bias = typename bias_among<Options...>::type;
  view layout;
  AXISFOLD_TRY(adapter<Input>::find_layout(call.name(), Call::input::name, input, layout));
  return adapter<Input>::template visit<typename Call::input, void>(call.name(), input, [&](const auto* x) {
    using element = std::decay_t<decltype(*x)>;
    if constexpr (adapter<Input>::has_type_at_run_time && !suits_bias<element, bias>) {
      return misuse(
          call.name(),
          "the bias does not suit the input's type; expected a floating-point input, and a bias of its type or float");
    } else {
      const auto run = [&](const auto&... tensors) { return call.try_run(layout, reduced, as_map(x), tensors...); };
      return with_outputs<written_as<element, bias>>(call.name(), typename Call::outputs{}, run, outputs...);
    }
  });
}

template <class Call, class... Options, class Axes, class... Tensors>
outcome<Options...> run_adapted(const device_call<Call, Options...>& call, const Axes& reduced,
                                const Tensors&... tensors) {
  return report<Options...>(try_adapted(call, reduced, tensors...));
}

/// For a backward call, whose two inputs become one map.
template <class Call, class... Options, class Input, class Gradient, class Output>
failure try_adapted_pair(const device_call<Call, Options...>& call, const axes& reduced, const Input& y,
                         const Gradient& dy, const Output& dx) {
  view layout;
  AXISFOLD_TRY(adapter<Input>::find_layout(call.name(), real_input::name, y, layout));
  return adapter<Input>::template visit<real_input, void>(call.name(), y, [&](const auto* outputs) {
    const auto run = [&](const auto& incoming, const auto& outgoing) {
      return call.try_run(layout, reduced, backward_input_of(outputs, incoming, layout), outgoing);
    };
    return with_outputs<std::decay_t<decltype(*outputs)>>(call.name(), type_list<incoming_role, outgoing_role>{}, run,
                                                          dy, dx);
  });
}

/// Returns `run(an Option that holds the tensor)`, for an input with a value for each line.
template <class Role, class Option, class Tensor, class Run>
failure with_line_values(const char* call, const Tensor& given, Run run) {
  view layout;
  std::optional<Option> values;
  AXISFOLD_TRY(adapter<Tensor>::find_layout(call, Role::name, given, layout));
  AXISFOLD_TRY(adapter<Tensor>::template visit<Role, void>(call, given, [&](const auto* data) {
    values.emplace(tensor(data, layout));
    return failure{};
  }));
  return values ? run(*values) : failure{};
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
