// Turns an element type back into a C++ one.
#pragma once

#include <axisfold/axisfold.cuh>

#include "launches.hpp"

namespace axisfold_torch {

/// Calls `run` with a zero of that floating-point type.
template <class Run>
void for_real(element type, Run run) {
  if (type == element::f32) run(float{});
  if (type == element::f64) run(double{});
  if (type == element::f16) run(__half{});
  if (type == element::bf16) run(__nv_bfloat16{});
}

template <class Run>
void for_ordered(element type, Run run) {
  for_real(type, run);
  if (type == element::u8 || type == element::boolean) run(std::uint8_t{});
  if (type == element::i8) run(std::int8_t{});
  if (type == element::i16) run(std::int16_t{});
  if (type == element::i32) run(std::int32_t{});
  if (type == element::i64) run(int64_t{});
}

/// The type that T is computed in.
template <class T>
using real_of = std::conditional_t<std::is_same_v<T, double>, double, float>;

}  // namespace axisfold_torch
