// The CPU runner's version of the library's header.
#pragma once

#include <driver_types.h>

#include <axisfold/detail/failure.hpp>
#include <axisfold/detail/plan/plan.hpp>

#include "runner.hpp"

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

using kernel_handle = std::function<void(const void*)>;

template <class Argument>
kernel_handle handle_of(void (*kernel)(Argument)) {
  return [kernel](const void* argument) { kernel(*static_cast<const Argument*>(argument)); };
}

inline failure find_device(int& device) {
  device = 0;
  return {};
}

/// Every feature, but so few multiprocessors that small inputs fill them.
inline failure find_limits(cudaStream_t /*stream*/, const kernel_handle& /*sample*/, bool may_overlap,
                           device_limits& limits) {
  limits = {4, 99 * 1024, max_cluster_blocks, true, may_overlap, 100};
  return {};
}

inline failure launch(const kernel_handle& kernel, void* argument, const launch_shape& shape,
                      const device_limits& device, cudaStream_t /*stream*/) {
  runner::require(shape.blocks >= 1 && shape.blocks <= max_grid_blocks && shape.blocks % shape.cluster_blocks == 0 &&
                      shape.threads >= 1 && shape.threads <= max_block_size && shape.threads % warp_size == 0 &&
                      shape.shared_bytes <= device.block_shared_bytes && shape.cluster_blocks <= device.cluster_blocks,
                  "a launch is within the device's limits");
  runner::run_grid(shape.blocks, shape.threads, shape.shared_bytes, shape.cluster_blocks, [&] { kernel(argument); });
  return {};
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
