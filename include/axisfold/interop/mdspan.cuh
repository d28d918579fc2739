// The calls of calls.cuh on cuda::std::mdspan and cuda::device_mdspan, with layout_right, layout_left or layout_stride,
// over device memory. The accessor must leave the values as they are in memory.
#pragma once

#include <axisfold/detail/hide_macros.hpp>
#include <axisfold/detail/platform/require_cuda.cuh>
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
const Accessor& host_callable(const Accessor& accessor) {
  return accessor;
}

#if defined(CCCL_VERSION) && CCCL_VERSION >= 3001000
/// This wrapper only marks memory as the device's, and some versions of it refuse to run on the host.
template <class Accessor>
const Accessor& host_callable(const ::cuda::device_accessor<Accessor>& accessor) {
  return accessor;
}
#endif

template <class Tensor>
struct adapter<Tensor, std::void_t<decltype(as_mdspan(std::declval<Tensor>()))>> : std::true_type {
  using span = decltype(as_mdspan(std::declval<Tensor>()));
  using element = typename span::element_type;
  static_assert(span::is_always_strided(), "axisfold: an mdspan needs a strided layout");

  // Kernels read the memory behind the pointer, and never call the accessor.
  static constexpr bool refers_to_memory =
      std::is_convertible_v<typename span::data_handle_type, element*> &&
      std::is_lvalue_reference_v<typename span::reference> &&
      std::is_same_v<std::decay_t<typename span::reference>, std::remove_cv_t<element>>;
  static_assert(refers_to_memory,
                "axisfold: this mdspan's accessor may change values, and would be ignored; pass an mdspan with the "
                "default accessor, over memory that holds the values");

  static strided layout(const char* call, const char* name, const span& tensor) {
    if constexpr (refers_to_memory) check_accessor(call, name, tensor);
    constexpr int rank = static_cast<int>(span::rank());
    int64_t extents[rank + 1] = {};
    int64_t strides[rank + 1] = {};
    if constexpr (rank > 0) {
      for (std::size_t i = 0; i < span::rank(); ++i) {
        extents[i] = static_cast<int64_t>(tensor.extent(i));
        strides[i] = static_cast<int64_t>(tensor.stride(i));
      }
    }
    return {shape(extents, rank), shape(strides, rank)};
  }

  /// The pointer call rejects a wrong element type at compile time.
  template <class Role, class In, class Use>
  static void visit(const char* /*call*/, const span& tensor, Use use) {
    if constexpr (refers_to_memory) use(static_cast<element*>(tensor.data_handle()));
  }

 private:
  /// An accessor that returns a reference can still look in another place, such as at every second element.
  static void check_accessor(const char* call, const char* name, const span& tensor) {
    element* const data = tensor.data_handle();
    if (tensor.size() == 0 || data == nullptr) return;
    const auto last = static_cast<std::size_t>(tensor.mapping().required_span_size()) - 1;
    for (const std::size_t offset : {std::size_t{0}, last / 2, last}) {
      if (&host_callable(tensor.accessor()).access(tensor.data_handle(), offset) != data + offset) {
        misuse(call, "the accessor of the ", name, " moves element ", offset,
               ", and would be ignored; expected the default accessor, with the steps in a layout_stride");
      }
    }
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail

#include <axisfold/detail/restore_macros.hpp>
