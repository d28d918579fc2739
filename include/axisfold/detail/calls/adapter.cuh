// Turns another library's tensors into pointers and a view, and checks the outputs' shapes, which pointers lack.
#pragma once

#include <axisfold/detail/calls/device_call.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Each interop header specializes this for its tensor type, as a true_type with:
/// - `static failure find_layout(call, name, tensor, view& layout)`
/// - `template <class Role, class In> static failure visit(call, tensor, use)`, which returns `use(pointer)`
template <class Tensor, class = void>
struct adapter : std::false_type {};

template <class Tensor>
using if_adapted = std::enable_if_t<adapter<Tensor>::value, int>;

/// The two shapes that an output may have: without the axes that the call drops, or with extent 1 for them.
class output_shape {
 public:
  output_shape(const view& layout, const domain& dropped) {
    int64_t kept[max_rank] = {};
    int64_t with_ones[max_rank] = {};
    int rank = 0;
    for (int i = 0; i < layout.extents.size(); ++i) {
      with_ones[i] = dropped.reduced[i] ? 1 : layout.extents[i];
      if (!dropped.reduced[i]) kept[rank++] = layout.extents[i];
    }
    kept_ = shape(kept, rank);
    with_ones_ = shape(with_ones, layout.extents.size());
  }

  failure check(const char* call, const char* name, const view& output) const {
    if (!same(output.extents, kept_) && !same(output.extents, with_ones_)) {
      return misuse(call, "the ", name, " has shape ", output.extents, "; expected ", kept_);
    }
    domain checked;
    AXISFOLD_TRY(check_view(call, output, checked));
    if (checked.is_dense()) return {};
    return misuse(call, "the ", name, " of shape ", output.extents, " has strides ", output.strides,
                  "; expected dense and row-major");
  }

 private:
  static bool same(const integer_list& given, const integer_list& wanted) {
    bool equal = given.size() == wanted.size();
    for (int i = 0; equal && i < wanted.size(); ++i) equal = given[i] == wanted[i];
    return equal;
  }

  shape kept_;
  shape with_ones_;
};

/// Returns `run(a pointer for each output...)`.
template <class In, class Run>
failure with_outputs(const char* /*call*/, const output_shape& /*expected*/, type_list<> /*roles*/, Run run) {
  return run();
}

template <class In, class Role, class... Roles, class Run, class Output, class... Outputs>
failure with_outputs(const char* call, const output_shape& expected, type_list<Role, Roles...> /*roles*/, Run run,
                     [[maybe_unused]] const Output& output, const Outputs&... outputs) {
  const auto with_pointer = [&](auto* pointer) {
    return with_outputs<In>(
        call, expected, type_list<Roles...>{}, [&](auto*... rest) { return run(pointer, rest...); }, outputs...);
  };
  if constexpr (Role::may_be_null && std::is_null_pointer_v<Output>) {
    return with_pointer(static_cast<In*>(nullptr));
  } else {
    view layout;
    AXISFOLD_TRY(adapter<Output>::find_layout(call, Role::name, output, layout));
    AXISFOLD_TRY(expected.check(call, Role::name, layout));
    return adapter<Output>::template visit<Role, In>(call, output, with_pointer);
  }
}

inline failure find_dropped_axes(const char* call, call_kind kind, const view& layout, const axes& reduced,
                                 domain& dropped) {
  return kind == call_kind::maps ? check_view(call, layout, dropped) : check_view(call, layout, reduced, dropped);
}

inline failure find_dropped_axes(const char* call, call_kind /*kind*/, const view& layout, const fused_axes& both,
                                 domain& dropped) {
  return check_view(call, layout, both.folded.value, dropped);
}

template <class Call, class... Options, class Axes, class Input, class... Outputs>
failure try_adapted(const device_call<Call, Options...>& call, const Axes& reduced, const Input& input,
                    const Outputs&... outputs) {
  view layout;
  domain dropped;
  AXISFOLD_TRY(adapter<Input>::find_layout(call.name(), Call::input::name, input, layout));
  AXISFOLD_TRY(find_dropped_axes(call.name(), Call::kind, layout, reduced, dropped));
  return adapter<Input>::template visit<typename Call::input, void>(call.name(), input, [&](const auto* x) {
    const auto run = [&](auto*... pointers) { return call.try_run(layout, reduced, x, pointers...); };
    return with_outputs<std::decay_t<decltype(*x)>>(call.name(), {layout, dropped}, typename Call::outputs{}, run,
                                                    outputs...);
  });
}

template <class Call, class... Options, class Axes, class... Tensors>
outcome<Options...> run_adapted(const device_call<Call, Options...>& call, const Axes& reduced,
                                const Tensors&... tensors) {
  return report<Options...>(try_adapted(call, reduced, tensors...));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
