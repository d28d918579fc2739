// Scratch memory for a call that was given no workspace.
#pragma once

#include <atomic>
#include <axisfold/detail/arithmetic.hpp>
#include <axisfold/detail/launch/cuda_calls.cuh>
#include <axisfold/options.hpp>
#include <memory>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A device's private memory pool. The default one returns its memory at every synchronization, and then takes 100 us
/// to allocate. Pools outlive cudaDeviceReset, and these are never destroyed, since static destructors may still call.
class scratch_pool {
 public:
  /// The runtime has started, so it can count its devices.
  static scratch_pool& of(int device) {
    static scratch_pool* const pools = [] {
      int devices = 0;
      cudaGetDeviceCount(&devices);
      return new scratch_pool[static_cast<std::size_t>(devices)];
    }();
    return pools[device];
  }

  /// Allocates for the work that follows on `stream`. If the device is out of memory, `memory` stays null.
  failure allocate(int64_t bytes, cudaStream_t stream, void*& memory) {
    if (handle_.load() == nullptr) {
      AXISFOLD_TRY(create());
    }
    CUdeviceptr address = 0;
    const CUresult code =
        driver().allocate(&address, static_cast<std::size_t>(bytes), handle_.load(), for_driver(stream));
    if (code == CUDA_SUCCESS) memory = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    return unless_out_of_memory(code);
  }

  /// The same, for as long as `graph`, or a clone or an instance of it, exists. Allocation nodes would be simpler, but
  /// CUDA cannot clone a graph that has them, nest it, or instantiate it twice.
  failure lend_to(cudaGraph_t graph, int64_t bytes, void*& memory) {
    AXISFOLD_TRY(allocate_at_once(bytes, memory));
    if (memory == nullptr) return {};
    cudaUserObject_t owner = nullptr;
    AXISFOLD_TRY(
        check_cuda(cudaUserObjectCreate(&owner, new loan{this, memory}, take_back, 1, cudaUserObjectNoDestructorSync),
                   "giving scratch to a graph"));
    return check_cuda(cudaGraphRetainUserObject(graph, owner, 1, cudaGraphUserObjectMove), "giving scratch to a graph");
  }

  /// Gives the device back the memory of the graphs that are gone. If there is no stream to be had for that, it waits
  /// for the next call.
  void free_ended_loans() {
    if (ended_loans_.load(std::memory_order_relaxed) == nullptr) return;
    const relaxed_capture relaxed;
    idle_stream stream;
    if (stream.create() != CUDA_SUCCESS) return;
    for (const loan* ended = ended_loans_.exchange(nullptr); ended != nullptr;) {
      const loan* next = ended->next;
      cudaFreeAsync(ended->memory, stream.get());
      delete ended;
      ended = next;
    }
    cudaStreamSynchronize(stream.get());
    cudaMemPoolTrimTo(handle_.load(), workspace_bytes());
  }

 private:
  /// A stream that has no work to wait for.
  class idle_stream {
   public:
    CUresult create() {
      cudaStream_t stream = nullptr;
      const CUresult code = driver().create_stream(&stream, CU_STREAM_NON_BLOCKING);
      if (code == CUDA_SUCCESS) owner_.reset(stream);  // A failure may leave a handle that is not valid.
      return code;
    }
    [[nodiscard]] cudaStream_t get() const { return owner_.get(); }

   private:
    std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> owner_{nullptr, cudaStreamDestroy};
  };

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

  static failure unless_out_of_memory(CUresult code) {
    return code == CUDA_ERROR_OUT_OF_MEMORY ? failure{} : check_cuda(code, "allocating scratch");
  }

  failure allocate_at_once(int64_t bytes, void*& memory) {
    idle_stream stream;
    if (const CUresult code = stream.create(); code != CUDA_SUCCESS) return unless_out_of_memory(code);
    AXISFOLD_TRY(allocate(bytes, stream.get(), memory));
    return check_cuda(cudaStreamSynchronize(stream.get()), "allocating scratch");
  }

  /// Where threads race to create the pool, the first one's stays.
  failure create() {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    cudaMemPool_t pool = nullptr;
    uint64_t keep_everything = UINT64_MAX;
    int order_streams = 0;
    const char* action = "creating the scratch pool";
    AXISFOLD_TRY(find_device(properties.location.id));
    AXISFOLD_TRY(check_cuda(cudaMemPoolCreate(&pool, &properties), action));
    AXISFOLD_TRY(check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_everything), action));
    AXISFOLD_TRY(
        check_cuda(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &order_streams), action));
    if (cudaMemPool_t none = nullptr; !handle_.compare_exchange_strong(none, pool)) cudaMemPoolDestroy(pool);
    return {};
  }

  std::atomic<cudaMemPool_t> handle_{nullptr};
  std::atomic<loan*> ended_loans_{nullptr};
};

/// Device memory for the work that is enqueued on `stream`, or captured from it, during this object's life.
class pooled_scratch {
 public:
  explicit pooled_scratch(cudaStream_t stream) : stream_(stream) {}
  ~pooled_scratch() {
    if (owned_ == nullptr) return;
    const relaxed_capture relaxed;
    cudaFreeAsync(owned_, stream_);
  }
  pooled_scratch(const pooled_scratch&) = delete;
  pooled_scratch& operator=(const pooled_scratch&) = delete;

  /// If the device is out of memory, `memory` stays null.
  failure allocate(int64_t bytes, void*& memory) {
    const relaxed_capture relaxed;
    int device = 0;
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaGraph_t graph = nullptr;
    AXISFOLD_TRY(find_device(device));
    AXISFOLD_TRY(check_cuda(cudaStreamGetCaptureInfo(stream_, &capture, nullptr, &graph), "querying the stream"));
    if (capture == cudaStreamCaptureStatusActive) return scratch_pool::of(device).lend_to(graph, bytes, memory);
    AXISFOLD_TRY(scratch_pool::of(device).allocate(bytes, stream_, owned_));
    memory = owned_;
    return {};
  }

 private:
  cudaStream_t stream_;
  void* owned_ = nullptr;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
