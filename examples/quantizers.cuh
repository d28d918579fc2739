// Dynamic quantization, as operators and functions for reduce_map. Each result starts with what a caller stores for the
// line, and the library's conversion to 8 bits does the saturating.
#pragma once

#include <cuda_bf16.h>

#include <cfloat>
#include <cmath>
#include <cstdint>

namespace quantizers {

inline constexpr float largest_e4m3 = 448;
inline constexpr float largest_e5m2 = 57344;

/// fmaxf would hide a NaN, and give its line an ordinary scale.
__device__ inline float greater_or_nan(float a, float b) { return a > b || std::isnan(a) ? a : b; }

/// An element is `scale` times its quantized value.
struct scaling {
  float scale;
  float factor;  ///< From an element to its quantized value.
};

/// A line of zeros still gets a positive scale, whose reciprocal is finite.
__device__ inline float at_least_normal(float scale) { return greater_or_nan(scale, FLT_MIN); }

struct greatest_magnitude {
  using state = float;

  __device__ static float identity() { return 0; }
  __device__ static float lift(float x, std::int64_t /*index*/) { return std::fabs(x); }
  __device__ static float combine(float a, float b) { return greater_or_nan(a, b); }
};

/// The scale that takes a line's greatest magnitude to `limit`.
struct tight_scale : greatest_magnitude {
  float limit;

  [[nodiscard]] __device__ scaling finish(float magnitude, std::int64_t /*count*/) const {
    const float scale = at_least_normal(magnitude / limit);
    return {scale, 1 / scale};
  }
};

/// The least power of two that keeps a line within e4m3. A rounded logarithm could be one step short.
struct power_of_two_scale : greatest_magnitude {
  __device__ static scaling finish(float magnitude, std::int64_t /*count*/) {
    int exponent = 0;
    const float fraction = std::frexp(magnitude, &exponent);
    const float power = std::ldexp(1.0F, exponent - (fraction > largest_e4m3 / 512 ? 8 : 9));
    const float scale = std::isfinite(magnitude) ? at_least_normal(power) : magnitude;
    return {scale, 1 / scale};
  }
};

struct to_fp8 {
  __device__ float operator()(scaling line, float x) const { return x * line.factor; }
};

/// A conversion to an integer truncates, so this rounds first.
struct to_int8 {
  __device__ float operator()(scaling line, float x) const { return std::rint(x * line.factor); }
};

/// Spreads a line's range, with 0 in it, over all of int8. An element is `scale * (quantized - zero_point)`.
struct range_with_zero_point {
  struct state {
    float below, above;
  };
  struct result {
    float scale, zero_point, factor;
  };

  __device__ static state identity() { return {0, 0}; }
  __device__ static state lift(float x, std::int64_t /*index*/) {
    return {greater_or_nan(-x, 0), greater_or_nan(x, 0)};
  }
  __device__ static state combine(state a, state b) {
    return {greater_or_nan(a.below, b.below), greater_or_nan(a.above, b.above)};
  }
  __device__ static result finish(state range, std::int64_t /*count*/) {
    const float scale = at_least_normal(range.below / 255 + range.above / 255);
    return {scale, std::rint(range.below / scale) - 128, 1 / scale};
  }

  __device__ float operator()(result line, float x) const { return std::rint(x * line.factor) + line.zero_point; }
};

/// The step between two layers of a transformer: add the residual, take the RMS norm, and quantize each token to e4m3.
/// The scale depends on the weights, so each element brings its own along.
struct alignas(4) weighted_sum {
  __nv_bfloat16 sum;
  __nv_bfloat16 weight;

  [[nodiscard]] __device__ float weighted() const { return __bfloat162float(sum) * __bfloat162float(weight); }
};

/// The sum is rounded here, so the norm is that of the residual as it is stored.
struct add_residual {
  __device__ weighted_sum operator()(float x, float residual, __nv_bfloat16 weight) const {
    return {__float2bfloat16(x + residual), weight};
  }
};

struct normalize_to_e4m3 {
  struct state {
    float squares, magnitude;
  };
  struct both {
    float quantized;
    __nv_bfloat16 residual;
  };

  float epsilon;

  __device__ static state identity() { return {0, 0}; }
  __device__ static state lift(weighted_sum x, std::int64_t /*index*/) {
    const float sum = __bfloat162float(x.sum);
    return {sum * sum, std::fabs(x.weighted())};
  }
  __device__ static state combine(state a, state b) {
    return {a.squares + b.squares, greater_or_nan(a.magnitude, b.magnitude)};
  }
  [[nodiscard]] __device__ scaling finish(state token, std::int64_t count) const {
    const float root = std::sqrt(token.squares / static_cast<float>(count) + epsilon);
    const float step = at_least_normal(token.magnitude / largest_e4m3);
    return {at_least_normal(step / root), 1 / step};
  }

  __device__ both operator()(scaling token, weighted_sum x) const { return {x.weighted() * token.factor, x.sum}; }
};

}  // namespace quantizers
