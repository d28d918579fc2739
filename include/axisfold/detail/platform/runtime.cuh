// All use of the CUDA runtime: describing the device, launching, and scratch memory.
#pragma once

#include <cuda_runtime.h>

#include <axisfold/detail/host/plan.hpp>
#include <axisfold/error.hpp>
#include <map>
#include <mutex>
#include <thread>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

[[noreturn]] inline void throw_cuda_error(cudaError_t code, const char* action) {
  throw cuda_error(code, std::string("axisfold: ") + action + " failed: " + cudaGetErrorString(code) + " (" +
                             cudaGetErrorName(code) + ")");
}

inline void check_cuda(cudaError_t code, const char* action) {
  if (code != cudaSuccess) throw_cuda_error(code, action);
}

/// Lets this thread use a memory pool without breaking a graph capture, its own or another thread's.
class relaxed_capture {
 public:
  relaxed_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~relaxed_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

inline int current_device_number() {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "finding the current device");
  return device;
}

/// The result of `make(device)` for the current device, computed once for each call site and device.
template <class Make>
const auto& once_per_device(Make make) {
  static std::mutex mutex;
  static auto& known = *new std::map<int, decltype(make(0))>;  // Never destroyed: static destructors may still call.
  const int device = current_device_number();
  const std::scoped_lock lock(mutex);
  const auto found = known.find(device);
  if (found != known.end()) return found->second;
  const relaxed_capture relaxed;
  return known.emplace(device, make(device)).first->second;
}

inline int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, attribute, device), "querying the device");
  return value;
}

inline cudaError_t try_set_attribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  const relaxed_capture relaxed;
  return cudaFuncSetAttribute(kernel, attribute, value);
}

/// A new thread's work. Not a lambda: a shared library would export what std::thread instantiates for that, and another
/// library's copy would use another CUDA runtime.
inline void set_attribute_on(int device, const void* kernel, cudaFuncAttribute attribute, int value,
                             cudaError_t* code) {
  *code = cudaSetDevice(device);
  if (*code == cudaSuccess) *code = try_set_attribute(kernel, attribute, value);
}

/// cudaFuncSetAttribute clears its thread's pending error, so where the caller has one, another thread calls it.
inline void set_attribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  cudaError_t code = cudaSuccess;
  if (cudaPeekAtLastError() == cudaSuccess) {
    code = try_set_attribute(kernel, attribute, value);
  } else {  // std::async is slow to compile.
    std::thread(set_attribute_on, current_device_number(), kernel, attribute, value, &code).join();
  }
  check_cuda(code, "raising a kernel's limits");
}

/// Opt-ins belong to a context, which cudaDeviceReset replaces, so they are repeated for each launch that needs them.
/// They always ask for the device's limit, so that concurrent calls cannot lower each other's.
inline void opt_in(const void* kernel, const launch_shape& shape, const device_limits& device) {
  if (shape.shared_bytes > portable_shared_bytes) {
    set_attribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, device.block_shared_bytes);
  }
  if (shape.cluster_blocks > portable_cluster_blocks) {
    set_attribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1);
  }
}

/// The largest cluster that fits even when each block fills a multiprocessor.
inline int largest_cluster(const void* kernel, const device_limits& device) {
  opt_in(kernel, {max_cluster_blocks, max_block_size, device.block_shared_bytes, max_cluster_blocks}, device);
  cudaLaunchConfig_t config{};
  config.gridDim = max_cluster_blocks;
  config.blockDim = max_block_size;
  config.dynamicSmemBytes = static_cast<std::size_t>(device.block_shared_bytes);
  int blocks = 1;
  check_cuda(cudaOccupancyMaxPotentialClusterSize(&blocks, kernel, &config), "querying the cluster size");
  return clamp(blocks, 1, max_cluster_blocks);
}

/// What the current device offers to code that was compiled like `sample`. A new GPU may be running old PTX.
template <class... Parameters>
const device_limits& current_device(void (*sample)(Parameters...)) {
  return once_per_device([kernel = reinterpret_cast<const void*>(sample)](int device) {
    cudaFuncAttributes compiled{};
    check_cuda(cudaFuncGetAttributes(&compiled, kernel), "loading a kernel");
    device_limits limits;
    limits.multiprocessors = device_attribute(cudaDevAttrMultiProcessorCount, device);
    limits.block_shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    limits.has_pools = device_attribute(cudaDevAttrMemoryPoolsSupported, device) != 0;
    limits.has_bulk_copies = compiled.ptxVersion >= 90;
    // Graphs can hold overlapping launches from CUDA 12.3 on.
    limits.overlaps_launches = compiled.ptxVersion >= 90 && CUDART_VERSION >= 12030;
    if (compiled.ptxVersion >= 90 && device_attribute(cudaDevAttrClusterLaunch, device) != 0) {
      limits.cluster_blocks = largest_cluster(kernel, limits);
    }
    return limits;
  });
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

inline bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check_cuda(cudaStreamIsCapturing(stream, &status), "querying the stream");
  return status != cudaStreamCaptureStatusNone;
}

/// A private pool, because the default one returns its memory at every synchronization and then takes 100 us to
/// allocate. It outlives cudaDeviceReset.
inline cudaMemPool_t scratch_pool() {
  return once_per_device([](int device) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    cudaMemPool_t pool = nullptr;
    check_cuda(cudaMemPoolCreate(&pool, &properties), "creating the scratch pool");
    uint64_t keep_everything = UINT64_MAX;
    int order_streams = 0;
    check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything),
               "configuring the scratch pool");
    check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &order_streams),
               "configuring the scratch pool");
    return pool;
  });
}

/// Device memory for the work that is enqueued on `stream` during this object's life.
class pooled_scratch {
 public:
  pooled_scratch(int64_t bytes, cudaStream_t stream) : stream_(stream) {
    check_cuda(cudaMallocFromPoolAsync(&memory_, static_cast<std::size_t>(bytes), scratch_pool(), stream),
               "allocating scratch");
  }
  ~pooled_scratch() { cudaFreeAsync(memory_, stream_); }
  pooled_scratch(const pooled_scratch&) = delete;
  pooled_scratch& operator=(const pooled_scratch&) = delete;

  [[nodiscard]] void* memory() const { return memory_; }

 private:
  relaxed_capture relaxed_;
  cudaStream_t stream_;
  void* memory_ = nullptr;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
