// axisfold's calls on arrays whose element type is only known at run time. The .cu files define them without PyTorch's
// headers, a few each, so that they compile quickly and side by side.
#pragma once

#include <driver_types.h>

#include <axisfold/line_values.hpp>
#include <axisfold/shard.hpp>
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

/// At most one of the tensors is there. A bias has the input's type, which is not double.
struct logit_terms {
  double scale;
  std::optional<array> bias;
  std::optional<array> mask;
};

struct labels {
  af::tensor<int64_t> targets;
  af::ignore_index ignored;
  af::label_smoothing smoothing;
  std::optional<array> class_weights;
  int64_t classes;
};

enum class softmax_kind : std::uint8_t { plain, logarithmic, logsumexp };
enum class segment_reduction : std::uint8_t { sum, mean, max, min };

namespace launch {

/// `value` may be null.
void index_of_extreme(const call& on, bool greatest, void* value, int64_t* index);
void extreme(const call& on, bool greatest, void* value);
void range(const call& on, void* least, void* greatest);
void sum(const call& on, bool averages, void* value);
void var_mean(const call& on, double correction, void* variance, void* mean);

template <bool Logarithmic>
void softmax(const call& on, double scale, const array& y);
template <bool Logarithmic>
void softmax_backward(const call& on, double scale, const array& dy, const array& dx);
void logsumexp(const call& on, double scale, void* value);
/// For terms that have a tensor.
template <softmax_kind Kind>
void softmax_with(const call& on, const logit_terms& terms, void* y);
/// The axes are the minimum's and the softmax's.
void min_softmax(const call& on, void* y);
void min_softmax_to_float(const call& on, float* y);

void topk(const call& on, int64_t k, bool greatest, void* value, int64_t* index);
void topk_softmax(const call& on, int64_t k, double scale, bool logarithmic, bool renormalizes, void* y,
                  int64_t* index);
void argmax_logprob(const call& on, double scale, int64_t* index, void* logprob);
void filtered_softmax(const call& on, const filters& given, bool logarithmic, void* y);
/// `Mask` is an af::bit_mask, or nothing.
template <class... Mask>
void sample(const call& on, const array& uniforms, const filters& given, int64_t* index, Mask... mask);

void segment_reduce(const call& on, const af::segments& cuts, segment_reduction wanted, void* value);
void segment_softmax(const call& on, const af::segments& cuts, void* y);

// Losses and line weights are float, or double for double. Class weights have that type or the input's. `Step` is a
// step on a shard, or nothing. Without one, class weights do not go with smoothing; with one, smoothing needs them.

template <class... Step>
void cross_entropy(const call& on, const labels& given, void* losses, Step... step);
template <class... Step>
void cross_entropy_gradient(const call& on, const labels& given, const array& weights, void* losses, const array& dx,
                            Step... step);
/// Adds up the losses in `on`, each times `share`. That is 1, or if it `averages`, 1 over the weight of all targets.
/// Class weights have the type of `total`.
void total_loss(const call& on, const labels& given, bool averages, const array& total, void* share);
/// The gradient's weight for each line: the one number of `incoming`, times `share`. PyTorch's own product would keep
/// the host twice as long.
void line_weight(cudaStream_t stream, const array& incoming, const void* share, void* weight);

}  // namespace launch
}  // namespace axisfold_torch
