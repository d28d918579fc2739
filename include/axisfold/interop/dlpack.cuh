// The calls of calls.cuh on DLPack's DLTensor. Needs <dlpack/dlpack.h>, version 0.6 or later.
//
// The element type is chosen at run time, so a call compiles the kernels of every type that it takes. Any other type
// is misuse, and so is a tensor that is neither on the current CUDA device nor in managed memory.
#pragma once

#include <dlpack/dlpack.h>

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <axisfold/interop/calls.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Calls `visit(zero, code, name)` for each element type. DLPack fixes the codes, but older headers lack some names.
template <class Visit>
void for_each_dlpack_type(Visit visit) {
  constexpr int bool_code = 6;
  constexpr int e4m3fn_code = 10;
  constexpr int e5m2_code = 12;
  visit(float{}, kDLFloat, "float32");
  visit(double{}, kDLFloat, "float64");
  visit(__half{}, kDLFloat, "float16");
  visit(__nv_bfloat16{}, kDLBfloat, "bfloat16");
  visit(__nv_fp8_e4m3{}, e4m3fn_code, "float8_e4m3fn");
  visit(__nv_fp8_e5m2{}, e5m2_code, "float8_e5m2");
  visit(bool{}, bool_code, "bool");
  visit(std::int8_t{}, kDLInt, "int8");
  visit(std::int16_t{}, kDLInt, "int16");
  visit(std::int32_t{}, kDLInt, "int32");
  visit(std::int64_t{}, kDLInt, "int64");
  visit(std::uint8_t{}, kDLUInt, "uint8");
  visit(std::uint16_t{}, kDLUInt, "uint16");
  visit(std::uint32_t{}, kDLUInt, "uint32");
  visit(std::uint64_t{}, kDLUInt, "uint64");
}

template <>
struct adapter<DLTensor> : std::true_type {
  static constexpr bool has_type_at_run_time = true;

  static failure find_layout(const char* call, const char* name, const DLTensor& tensor, view& layout) {
    AXISFOLD_TRY(check_device(call, name, tensor.device));
    if (tensor.ndim > 0 && tensor.shape == nullptr) {
      return misuse(call, "the shape of the ", name, " is null; expected ", tensor.ndim, " extents");
    }
    const shape extents(tensor.shape, tensor.ndim);
    layout = tensor.strides == nullptr ? view(extents) : strided(extents, shape(tensor.strides, tensor.ndim));
    return {};
  }

  template <class Role, class In, class Use>
  static failure visit(const char* call, const DLTensor& tensor, Use use) {
    void* data = tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset;
    std::optional<failure> used;
    for_each_dlpack_type([&](auto zero, [[maybe_unused]] int code, const char* /*name*/) {
      if constexpr (Role::template takes<decltype(zero), In>) {
        if (is(tensor.dtype, code, sizeof zero)) used = use(static_cast<decltype(zero)*>(data));
      }
    });
    return used ? *used : reject<Role, In>(call, tensor.dtype);
  }

 private:
  static bool is(DLDataType type, int code, std::size_t bytes) {
    return type.code == code && type.bits == 8 * bytes && type.lanes == 1;
  }

  static failure check_device(const char* call, const char* name, DLDevice device) {
    if (device.device_type == kDLCUDAManaged) return {};
    if (device.device_type != kDLCUDA) {
      return misuse(call, "the ", name, " is on DLPack device type ", static_cast<int>(device.device_type),
                    "; expected kDLCUDA or kDLCUDAManaged");
    }
    int current = 0;
    AXISFOLD_TRY(find_device(current));
    if (device.device_id == current) return {};
    return misuse(call, "the ", name, " is on CUDA device ", device.device_id, "; expected the current device, ",
                  current);
  }

  template <class Role, class In>
  static failure reject(const char* call, DLDataType type) {
    std::string given =
        "(code " + to_text(type.code) + ", " + to_text(type.bits) + " bits, " + to_text(type.lanes) + " lanes)";
    std::string taken;
    for_each_dlpack_type([&](auto zero, int code, const char* name) {
      if (is(type, code, sizeof zero)) given = name;
      if (Role::template takes<decltype(zero), In>) taken += (taken.empty() ? "" : ", ") + to_text(name);
    });
    return misuse(call, "the ", Role::name, " has type ", given.c_str(), "; expected ", taken.c_str());
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail

#include <axisfold/detail/restore_macros.hpp>
