// The calls of calls.cuh on cuda::std::mdspan, with layout_right, layout_left or layout_stride, over device memory.
#pragma once

#include <axisfold/detail/hide_macros.hpp>
// Between the two, windows.h's macros cannot reach CUB.
#include <axisfold/interop/calls.cuh>
#include <cuda/std/mdspan>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class T, class Extents, class Layout, class Accessor>
struct adapter<::cuda::std::mdspan<T, Extents, Layout, Accessor>> : std::true_type {
  using span = ::cuda::std::mdspan<T, Extents, Layout, Accessor>;
  static_assert(span::is_always_strided() && std::is_same_v<typename span::data_handle_type, T*>,
                "axisfold: an mdspan needs a strided layout over a plain pointer");

  static strided layout(const char* /*call*/, const char* /*name*/, const span& tensor) {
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
    use(tensor.data_handle());
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail

#include <axisfold/detail/restore_macros.hpp>
