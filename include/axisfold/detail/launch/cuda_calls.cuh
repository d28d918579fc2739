// The way into CUDA's runtime and driver, and what becomes of their errors.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <axisfold/detail/failure.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

AXISFOLD_NO_INLINE inline failure check_cuda(cudaError_t code, const char* action) {
  if (code == cudaSuccess) return {};
  return fail({"axisfold: ", action, " failed: ", cudaGetErrorString(code), " (", cudaGetErrorName(code), ")"}, code);
}

/// The driver and the runtime give an error the same number.
inline failure check_cuda(CUresult code, const char* action) {
  return check_cuda(static_cast<cudaError_t>(code), action);
}

/// Lets this thread set things up without breaking a graph capture, its own or another thread's.
class relaxed_capture {
 public:
  relaxed_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  ~relaxed_capture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// The runtime hands out the driver's functions, so that users need not link the driver's library. Every driver that
/// can start the runtime has those of version 12.0, and nothing asks for one before the runtime has started.
inline void* driver_function(const char* name, [[maybe_unused]] unsigned version = 12000) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableLegacyStream);
#else
  cudaGetDriverEntryPoint(name, &function, cudaEnableLegacyStream);
#endif
  return function;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `member` is a name that it declares.
#define AXISFOLD_DRIVER_FUNCTION(member, name) \
  decltype(&(name)) member = reinterpret_cast<decltype(&(name))>(driver_function(#name))
// NOLINTEND(bugprone-macro-parentheses)

/// The driver knows a stream's context, which the runtime does not tell. It also leaves the caller's pending error
/// alone, which cudaFuncSetAttribute would clear and a failed allocation would replace.
struct driver_functions {
  AXISFOLD_DRIVER_FUNCTION(get_context, cuStreamGetCtx);
  AXISFOLD_DRIVER_FUNCTION(get_context_id, cuCtxGetId);
  AXISFOLD_DRIVER_FUNCTION(set_attribute, cuFuncSetAttribute);
  AXISFOLD_DRIVER_FUNCTION(create_stream, cuStreamCreate);
  AXISFOLD_DRIVER_FUNCTION(allocate, cuMemAllocFromPoolAsync);
};

#undef AXISFOLD_DRIVER_FUNCTION

inline const driver_functions& driver() {
  static const driver_functions functions{};
  return functions;
}

/// Those functions take stream 0 for the legacy stream, however the caller's file was compiled.
inline CUstream for_driver(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (stream == nullptr) return cudaStreamPerThread;
#endif
  return stream;
}

inline failure find_device(int& device) { return check_cuda(cudaGetDevice(&device), "finding the current device"); }

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
