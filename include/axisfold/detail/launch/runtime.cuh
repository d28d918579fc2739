// Finds out what a stream's kernels may use, and launches them.
#pragma once

#include <axisfold/detail/device/intrinsics.cuh>
#include <axisfold/detail/launch/cuda_calls.cuh>
#include <axisfold/detail/launch/scratch.cuh>
#include <axisfold/detail/plan/plan.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

using kernel_handle = const void*;

template <class Argument>
kernel_handle handle_of(void (*kernel)(Argument)) {
#if CUDART_VERSION < 12010
  static_assert(
      sizeof(Argument) <= 4096,
      "axisfold: the functions and operators of this call hold too much for CUDA 12.0; let them hold pointers");
#endif
  return reinterpret_cast<kernel_handle>(kernel);
}

/// This also starts the runtime on the calling thread, which the driver's functions need.
inline failure load_kernel(kernel_handle kernel, CUfunction& function) {
  return check_cuda(cudaGetFuncBySymbol(&function, kernel), "loading a kernel");
}

AXISFOLD_NO_INLINE inline failure raise_limit(kernel_handle kernel, CUfunction_attribute attribute, int value) {
  const relaxed_capture relaxed;
  CUfunction function = nullptr;
  AXISFOLD_TRY(load_kernel(kernel, function));
  return check_cuda(driver().set_attribute(function, attribute, value), "raising a kernel's limits");
}

/// Opt-ins belong to a context, which cudaDeviceReset replaces, so they are repeated for each launch that needs them.
/// They always ask for the device's limit, so that concurrent calls cannot lower each other's.
inline failure opt_in(kernel_handle kernel, const launch_shape& shape, const device_limits& device) {
  if (shape.shared_bytes > portable_shared_bytes) {
    AXISFOLD_TRY(raise_limit(kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, device.block_shared_bytes));
  }
  if (shape.cluster_blocks <= portable_cluster_blocks) return {};
  return raise_limit(kernel, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

/// Finds the largest cluster that fits even when each block fills a multiprocessor. It depends on the stream, since a
/// green context has only some of the multiprocessors.
AXISFOLD_SELDOM inline failure query_cluster_limit(cudaStream_t stream, kernel_handle kernel, device_limits& device) {
  AXISFOLD_TRY(
      opt_in(kernel, {max_cluster_blocks, max_block_size, device.block_shared_bytes, max_cluster_blocks}, device));
  cudaLaunchConfig_t config{};
  config.gridDim = max_cluster_blocks;
  config.blockDim = max_block_size;
  config.dynamicSmemBytes = static_cast<std::size_t>(device.block_shared_bytes);
  config.stream = stream;
  int blocks = 1;
  AXISFOLD_TRY(check_cuda(cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config), "querying the cluster size"));
  device.cluster_blocks = clamp(blocks, 1, max_cluster_blocks);
  return {};
}

/// A green context has only some of the device's multiprocessors. Toolkits before 12.5 cannot ask.
inline std::optional<int> multiprocessors_of_green_context([[maybe_unused]] CUcontext context) {
#if CUDART_VERSION >= 12050
  const auto get_resource =
      reinterpret_cast<decltype(&cuCtxGetDevResource)>(driver_function("cuCtxGetDevResource", 12040));
  CUdevResource resource{};
  if (get_resource(context, &resource, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
    return static_cast<int>(resource.sm.smCount);
  }
#endif
  return std::nullopt;
}

AXISFOLD_SELDOM inline failure query_limits(int device, CUcontext context, cudaStream_t stream, kernel_handle kernel,
                                            device_limits& limits) {
  const relaxed_capture relaxed;
  int driver_version = 0;
  cudaFuncAttributes compiled{};
  AXISFOLD_TRY(check_cuda(cudaDriverGetVersion(&driver_version), "querying the driver"));
  AXISFOLD_TRY(check_cuda(cudaFuncGetAttributes(&compiled, kernel), "loading a kernel"));
  cudaError_t code = cudaSuccess;
  const auto attribute = [&](cudaDeviceAttr which) {
    int value = 0;
    if (code == cudaSuccess) code = cudaDeviceGetAttribute(&value, which, device);
    return value;
  };

  // The code decides, not the device: a new GPU may be running old PTX.
  const bool built_for_sm90 = compiled.ptxVersion >= 90;
  const bool has_clusters = built_for_sm90 && attribute(cudaDevAttrClusterLaunch) != 0;
  limits.multiprocessors = attribute(cudaDevAttrMultiProcessorCount);
  limits.block_shared_bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  const int64_t bits_per_millisecond =
      2 * int64_t{attribute(cudaDevAttrMemoryClockRate)} * attribute(cudaDevAttrGlobalMemoryBusWidth);
  limits.bytes_per_nanosecond = static_cast<int>(greater<int64_t>(bits_per_millisecond / 8'000'000, 100));
  limits.has_pools = attribute(cudaDevAttrMemoryPoolsSupported) != 0;
  limits.overlaps_launches = built_for_sm90 && driver_version >= 12030;  // Older drivers cannot capture the overlap.
  AXISFOLD_TRY(check_cuda(code, "querying the device"));
  if (driver_version >= 12040) {
    limits.multiprocessors = multiprocessors_of_green_context(context).value_or(limits.multiprocessors);
  }
  return has_clusters ? query_cluster_limit(stream, kernel, limits) : failure{};
}

/// Finds what the context of `stream` offers to code that was compiled like `sample`. Each thread remembers the answers
/// for the contexts that it has used, so calls share no lock.
inline failure find_limits(cudaStream_t stream, kernel_handle sample, bool may_overlap, device_limits& limits) {
  struct answer {
    bool known;
    unsigned long long context_id;
    device_limits limits;
    scratch_pool* pool;
  };
  constexpr int remembered = 32;
  thread_local answer answers[remembered] = {};

  CUfunction loaded = nullptr;
  CUcontext context = nullptr;
  unsigned long long context_id = 0;
  AXISFOLD_TRY(load_kernel(sample, loaded));
  AXISFOLD_TRY(check_cuda(driver().get_context(for_driver(stream), &context), "finding the stream's context"));
  AXISFOLD_TRY(check_cuda(driver().get_context_id(context, &context_id), "finding the stream's context"));

  answer& slot = answers[context_id % remembered];
  if (!slot.known || slot.context_id != context_id) {
    int device = 0;
    AXISFOLD_TRY(find_device(device));
    AXISFOLD_TRY(query_limits(device, context, stream, sample, limits));
    slot = {true, context_id, limits, &scratch_pool::of(device)};
  }
  limits = slot.limits;
  limits.overlaps_launches &= may_overlap;
  slot.pool->free_ended_loans();  // Every call comes by here, also one that needs no scratch.
  return {};
}

AXISFOLD_NO_INLINE inline failure launch(kernel_handle kernel, void* argument, const launch_shape& shape,
                                         const device_limits& device, cudaStream_t stream) {
  AXISFOLD_TRY(opt_in(kernel, shape, device));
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
  return check_cuda(cudaLaunchKernelExC(&config, kernel, &argument), "launching a kernel");
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
