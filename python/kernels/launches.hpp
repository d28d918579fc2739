// axisfold's calls on arrays whose element type is only known at run time. The .cu files define them without PyTorch's
// headers, a few each, so that they compile quickly and side by side.
#pragma once

#include <driver_types.h>

#include <axisfold/line_values.hpp>
#include <optional>

namespace axisfold_torch {

namespace af = axisfold;
using std::int64_t;

enum class element : std::uint8_t { f32, f64, f16, bf16, boolean, u8, i8, i16, i32, i64 };

struct array {
  void* data;
  element type;
  af::strided layout;

  template <class T>
  [[nodiscard]] T* as() const {
    return static_cast<T*>(data);
  }
  template <class T>
  [[nodiscard]] af::tensor<T> tensor() const {
    return {as<T>(), layout};
  }
};

/// What every call has. Its outputs are dense.
struct call {
  array x;
  af::axes axes;
  cudaStream_t stream;
  af::workspace scratch;
};

struct filters {
  double scale;
  const float* line_scales;  ///< Null for `scale`.
  af::top_k top_k;
  af::top_p top_p;
  af::min_p min_p;
};

struct labels {
  af::tensor<int64_t> targets;
  af::ignore_index ignored;
  af::label_smoothing smoothing;
};

namespace launch {

void index_of_extreme(const call& on, bool greatest, int64_t* index);
void extreme(const call& on, bool greatest, void* value);
void topk(const call& on, int64_t k, bool greatest, void* value, int64_t* index);
template <bool Logarithmic>
void softmax(const call& on, const array& y);
template <bool Logarithmic>
void softmax_backward(const call& on, const array& dy, const array& dx);
void logsumexp(const call& on, void* value);
/// The axes are the minimum's and the softmax's.
void min_softmax(const call& on, void* y);
void min_softmax_to_float(const call& on, float* y);
void sample(const call& on, const array& uniforms, const filters& given, int64_t* index);
/// Losses and weights are float, or double for double.
void cross_entropy(const call& on, const labels& given, void* losses);
void cross_entropy_gradient(const call& on, const labels& given, const array& weights, void* losses, void* dx);
/// Adds up the losses in `on`, and if it `averages`, divides by the count of targets that are not ignored.
void total_loss(const call& on, const labels& given, bool averages, const array& total);

}  // namespace launch
}  // namespace axisfold_torch
