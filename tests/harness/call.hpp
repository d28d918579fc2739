// Any call of the library as a run-time value. The tests and the benchmark go through this, so that each kernel is
// compiled once and they themselves are plain C++.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <driver_types.h>

#include <array>
#include <axisfold/detail/contract/validate.hpp>
#include <string>
#include <vector>

namespace harness {

using std::int64_t;

/// The library's calls, and then one of reduce and one of reduce_map, with the operators of rms.hpp.
#define HARNESS_EACH_OP(each) AXISFOLD_EACH_CALL(each, each, each) each(inverse_rms) each(rms_norm)
#define HARNESS_ENUMERATOR(name) name,
#define HARNESS_NAME(name) #name,

enum class op : std::uint8_t { HARNESS_EACH_OP(HARNESS_ENUMERATOR) };
inline constexpr std::array op_names = {HARNESS_EACH_OP(HARNESS_NAME)};

// clang-format off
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

/// What the library's description of a call says, as run-time values.
struct op_facts {
  const char* library_name;
  axisfold::detail::call_kind kind;
  int value_outputs;
  int index_outputs;  ///< Keys count as indices.
  bool takes_skip_nan;
  bool takes_last_tie;
  bool takes_scale;
  bool takes_index_offset;
  bool takes_correction;
  std::array<bool, type_names.size()> takes_element;
};

const op_facts& facts_of(op operation);

struct call {
  op operation = op::argmax;
  type element = type::f32;
  std::vector<int64_t> extents;
  std::vector<int> axes;         ///< In a fused call: the reduced axis, then the softmax axis.
  std::vector<int64_t> strides;  ///< Empty for a dense input.
  bool float_output = false;     ///< From a 16-bit input.
  bool narrow_index = false;
  axisfold::detail::settings options;

  call() = default;
  call(op operation, type element, std::vector<int64_t> extents, std::vector<int> axes)
      : operation(operation), element(element), extents(std::move(extents)), axes(std::move(axes)) {}

  [[nodiscard]] const op_facts& facts() const { return facts_of(operation); }
  [[nodiscard]] bool is_ordered() const { return facts().takes_skip_nan; }
  [[nodiscard]] bool is_softmax_family() const { return facts().takes_scale; }
  [[nodiscard]] bool is_fused() const { return facts().kind == axisfold::detail::call_kind::fuses; }
  [[nodiscard]] bool maps() const { return facts().kind == axisfold::detail::call_kind::maps; }
  [[nodiscard]] bool makes_keys() const { return facts().takes_index_offset; }
  [[nodiscard]] bool has_values() const { return facts().value_outputs > 0; }
  [[nodiscard]] bool has_indices() const { return facts().index_outputs > 0; }
  [[nodiscard]] bool takes_element() const { return facts().takes_element.at(static_cast<std::size_t>(element)); }
  [[nodiscard]] bool has_own_operator() const { return operation >= op::inverse_rms; }
  [[nodiscard]] bool is_logarithmic() const { return is_softmax_family() && !is_fused() && operation != op::softmax; }
  /// Whether its values are computed in floating point, rather than picked or counted.
  [[nodiscard]] bool rounds() const { return !is_ordered() && is_floating(element); }
  [[nodiscard]] bool takes_float_output() const { return rounds() && size_of(element) == 2 && !has_own_operator(); }

  [[nodiscard]] type value_type() const {
    return float_output ? type::f32 : is_ordered() || rounds() ? element : type::i64;
  }
  [[nodiscard]] axisfold::detail::view view() const;
  /// Marks both axes of a fused call as reduced. Throws as the call would.
  [[nodiscard]] axisfold::detail::domain input() const;
  /// The first of `axes`, counted from the front.
  [[nodiscard]] int first_axis() const { return axes.at(0) + (axes.at(0) < 0 ? input().rank : 0); }
  /// Where a call has two outputs of values, the second follows the first in memory, and both count here.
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
