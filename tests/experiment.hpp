// Runs one call on the device between guard bytes, and compares it with the reference.
#pragma once

#include <axisfold/detail/plan/plan.hpp>
#include <axisfold/detail/plan/tuning.hpp>
#include <functional>

#include "harness/compare.hpp"

namespace harness {

struct experiment {
  call what;
  bytes span;  ///< The input, from its lowest address to its highest.
  std::vector<int64_t> lengths;
  bool narrow_lengths = false;
  std::vector<float> line_scales;
  std::optional<std::size_t> workspace_bytes;
  axisfold::detail::tuning tuned;
  int input_shift = 0;  ///< Elements past an aligned address.
  int output_shift = 0;
  bool in_place = false;
  bool guarded = true;  ///< Else outputs end where their allocation does, for a sanitizer to watch.

  experiment() = default;
  experiment(call what, const std::vector<double>& numbers)
      : what(std::move(what)), span(from_doubles(this->what.element, numbers)) {}
};

struct outcome {
  results got;
  axisfold::detail::plan planned;

  [[nodiscard]] std::vector<int64_t> indices() const;
};

/// Makes the call, perhaps in some special way.
using caller = std::function<void(const call&, const operands&)>;
void call_directly(const call& it, const operands& memory);

/// Throws if the call writes outside its outputs.
outcome perform(const experiment& it, const caller& make_call = call_directly);

/// Performs it, and describes any difference from the reference.
std::string failure_of(const experiment& it, outcome& result, const caller& make_call = call_directly);

/// Performs it, and requires the reference's results.
outcome verify(const experiment& it, const caller& make_call = call_directly);

/// Which kernels a plan runs, and how: "columns words atomics", for one.
std::string kind_of(const axisfold::detail::plan& planned);

}  // namespace harness
