// For the tests that spell calls out with their types.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <cmath>

#include "harness/memory.hpp"

namespace harness {

/// An output that starts as poison.
template <class T>
device_array<T> output(std::size_t count) {
  return device_array<T>(std::vector<T>(count, static_cast<T>(std::is_unsigned_v<T> ? 77.0F : -77.0F)));
}

/// What `write(pointer)` leaves in an output.
template <class T, class Write>
std::vector<T> written(std::size_t count, Write write) {
  const auto memory = output<T>(count);
  write(memory.data());
  return memory.download();
}

inline bool close(const std::vector<float>& got, const std::vector<double>& wanted) {
  const auto within_bound = [](double a, double b) { return std::abs(a - b) <= 2e-5 * std::abs(b); };
  return std::equal(got.begin(), got.end(), wanted.begin(), wanted.end(), within_bound);
}

}  // namespace harness
