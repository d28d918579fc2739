// The CPU runner's version of the library's header.
#pragma once

#include <axisfold/detail/host/plan.hpp>
#include <axisfold/error.hpp>

#include "runner.hpp"

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

inline int current_device_number() { return 0; }

/// Every feature, but so few multiprocessors that small inputs fill them.
template <class Kernel>
device_limits limits_of(cudaStream_t /*stream*/, Kernel /*sample*/) {
  return {4, 99 * 1024, max_cluster_blocks, true, true, true};
}

template <class Arguments>
void launch(void (*kernel)(Arguments), const Arguments& arguments, const launch_shape& shape,
            const device_limits& device, cudaStream_t /*stream*/) {
  runner::require(shape.blocks >= 1 && shape.blocks <= max_grid_blocks && shape.blocks % shape.cluster_blocks == 0 &&
                      shape.threads >= 1 && shape.threads <= max_block_size && shape.threads % warp_size == 0 &&
                      shape.shared_bytes <= device.block_shared_bytes && shape.cluster_blocks <= device.cluster_blocks,
                  "a launch is within the device's limits");
  runner::run_grid(shape.blocks, shape.threads, shape.shared_bytes, shape.cluster_blocks, [&] { kernel(arguments); });
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
