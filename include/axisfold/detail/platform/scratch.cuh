// Scratch memory for a call that was given no workspace.
#pragma once

#include <atomic>
#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/platform/cuda_calls.cuh>
#include <memory>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A device's private memory pool. The default one returns its memory at every synchronization, and then takes 100 us
/// to allocate. Pools outlive cudaDeviceReset, and these are never destroyed, since static destructors may still call.
class scratch_pool {
 public:
  static scratch_pool& of_current_device() {
    static scratch_pool* const pools = [] {
      int devices = 0;
      check_cuda(cudaGetDeviceCount(&devices), "counting the devices");
      return new scratch_pool[static_cast<std::size_t>(devices)];
    }();
    return pools[current_device_number()];
  }

  /// For the work that follows on `stream`. Null if the device is out of memory.
  void* allocate(int64_t bytes, cudaStream_t stream) {
    CUdeviceptr memory = 0;
    const CUresult code = driver().allocate(&memory, static_cast<std::size_t>(bytes), handle(), for_driver(stream));
    if (code == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check_cuda(code, "allocating scratch");
    return reinterpret_cast<void*>(memory);  // NOLINT(performance-no-int-to-ptr)
  }

  /// For as long as `graph`, or a clone or an instance of it, exists. Allocation nodes would be simpler, but CUDA
  /// cannot clone a graph that has them, nest it, or instantiate it twice. Null if the device is out of memory.
  void* lend_to(cudaGraph_t graph, int64_t bytes) {
    void* memory = allocate_at_once(bytes);
    if (memory == nullptr) return nullptr;
    cudaUserObject_t owner = nullptr;
    check_cuda(cudaUserObjectCreate(&owner, new loan{this, memory}, take_back, 1, cudaUserObjectNoDestructorSync),
               "giving scratch to a graph");
    check_cuda(cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove), "giving scratch to a graph");
    return memory;
  }

 private:
  struct loan {
    scratch_pool* lender;
    void* memory;
    loan* next = nullptr;
  };

  /// CUDA calls this when a graph is gone, on a thread that may not call CUDA. So the memory waits in a list.
  static void CUDART_CB take_back(void* ended) {
    auto* first = static_cast<loan*>(ended);
    while (!first->lender->ended_loans_.compare_exchange_weak(first->next, first)) {
    }
  }

  void free_ended_loans(cudaStream_t stream) {
    for (const loan* ended = ended_loans_.exchange(nullptr); ended != nullptr;) {
      const loan* next = ended->next;
      cudaFreeAsync(ended->memory, stream);
      delete ended;
      ended = next;
    }
  }

  /// On a stream of its own, which has no work to wait for.
  void* allocate_at_once(int64_t bytes) {
    cudaStream_t stream = nullptr;
    const CUresult code = driver().create_stream(&stream, CU_STREAM_NON_BLOCKING);
    if (code == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
    check_cuda(code, "allocating scratch");
    const std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> owner(stream, cudaStreamDestroy);
    free_ended_loans(stream);
    void* memory = allocate(bytes, stream);
    check_cuda(cudaStreamSynchronize(stream), "allocating scratch");
    return memory;
  }

  /// Where threads race to create the pool, the first one's stays.
  cudaMemPool_t handle() {
    cudaMemPool_t known = handle_.load();
    if (known != nullptr) return known;
    cudaMemPool_t created = create();
    if (handle_.compare_exchange_strong(known, created)) return created;
    cudaMemPoolDestroy(created);
    return known;
  }

  static cudaMemPool_t create() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = current_device_number();
    cudaMemPool_t pool = nullptr;
    check_cuda(cudaMemPoolCreate(&pool, &properties), "creating the scratch pool");
    uint64_t keep_everything = UINT64_MAX;
    int order_streams = 0;
    check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything),
               "configuring the scratch pool");
    check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &order_streams),
               "configuring the scratch pool");
    return pool;
  }

  std::atomic<cudaMemPool_t> handle_{nullptr};
  std::atomic<loan*> ended_loans_{nullptr};
};

/// Device memory for the work that is enqueued on `stream`, or captured from it, during this object's life.
class pooled_scratch {
 public:
  pooled_scratch(int64_t bytes, cudaStream_t stream) : stream_(stream) {
    cudaGraph_t graph = nullptr;
    check_cuda(cudaStreamGetCaptureInfo(stream, &capture_, nullptr, &graph), "querying the stream");
    scratch_pool& pool = scratch_pool::of_current_device();
    if (capture_ == cudaStreamCaptureStatusNone) memory_ = pool.allocate(bytes, stream);
    if (capture_ == cudaStreamCaptureStatusActive) memory_ = pool.lend_to(graph, bytes);
  }
  ~pooled_scratch() {
    if (capture_ == cudaStreamCaptureStatusNone && memory_ != nullptr) cudaFreeAsync(memory_, stream_);
  }
  pooled_scratch(const pooled_scratch&) = delete;
  pooled_scratch& operator=(const pooled_scratch&) = delete;

  /// Null if the device is out of memory.
  [[nodiscard]] void* memory() const { return memory_; }

 private:
  relaxed_capture relaxed_;
  cudaStream_t stream_;
  cudaStreamCaptureStatus capture_ = cudaStreamCaptureStatusNone;
  void* memory_ = nullptr;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
