// The benchmark's own kernels: making data, checking results, and the floor.
#pragma once

#include "harness/memory.hpp"
#include "workload.hpp"

namespace bench {

/// Normal numbers, or uniform integers. The same arguments give the same data. `sorted` data rises over each `length`
/// elements.
void fill(void* x, harness::type element, int64_t count, data_kind kind, int64_t length = 1);

/// The elements at the reduced axes of `whole`, with the kept coordinates at `position` of their range, from 0 to 1.
harness::bytes sample(const void* x, int64_t element_bytes, const axisfold::detail::domain& whole, double position);

/// Whether each pair is within `tolerance` of max(least_size, |expected|), or both are NaN. 0 asks for the same bits.
bool agree(const void* expected, const void* actual, harness::type element, int64_t count, double tolerance,
           double least_size);

inline constexpr std::array floor_block_bytes = {4096, 8192, 16384, 32768};

/// The plainest kernel that reads and writes that many bytes: 16-byte accesses and short-lived blocks of 256 threads.
void launch_floor(const void* x, int64_t read_bytes, void* y, int64_t written_bytes, int block_bytes,
                  cudaStream_t stream);

void launch_empty(cudaStream_t stream);

}  // namespace bench
