// Finds the plans that a workload can get, and says how to ask for the fastest.
#pragma once

#include "suite.hpp"

namespace bench {

/// Adds every distinct plan that up to `depth` changes to `base` lead to. A change is a strategy, a block size, or
/// one value of the tuning.
void add_candidates(suite& measurements, const workload& work, const suite::variant& base, int depth);

/// Ranks each workload's candidates beside the planner's choice.
void print_rankings(const std::vector<measurement>& results);

}  // namespace bench
