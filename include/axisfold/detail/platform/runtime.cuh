// Finds out what a stream's kernels may use, and launches them.
#pragma once

#include <axisfold/detail/host/plan.hpp>
#include <axisfold/detail/platform/cuda_calls.cuh>
#include <axisfold/detail/platform/intrinsics.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// This also starts the runtime on the calling thread, which the driver's functions need.
inline CUfunction load_kernel(const void* kernel) {
  cudaFunction_t function = nullptr;
  check_cuda(cudaGetFuncBySymbol(&function, kernel), "loading a kernel");
  return function;
}

/// Opt-ins belong to a context, which cudaDeviceReset replaces, so they are repeated for each launch that needs them.
/// They always ask for the device's limit, so that concurrent calls cannot lower each other's.
inline void opt_in(const void* kernel, const launch_shape& shape, const device_limits& device) {
  const auto raise = [&](CUfunction_attribute attribute, int value) {
    const relaxed_capture relaxed;
    check_cuda(driver().set_attribute(load_kernel(kernel), attribute, value), "raising a kernel's limits");
  };
  if (shape.shared_bytes > portable_shared_bytes) {
    raise(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, device.block_shared_bytes);
  }
  if (shape.cluster_blocks > portable_cluster_blocks) raise(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

/// The largest cluster that fits even when each block fills a multiprocessor. It depends on the stream, since a green
/// context has only some of the multiprocessors.
inline int largest_cluster(cudaStream_t stream, const void* kernel, const device_limits& device) {
  opt_in(kernel, {max_cluster_blocks, max_block_size, device.block_shared_bytes, max_cluster_blocks}, device);
  cudaLaunchConfig_t config{};
  config.gridDim = max_cluster_blocks;
  config.blockDim = max_block_size;
  config.dynamicSmemBytes = static_cast<std::size_t>(device.block_shared_bytes);
  config.stream = stream;
  int blocks = 1;
  check_cuda(cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config), "querying the cluster size");
  return clamp(blocks, 1, max_cluster_blocks);
}

inline device_limits query_limits(cudaStream_t stream, const void* kernel) {
  const relaxed_capture relaxed;
  const auto attribute = [device = current_device_number()](cudaDeviceAttr which) {
    int value = 0;
    check_cuda(cudaDeviceGetAttribute(&value, which, device), "querying the device");
    return value;
  };
  cudaFuncAttributes compiled{};
  check_cuda(cudaFuncGetAttributes(&compiled, kernel), "loading a kernel");
  int driver_version = 0;
  check_cuda(cudaDriverGetVersion(&driver_version), "querying the driver");

  // The code decides, not the device: a new GPU may be running old PTX.
  const bool built_for_sm90 = compiled.ptxVersion >= 90;
  const bool emulates_bulk_copies = bulk_copies_name_the_cluster && attribute(cudaDevAttrComputeCapabilityMajor) == 12;
  device_limits limits;
  limits.multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
  limits.block_shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  limits.has_pools = attribute(cudaDevAttrMemoryPoolsSupported) != 0;
  limits.has_bulk_copies = built_for_sm90 && !emulates_bulk_copies;
  limits.overlaps_launches = built_for_sm90 && driver_version >= 12030;  // Older drivers cannot capture the overlap.
  if (built_for_sm90 && attribute(cudaDevAttrClusterLaunch) != 0) {
    limits.cluster_blocks = largest_cluster(stream, kernel, limits);
  }
  return limits;
}

/// What the context of `stream` offers to code that was compiled like `sample`. Each thread remembers the answers for
/// the contexts that it has used, so calls share no lock.
template <class Arguments>
device_limits limits_of(cudaStream_t stream, void (*sample)(Arguments)) {
  struct answer {
    bool known;
    unsigned long long context_id;
    device_limits limits;
  };
  constexpr int remembered = 32;
  thread_local answer answers[remembered] = {};

  const auto* kernel = reinterpret_cast<const void*>(sample);
  load_kernel(kernel);
  CUcontext context = nullptr;
  unsigned long long context_id = 0;
  check_cuda(driver().get_context(for_driver(stream), &context), "finding the stream's context");
  check_cuda(driver().get_context_id(context, &context_id), "finding the stream's context");

  answer& slot = answers[context_id % remembered];
  if (!slot.known || slot.context_id != context_id) slot = {true, context_id, query_limits(stream, kernel)};
  return slot.limits;
}

template <class Arguments>
void launch(void (*kernel)(Arguments), const Arguments& arguments, const launch_shape& shape,
            const device_limits& device, cudaStream_t stream) {
  opt_in(reinterpret_cast<const void*>(kernel), shape, device);
  cudaLaunchAttribute attributes[2] = {};
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(shape.blocks);
  config.blockDim = static_cast<unsigned>(shape.threads);
  config.dynamicSmemBytes = static_cast<std::size_t>(shape.shared_bytes);
  config.stream = stream;
  config.attrs = attributes;
  if (device.overlaps_launches) {
    cudaLaunchAttribute& overlap = attributes[config.numAttrs++];
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
  }
  if (shape.cluster_blocks > 1) {
    cudaLaunchAttribute& cluster = attributes[config.numAttrs++];
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {static_cast<unsigned>(shape.cluster_blocks), 1, 1};
  }
  check_cuda(cudaLaunchKernelEx(&config, kernel, arguments), "launching a kernel");
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
