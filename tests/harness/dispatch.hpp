// Turns a harness::call into the typed call. The includer names the namespace `library`: the device calls, or the
// reference.
#pragma once

#include "call.hpp"
#include "rms.hpp"

namespace harness {
// NOLINTNEXTLINE(misc-anonymous-namespace-in-header): the two libraries' copies must not merge.
namespace {

namespace detail = axisfold::detail;

namespace spelled {

template <class T, class... Rest>
void inverse_rms(const T* x, T* value, const detail::view& layout, const axisfold::axes& reduced, const Rest&... rest) {
  library::reduce(x, value, layout, reduced, squares<T>{}, rest...);
}

template <class T, class... Rest>
void rms_norm(const T* x, T* y, const detail::view& layout, const axisfold::axes& reduced, const Rest&... rest) {
  library::reduce_map(x, y, layout, reduced, squares<T>{}, times{}, rest...);
}

#define USE(name) using library::name;
AXISFOLD_EACH_CALL(USE, USE, USE)
#undef USE

}  // namespace spelled

/// Calls `use` with a pointer of the type that an output of that role has in this call.
template <class Role, class T, class Use>
void with_output(const call& it, const operands& memory, Use use) {
  constexpr bool is_key = std::is_same_v<Role, detail::key_role>;
  if constexpr (is_key || std::is_same_v<Role, detail::index_role>) {
    if constexpr (!is_key) {
      if (it.narrow_index) return use(static_cast<std::int32_t*>(memory.indices));
    }
    use(static_cast<int64_t*>(memory.indices));
  } else if constexpr (Role::template takes<int64_t, T> && std::is_integral_v<T>) {
    use(static_cast<std::conditional_t<std::is_base_of_v<detail::value_role, Role>, T, int64_t>*>(memory.values));
  } else {
    if constexpr (Role::template takes<float, T> && !std::is_same_v<Role, detail::any_role>) {
      if (it.float_output) return use(static_cast<float*>(memory.values));
    }
    use(static_cast<T*>(memory.values));
  }
}

template <class T, class Role, class Use>
void with_outputs(detail::type_list<Role> /*roles*/, const call& it, const operands& memory, Use use) {
  with_output<Role, T>(it, memory, use);
}

template <class T, class First, class Second, class Use>
void with_outputs(detail::type_list<First, Second> /*roles*/, const call& it, const operands& memory, Use use) {
  with_output<First, T>(it, memory, [&](auto* first) {
    if constexpr (detail::count_of<detail::index_role, First, Second> == 0) {
      use(first, first == nullptr ? first : first + it.input().lines());
    } else {
      with_output<Second, T>(it, memory, [&](auto* second) { use(first, second); });
    }
  });
}

/// `spell(arguments...)` makes the call that `Call` describes.
template <class T, class Call, class Spell>
void dispatch_call(const call& it, [[maybe_unused]] const operands& memory, [[maybe_unused]] cudaStream_t stream,
                   [[maybe_unused]] Spell spell) {
  if constexpr (is_compiled_for<Call, T>) {
    with_outputs<T>(typename Call::outputs{}, it, memory, [&](auto*... outputs) {
      const auto* x = static_cast<const T*>(memory.x);
      if constexpr (Call::kind == detail::call_kind::fuses) {
        spell(x, outputs..., it.view(), axisfold::reduce_axis{it.axes.at(0)}, axisfold::softmax_axis{it.axes.at(1)},
              stream, it.options);
      } else {
        spell(x, outputs..., it.view(), axisfold::axes(it.axes), stream, it.options);
      }
    });
  } else {
    throw std::invalid_argument("there is no " + to_string(it));
  }
}

template <class T>
void dispatch(const call& it, const operands& memory, cudaStream_t stream) {
#define CASE(name)                                                    \
  case op::name:                                                      \
    return dispatch_call<T, std::decay_t<decltype(described::name)>>( \
        it, memory, stream, [](const auto&... arguments) { spelled::name(arguments...); });
  switch (it.operation) { HARNESS_EACH_OP(CASE) }
#undef CASE
}

}  // namespace
}  // namespace harness
