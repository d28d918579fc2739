// The calls with segments, which are compiled for sums and softmaxes of float.
#pragma once

#include "harness/memory.hpp"
#include "workload.hpp"

namespace bench {

/// They cover the whole axis. peers.py makes the same ones.
harness::device_array<int> make_offsets(int64_t length, const operand_form& form);

/// The options of `what` have the segments.
void run_with_segments(const harness::call& what, const harness::operands& memory, cudaStream_t stream);

}  // namespace bench
