// A softmax with an attention sink: one more logit for each head, which takes its share of the probability and has no
// output.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>

namespace sinks {

struct alignas(8) logit_and_sink {
  float logit;
  float sink;
};

/// Padding becomes -inf here. `lengths` would remove it, and a row of nothing else would then never see its sink.
struct scale_and_pad {
  float scale;  ///< It is for the scores alone.

  __device__ logit_and_sink operator()(float score, float sink, int length, std::int64_t key) const {
    return {key < length ? scale * score : -INFINITY, sink};
  }
};

/// Every element carries the sink, but it joins the sum only in `finish`, and so once however the row is split.
struct softmax {
  struct state {
    float top, sum, sink;
  };
  struct result {
    float logsumexp, top, reciprocal;
  };

  // A finite top keeps -inf from being subtracted from itself.
  __device__ static state identity() { return {-FLT_MAX, 0, -INFINITY}; }
  __device__ static state lift(logit_and_sink x, std::int64_t /*index*/) {
    const float top = std::fmax(x.logit, -FLT_MAX);
    return {top, std::exp(x.logit - top), x.sink};
  }
  __device__ static state combine(state a, state b) {
    const float top = std::fmax(a.top, b.top);
    return {top, a.sum * std::exp(a.top - top) + b.sum * std::exp(b.top - top), std::fmax(a.sink, b.sink)};
  }
  __device__ static result finish(state row, std::int64_t /*count*/) {
    const state all = combine(row, lift({row.sink, row.sink}, 0));
    return {all.top + std::log(all.sum), all.top, 1 / all.sum};
  }

  __device__ float operator()(result row, logit_and_sink x) const {
    return std::exp(x.logit - row.top) * row.reciprocal;
  }
};

}  // namespace sinks
