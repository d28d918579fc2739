// Any call of the library as a run-time value. The tests and the benchmark go through this, so that each kernel is
// compiled once and they themselves are plain C++.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <driver_types.h>

#include <array>
#include <axisfold/detail/host/settings.hpp>
#include <axisfold/detail/host/tensor.hpp>
#include <string>
#include <vector>

namespace harness {

using std::int64_t;

// clang-format off
enum class op : std::uint8_t {
  argmax, argmin, amax, amin, max_with_index, min_with_index, argmax_keys, argmin_keys,
  softmax, log_softmax, logsumexp, argmax_logprob, min_softmax, max_softmax,
};
inline constexpr std::array op_names = {
  "argmax", "argmin", "amax", "amin", "max_with_index", "min_with_index", "argmax_keys", "argmin_keys",
  "softmax", "log_softmax", "logsumexp", "argmax_logprob", "min_softmax", "max_softmax",
};

enum class type : std::uint8_t { f32, f64, f16, bf16, e4m3, e5m2, boolean, i8, u8, i16, u16, i32, u32, i64, u64 };
inline constexpr std::array type_names = {
  "f32", "f64", "f16", "bf16", "e4m3", "e5m2", "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64",
};

/// Calls `visit` with a zero of the element type.
template <class Visit>
decltype(auto) visit_type(type element, Visit visit) {
  switch (element) {
    case type::f32: return visit(float{});
    case type::f64: return visit(double{});
    case type::f16: return visit(__half{});
    case type::bf16: return visit(__nv_bfloat16{});
    case type::e4m3: return visit(__nv_fp8_e4m3{});
    case type::e5m2: return visit(__nv_fp8_e5m2{});
    case type::boolean: return visit(bool{});
    case type::i8: return visit(std::int8_t{});
    case type::u8: return visit(std::uint8_t{});
    case type::i16: return visit(std::int16_t{});
    case type::u16: return visit(std::uint16_t{});
    case type::i32: return visit(std::int32_t{});
    case type::u32: return visit(std::uint32_t{});
    case type::i64: return visit(std::int64_t{});
    default: return visit(std::uint64_t{});
  }
}
// clang-format on

inline int64_t size_of(type element) {
  return visit_type(element, [](auto zero) { return int64_t{sizeof zero}; });
}

inline bool is_floating(type element) { return element <= type::e5m2; }

struct call {
  op operation = op::argmax;
  type element = type::f32;
  std::vector<int64_t> extents;
  std::vector<int> axes;         ///< In a fused call: the reduced axis, then the softmax axis.
  std::vector<int64_t> strides;  ///< Empty for a dense input.
  bool float_output = false;     ///< From a 16-bit softmax input.
  bool narrow_index = false;
  axisfold::detail::settings options;

  call() = default;
  call(op operation, type element, std::vector<int64_t> extents, std::vector<int> axes)
      : operation(operation), element(element), extents(std::move(extents)), axes(std::move(axes)) {}

  [[nodiscard]] bool is_softmax_family() const { return operation >= op::softmax; }
  [[nodiscard]] bool is_fused() const { return operation >= op::min_softmax; }
  [[nodiscard]] bool is_softmax() const { return operation == op::softmax || operation == op::log_softmax; }
  [[nodiscard]] bool makes_keys() const { return operation == op::argmax_keys || operation == op::argmin_keys; }
  [[nodiscard]] bool is_logarithmic() const { return is_softmax_family() && !is_fused() && operation != op::softmax; }
  [[nodiscard]] bool has_values() const { return operation > op::argmin && !makes_keys(); }
  [[nodiscard]] bool has_indices() const {
    return is_softmax_family() ? operation == op::argmax_logprob : operation != op::amax && operation != op::amin;
  }
  [[nodiscard]] bool takes_element() const {
    return is_softmax_family() ? element <= type::bf16 : !makes_keys() || size_of(element) <= 4;
  }

  [[nodiscard]] type value_type() const { return float_output ? type::f32 : element; }
  [[nodiscard]] axisfold::detail::view view() const;
  /// Marks both axes of a fused call as reduced. Throws as the call would.
  [[nodiscard]] axisfold::detail::tensor input() const;
  [[nodiscard]] int64_t value_count() const;
  [[nodiscard]] int64_t value_bytes() const { return value_count() * size_of(value_type()); }
  [[nodiscard]] int64_t index_bytes() const { return has_indices() ? input().lines() * (narrow_index ? 4 : 8) : 0; }
};

std::string to_string(const call& it);

struct operands {
  const void* x = nullptr;
  void* values = nullptr;
  void* indices = nullptr;  ///< Or keys.
};

void run_on_device(const call& it, const operands& memory, cudaStream_t stream = nullptr);
void run_reference(const call& it, const operands& memory);

/// Defined once for each element type, in the device_*.cu files.
template <class T>
void run_typed_on_device(const call& it, const operands& memory, cudaStream_t stream);

}  // namespace harness
