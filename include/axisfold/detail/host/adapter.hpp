// Turns another library's tensors into pointers and a view, and checks the outputs' shapes, which pointers lack.
#pragma once

#include <axisfold/detail/host/settings.hpp>
#include <axisfold/detail/host/tensor.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Each interop header specializes this for its tensor type, as a true_type with:
/// - `static strided layout(call, name, tensor)`
/// - `template <class Role, class In> static void visit(call, tensor, use)`, which calls `use(pointer)`
template <class Tensor, class = void>
struct adapter : std::false_type {};

template <class Tensor>
using if_adapted = std::enable_if_t<adapter<Tensor>::value, int>;

// The roles of a call's tensors. `takes` says whether one may have elements T where the input has elements In.

struct ordered_input {
  static constexpr const char* name = "input";
  template <class T, class In>
  static constexpr bool takes = is_ordered<T>;
};

struct key_input : ordered_input {
  template <class T, class In>
  static constexpr bool takes = sizeof(T) <= 4;
};

struct softmax_input : ordered_input {
  template <class T, class In>
  static constexpr bool takes = is_softmax_pair<T, T>;
};

struct index_role {
  static constexpr const char* name = "index";
  template <class T, class In>
  static constexpr bool takes = is_index<T>;
};

struct value_role {
  static constexpr const char* name = "value";
  template <class T, class In>
  static constexpr bool takes = std::is_same_v<T, In>;
};

struct key_role {
  static constexpr const char* name = "keys";
  template <class T, class In>
  static constexpr bool takes = std::is_same_v<T, int64_t>;
};

struct result_role {
  static constexpr const char* name = "output";
  template <class T, class In>
  static constexpr bool takes = is_softmax_pair<In, T>;
};

/// The shape of a call's outputs, which may keep the reduced axes with extent 1.
class output_shape {
 public:
  /// Without `dropped`, it is the input's.
  output_shape(const char* call, const view& input, const std::optional<axes>& dropped) : call_(call) {
    const tensor checked = dropped ? check_view(call, input, *dropped) : check_view(call, input);
    int64_t kept[max_rank] = {};
    int64_t with_ones[max_rank] = {};
    int rank = 0;
    for (int i = 0; i < input.extents.size(); ++i) {
      with_ones[i] = checked.reduced[i] ? 1 : input.extents[i];
      if (!checked.reduced[i]) kept[rank++] = input.extents[i];
    }
    kept_ = shape(kept, rank);
    with_ones_ = shape(with_ones, input.extents.size());
  }

  void check(const char* name, const strided& output) const {
    if (!same(output.extents, kept_) && !same(output.extents, with_ones_)) {
      misuse(call_, "the ", name, " has shape ", output.extents, "; expected ", kept_);
    }
    if (!check_view(call_, output).is_dense()) {
      misuse(call_, "the ", name, " of shape ", output.extents, " has strides ", output.strides,
             "; expected dense and row-major");
    }
  }

 private:
  static bool same(const integer_list& given, const integer_list& wanted) {
    bool equal = given.size() == wanted.size();
    for (int i = 0; equal && i < wanted.size(); ++i) equal = given[i] == wanted[i];
    return equal;
  }

  const char* call_;
  shape kept_;
  shape with_ones_;
};

template <class In, class Run>
void with_outputs(const char* /*call*/, const output_shape& /*expected*/, Run run) {
  run();
}

template <class In, class Role, class... Roles, class Run, class Output, class... Outputs>
void with_outputs(const char* call, const output_shape& expected, Run run, const Output& output,
                  const Outputs&... outputs) {
  expected.check(Role::name, adapter<Output>::layout(call, Role::name, output));
  adapter<Output>::template visit<Role, In>(call, output, [&](auto* pointer) {
    with_outputs<In, Roles...>(call, expected, [&](auto*... rest) { run(pointer, rest...); }, outputs...);
  });
}

/// Calls `run(layout, input pointer, output pointers...)`.
template <class InputRole, class... OutputRoles, class Run, class Input, class... Outputs>
void with_pointers(const char* call, const std::optional<axes>& dropped, Run run, const Input& input,
                   const Outputs&... outputs) {
  const view layout = adapter<Input>::layout(call, InputRole::name, input);
  const output_shape expected(call, layout, dropped);
  adapter<Input>::template visit<InputRole, void>(call, input, [&](const auto* x) {
    with_outputs<std::decay_t<decltype(*x)>, OutputRoles...>(
        call, expected, [&](auto*... pointers) { run(layout, x, pointers...); }, outputs...);
  });
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
