// Turns another library's tensors into pointers and views.
#pragma once

#include <axisfold/detail/calls/norm.cuh>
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

/// Stands for the role of an option that holds no output.
struct no_role : required {};

/// Returns `run(each argument, with axisfold::tensors in the place of the other library's...)`.
template <class In, class Run>
failure with_outputs(const char* /*call*/, type_list<> /*roles*/, Run run) {
  return run();
}

template <class In, class Role, class... Roles, class Run, class Output, class... Outputs>
failure with_outputs(const char* call, type_list<Role, Roles...> roles, Run run, const Output& output,
                     const Outputs&... outputs);

/// The same for the members of `outputs`, `line_outputs` or `residual`.
template <class In, class Role, class Run, template <class...> class Group, class... Members, std::size_t... Places>
failure with_group(const char* call, Run run, [[maybe_unused]] const Group<Members...>& group,
                   std::index_sequence<Places...> /*places*/) {
  const auto regroup = [&](const auto&... each) { return run(Group<std::decay_t<decltype(each)>...>(each...)); };
  return with_outputs<In>(call, type_list<role_for<Role, Members>...>{}, regroup, member_at<Places>(group.arrays)...);
}

template <class... Members>
std::index_sequence_for<Members...> places_in(const output_group<Members...>& /*group*/);
template <class Group>
using places_of_group = decltype(places_in(std::declval<Group>()));

template <class In, class Role, class... Roles, class Run, class Output, class... Outputs>
failure with_outputs(const char* call, type_list<Role, Roles...> /*roles*/, Run run,
                     [[maybe_unused]] const Output& output, const Outputs&... outputs) {
  const auto with_first = [&](const auto& first) {
    return with_outputs<In>(
        call, type_list<Roles...>{}, [&](const auto&... rest) { return run(first, rest...); }, outputs...);
  };
  if constexpr (std::is_same_v<Role, no_role> || std::is_same_v<Output, skipped*>) {
    return with_first(output);
  } else if constexpr (compiles<places_of_group, Output>) {
    return with_group<In, Role>(call, with_first, output, places_of_group<Output>{});
  } else if constexpr (Role::may_be_null && std::is_null_pointer_v<Output>) {
    return with_first(static_cast<In*>(nullptr));
  } else if constexpr (is_array<Output>) {  // An option's output is a pointer or a tensor in any form of a call.
    if constexpr (Role::template takes<value_in<Output>, In>) return with_first(output);
    if constexpr (!Role::template takes<value_in<Output>, In>) {
      return misuse(call, "the ", Role::name, " does not suit the input's type; expected that type",
                    std::is_same_v<Role, residual_role> ? "" : ", or float from 16 bits");
    }
  } else {
    view layout;
    AXISFOLD_TRY(adapter<Output>::find_layout(call, Role::name, output, layout));
    return adapter<Output>::template visit<Role, In>(
        call, output, [&](auto* pointer) { return with_first(tensor(pointer, layout)); });
  }
}

/// Returns `run(the input's pointer, its layout, outputs...)`. Only the types of the `Options` matter.
template <class InputRole, class... Options, class Roles, class Run, class Input, class... Outputs>
failure with_tensors(const char* call, Roles roles, Run run, const Input& input, const Outputs&... outputs) {
  using bias = element_of_option<axisfold::bias, Options...>;
  view layout;
  AXISFOLD_TRY(adapter<Input>::find_layout(call, InputRole::name, input, layout));
  return adapter<Input>::template visit<InputRole, void>(call, input, [&](const auto* x) {
    using element = std::decay_t<decltype(*x)>;
    if constexpr (adapter<Input>::has_type_at_run_time && !suits_bias<element, bias>) {
      return misuse(
          call,
          "the bias does not suit the input's type; expected a floating-point input, and a bias of its type or float");
    } else if constexpr (adapter<Input>::has_type_at_run_time && !suits_norm<element, Options...>) {
      return misuse(call, "the weight or the shift does not suit the input's type; expected that type or float");
    } else if constexpr (adapter<Input>::has_type_at_run_time && !suits_class_weights<element, Options...>) {
      return misuse(call, "the class_weights do not suit the input's type; expected float, or that type");
    } else {
      const auto with_input = [&](const auto&... tensors) { return run(x, layout, tensors...); };
      return with_outputs<written_as<element, bias>>(call, roles, with_input, outputs...);
    }
  });
}

template <class Call, class... Options, class Axes, class... Tensors>
failure try_adapted(const device_call<Call, Options...>& call, const Axes& reduced, const Tensors&... tensors) {
  const auto run = [&](const auto* x, const view& layout, const auto&... outputs) {
    return call.try_run(layout, reduced, as_map(x), outputs...);
  };
  return with_tensors<typename Call::input, Options...>(call.name(), typename Call::outputs{}, run, tensors...);
}

/// The role of what an option holds, where `LineRole` is that of line outputs.
template <class LineRole, class Option>
using role_of_option = std::conditional_t<
    std::is_same_v<kind_of_option<Option>, line_outputs<void*>>, LineRole,
    std::conditional_t<std::is_same_v<kind_of_option<Option>, residual<void*>>, residual_role, no_role>>;

template <bool Centers, class Input, class Output, class... Options>
failure try_adapted_norm(const Input& input, const Output& output, const axes& reduced, cudaStream_t stream,
                         const Options&... options) {
  const auto run = [&](const auto* x, const view& layout, const auto& y, const auto&... adapted) {
    return try_norm<Centers>(x, y, layout, reduced, stream, adapted...);
  };
  using roles = type_list<real_role, role_of_option<line_role<real_role>, Options>...>;
  return with_tensors<real_input, Options...>(name_of_norm<Centers>, roles{}, run, input, output, options...);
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
