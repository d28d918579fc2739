// Turns an element type back into a C++ one.
#pragma once

#include <axisfold/axisfold.cuh>

#include "launches.hpp"

namespace axisfold_torch {

/// Calls `run` with a zero of that floating-point type, of at most 32 bits.
template <class Run>
void for_narrow(element type, Run run) {
  if (type == element::f32) run(float{});
#ifndef __clang_analyzer__  // Further types would take clang-tidy minutes, and show it nothing new.
  if (type == element::f16) run(__half{});
  if (type == element::bf16) run(__nv_bfloat16{});
#endif
}

template <class Run>
void for_real(element type, Run run) {
  for_narrow(type, run);
#ifndef __clang_analyzer__
  if (type == element::f64) run(double{});
#endif
}

template <class Run>
void for_ordered(element type, Run run) {
  for_real(type, run);
#ifndef __clang_analyzer__
  if (type == element::u8 || type == element::boolean) run(std::uint8_t{});
  if (type == element::i8) run(std::int8_t{});
  if (type == element::i16) run(std::int16_t{});
  if (type == element::i32) run(std::int32_t{});
  if (type == element::i64) run(int64_t{});
#endif
}

/// The type that T is computed in.
template <class T>
using real_of = std::conditional_t<std::is_same_v<T, double>, double, float>;

}  // namespace axisfold_torch
