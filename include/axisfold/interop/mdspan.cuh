// The calls of calls.cuh on cuda::std::mdspan and cuda::device_mdspan, with any strided layout,
// over device memory. The accessor must leave the values as they are in memory.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/interop/calls.cuh>
#include <cuda/std/mdspan>
#include <cuda/std/version>
#if defined(CCCL_VERSION) && CCCL_VERSION >= 3001000
#include <cuda/mdspan>
#endif

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Only its type is used. It finds the mdspan that a class such as cuda::device_mdspan derives from.
template <class T, class Extents, class Layout, class Accessor>
::cuda::std::mdspan<T, Extents, Layout, Accessor> as_mdspan(const ::cuda::std::mdspan<T, Extents, Layout, Accessor>&);

template <class Accessor>
Accessor host_callable(const Accessor& accessor) {
  return accessor;
}

#if defined(CCCL_VERSION) && CCCL_VERSION >= 3001000
/// This wrapper only marks memory as the device's, and some versions of it refuse to run on the host.
template <class Accessor>
Accessor host_callable(const ::cuda::device_accessor<Accessor>& accessor) {
  return accessor;
}
#endif

template <class Tensor>
struct adapter<Tensor, std::void_t<decltype(as_mdspan(std::declval<Tensor>()))>> : std::true_type {
  using span = decltype(as_mdspan(std::declval<Tensor>()));
  using element = typename span::element_type;
  static constexpr bool has_type_at_run_time = false;
  static_assert(span::is_always_strided(), "axisfold: an mdspan needs a strided layout");

  // Kernels read the memory behind the pointer, and never call the accessor.
  static constexpr bool refers_to_memory =
      std::is_convertible_v<typename span::data_handle_type, element*> &&
      std::is_lvalue_reference_v<typename span::reference> &&
      std::is_same_v<std::decay_t<typename span::reference>, std::remove_cv_t<element>>;
  static_assert(refers_to_memory,
                "axisfold: this mdspan's accessor may change values, and would be ignored; pass an mdspan with the "
                "default accessor, over memory that holds the values");

  static failure find_layout(const char* call, const char* name, const span& tensor, view& layout) {
    constexpr int rank = static_cast<int>(span::rank());
    int64_t extents[rank + 1] = {};
    int64_t strides[rank + 1] = {};
    if constexpr (rank > 0) {
      for (std::size_t i = 0; i < span::rank(); ++i) {
        extents[i] = static_cast<int64_t>(tensor.extent(i));
        strides[i] = static_cast<int64_t>(tensor.stride(i));
      }
    }
    layout = strided(shape(extents, rank), shape(strides, rank));
    return check_accessor(call, name, tensor);
  }

  /// The pointer call rejects a wrong element type at compile time.
  template <class Role, class In, class Use>
  static failure visit(const char* /*call*/, [[maybe_unused]] const span& tensor, [[maybe_unused]] Use use) {
    if constexpr (refers_to_memory) return use(first_element(tensor, ::cuda::std::make_index_sequence<span::rank()>{}));
    if constexpr (!refers_to_memory) return {};
  }

 private:
  /// A strided layout need not put it at the data handle.
  template <std::size_t... Axes>
  static element* first_element(const span& tensor, ::cuda::std::index_sequence<Axes...> /*axes*/) {
    element* const data = tensor.data_handle();
    if (tensor.size() == 0 || data == nullptr) return data;
    return data + tensor.mapping()(static_cast<typename span::index_type>(0 * Axes)...);
  }

  /// An accessor that returns a reference can still look in another place, such as at every second element.
  static failure check_accessor([[maybe_unused]] const char* call, [[maybe_unused]] const char* name,
                                [[maybe_unused]] const span& tensor) {
    if constexpr (refers_to_memory) {
      element* const data = tensor.data_handle();
      if (tensor.size() == 0 || data == nullptr) return {};
      const auto last = static_cast<std::size_t>(tensor.mapping().required_span_size()) - 1;
      for (const std::size_t offset : {std::size_t{0}, last / 2, last}) {
        if (&host_callable(tensor.accessor()).access(tensor.data_handle(), offset) == data + offset) continue;
        return misuse(call, "the accessor of the ", name, " moves element ", offset,
                      ", and would be ignored; expected the default accessor, with the steps in a layout_stride");
      }
    }
    return {};
  }
};

template <class Tensor>
using if_mdspan = std::enable_if_t<sizeof(as_mdspan(std::declval<Tensor>())) != 0, int>;

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail

// A caller's operator needs the element type at compile time, so these two have no DLPack form.
namespace axisfold {
inline namespace AXISFOLD_THIS_BUILD {

template <class Input, class Output, class Op, class... Options, detail::if_mdspan<Input> = 0>
detail::outcome<Options...> reduce(const Input& x, const Output& value, const axes& reduced, const Op& op,
                                   cudaStream_t stream = nullptr, const Options&... options) {
  using namespace detail;
  const auto run = [&](const auto* data, const view& layout, const auto& output) {
    return run_reduce(device_runner(layout, reduced, stream, options...), data, output, op);
  };
  return report<Options...>(with_tensors<any_input, Options...>("reduce", type_list<any_role>{}, run, x, value));
}

template <class Input, class Output, class Op, class Function, class... Options, detail::if_mdspan<Input> = 0>
detail::outcome<Options...> reduce_map(const Input& x, const Output& y, const axes& reduced, const Op& op,
                                       const Function& function, cudaStream_t stream = nullptr,
                                       const Options&... options) {
  using namespace detail;
  const auto run = [&](const auto* data, const view& layout, const auto& output, const auto&... adapted) {
    return run_reduce_map(device_runner(layout, reduced, stream, adapted...), data, output, layout, op, function,
                          adapted...);
  };
  using roles = type_list<any_role, role_of_option<line_role<any_role>, Options>...>;
  return report<Options...>(with_tensors<any_input, Options...>("reduce_map", roles{}, run, x, y, options...));
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
