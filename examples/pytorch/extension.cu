// axisfold's calls as PyTorch operators. Inputs are passed as the views that they are, so nothing is copied.
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/library.h>

#include <axisfold/axisfold.cuh>

namespace af = axisfold;

namespace {

/// Calls `run(pointer, view, stream)` on the tensor's device.
template <class Run>
void with_input(const at::Tensor& x, Run run) {
  TORCH_CHECK(x.is_cuda(), "axisfold takes CUDA tensors, not ", x.device());
  const c10::cuda::CUDAGuard device(x.device());
  const auto run_as = [&](auto zero) {
    run(static_cast<const decltype(zero)*>(x.data_ptr()), af::strided(x.sizes(), x.strides()),
        c10::cuda::getCurrentCUDAStream().stream());
  };
  if (x.scalar_type() == at::kFloat) return run_as(float{});
  if (x.scalar_type() == at::kHalf) return run_as(__half{});
  TORCH_CHECK(x.scalar_type() == at::kBFloat16, "this extension takes float, half and bfloat16, not ", x.scalar_type());
  run_as(__nv_bfloat16{});
}

at::Tensor empty_without(const at::Tensor& x, int64_t dim, at::ScalarType type) {
  std::vector<int64_t> sizes = x.sizes().vec();
  if (!sizes.empty()) sizes.erase(sizes.begin() + c10::maybe_wrap_dim(dim, x.dim()));
  return at::empty(sizes, x.options().dtype(type));
}

template <bool Greatest>
at::Tensor index_of_extreme(const at::Tensor& x, int64_t dim) {
  at::Tensor index = empty_without(x, dim, at::kLong);
  with_input(x, [&](const auto* data, const af::strided& view, cudaStream_t stream) {
    auto* output = index.data_ptr<int64_t>();
    Greatest ? af::argmax(data, output, view, dim, stream) : af::argmin(data, output, view, dim, stream);
  });
  return index;
}

at::Tensor min_softmax(const at::Tensor& x, int64_t min_dim, int64_t softmax_dim) {
  at::Tensor y = empty_without(x, min_dim, x.scalar_type());
  with_input(x, [&](const auto* data, const af::strided& view, cudaStream_t stream) {
    auto* output = static_cast<std::decay_t<decltype(*data)>*>(y.data_ptr());
    af::min_softmax(data, output, view, af::reduce_axis{min_dim}, af::softmax_axis{softmax_dim}, stream);
  });
  return y;
}

void implement(torch::Library& library) {
  library.impl("argmax", &index_of_extreme<true>);
  library.impl("argmin", &index_of_extreme<false>);
  library.impl("min_softmax", &min_softmax);
}

}  // namespace

// axisfold_torch.py adds the shapes that tracing needs, and the rule for gradients.
TORCH_LIBRARY(axisfold, library) {
  library.def("argmax(Tensor x, int dim) -> Tensor");
  library.def("argmin(Tensor x, int dim) -> Tensor");
  library.def("min_softmax(Tensor x, int min_dim, int softmax_dim) -> Tensor");
}

// As a backend's kernels, these are opaque to tracing, and PyTorch resolves a lazy negation before it calls them.
TORCH_LIBRARY_IMPL(axisfold, CUDA, library) { implement(library); }

// A CPU tensor gets with_input's message.
TORCH_LIBRARY_IMPL(axisfold, CPU, library) { implement(library); }
