// cuDNN's softmax, over the channels of (outer, length, inner, 1).
#include <cudnn.h>

#include "rivals.hpp"

namespace bench {
namespace {

using harness::type;

void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

}  // namespace

bool cudnn_applies(const workload& work) {
  const harness::call& what = work.what;
  const bool is_softmax = what.maps() && what.is_softmax_family();
  return is_softmax && what.element != type::f64 && is_plain(work) && what.input().size() <= INT32_MAX;
}

contender cudnn_call(const workload& work) {
  const harness::call& what = work.what;
  cudnnHandle_t created_handle = nullptr;
  check(cudnnCreate(&created_handle));
  const std::shared_ptr<cudnnContext> handle(created_handle, cudnnDestroy);
  cudnnTensorDescriptor_t created_tensor = nullptr;
  check(cudnnCreateTensorDescriptor(&created_tensor));
  const std::shared_ptr<cudnnTensorStruct> tensor(created_tensor, cudnnDestroyTensorDescriptor);

  const auto inner = static_cast<int>(inner_extent(what));
  const cudnnDataType_t element = what.element == type::f32   ? CUDNN_DATA_FLOAT
                                  : what.element == type::f16 ? CUDNN_DATA_HALF
                                                              : CUDNN_DATA_BFLOAT16;
  check(cudnnSetTensor4dDescriptor(tensor.get(), CUDNN_TENSOR_NCHW, element,
                                   static_cast<int>(what.input().lines()) / inner,
                                   static_cast<int>(what.input().length()), inner, 1));
  const auto algorithm = what.is_logarithmic() ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE;
  return {[=](const harness::operands& memory, cudaStream_t stream) {
    const float one = 1;
    const float zero = 0;
    check(cudnnSetStream(handle.get(), stream));
    check(cudnnSoftmaxForward(handle.get(), algorithm, CUDNN_SOFTMAX_MODE_CHANNEL, &one, tensor.get(), memory.x, &zero,
                              tensor.get(), memory.values));
  }};
}

}  // namespace bench
