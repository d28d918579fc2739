// What a call should return, and whether it did, by the library's own bounds.
#pragma once

#include "call.hpp"
#include "memory.hpp"

namespace harness {

struct results {
  bytes values;
  bytes indices;
  std::vector<double> magnitudes = {};  ///< Of expected sums and means: the same for the magnitudes of the elements.
};

std::vector<double> to_doubles(type element, const bytes& elements);
bytes from_doubles(type element, const std::vector<double>& numbers);

/// Runs the reference on `span`, the input from its lowest address on. Values that are rounded come as doubles.
results expected_results(call it, const bytes& span);

/// Describes the first difference that the bounds do not allow, or returns "".
std::string first_mismatch(const call& it, const results& expected, const results& actual);

}  // namespace harness
