// Operators as callers write them.
#pragma once

#include <cuda_fp16.h>

#include <cmath>
#include <cstdint>

namespace operators {

#define ANYWHERE __host__ __device__

/// Its 32 bytes change if any element is missed, repeated, or given another index. It has no finish.
struct census {
  struct state {
    std::uint64_t count;
    std::uint64_t sum;
    std::uint64_t mixed;
    std::int64_t last;
  };

  ANYWHERE static state identity() { return {0, 0, 0, -1}; }

  template <class T>
  ANYWHERE static state lift(const T& x, std::int64_t index) {
    const std::uint64_t mark =
        (static_cast<std::uint64_t>(x) + 1) * 0x9E3779B97F4A7C15U * (2 * static_cast<std::uint64_t>(index) + 1);
    return {1, mark, mark >> 7, index};
  }

  ANYWHERE static state combine(const state& a, const state& b) {
    return {a.count + b.count, a.sum + b.sum, a.mixed ^ b.mixed, a.last > b.last ? a.last : b.last};
  }
};

/// An element that is no machine word, and has no default constructor.
struct pixel {
  std::uint8_t red, green, blue;

  ANYWHERE explicit pixel(std::uint64_t bits)
      : red(static_cast<std::uint8_t>(bits)),
        green(static_cast<std::uint8_t>(bits >> 8)),
        blue(static_cast<std::uint8_t>(bits >> 16)) {}
  ANYWHERE explicit operator std::uint64_t() const {
    return std::uint64_t{red} | std::uint64_t{green} << 8 | std::uint64_t{blue} << 16;
  }
};

struct stamp {
  template <class T>
  ANYWHERE std::uint64_t operator()(const census::state& all, const T& x) const {
    return (all.sum >> 20) + all.count + static_cast<std::uint64_t>(x);
  }
};

struct welford {
  struct state {
    float count, mean, squares;
  };
  struct moments {
    float mean, variance;
  };

  ANYWHERE static state identity() { return {0, 0, 0}; }
  ANYWHERE static state lift(float x, std::int64_t /*index*/) { return {1, x, 0}; }

  ANYWHERE static state combine(state a, state b) {
    const float share = b.count / fmaxf(a.count + b.count, 1);
    const float gap = b.mean - a.mean;
    return {a.count + b.count, a.mean + gap * share, a.squares + b.squares + gap * gap * share * a.count};
  }

  ANYWHERE static moments finish(state all, std::int64_t count) {
    return {all.mean, count == 0 ? 0 : all.squares / static_cast<float>(count)};
  }
};

struct standardize {
  ANYWHERE float operator()(welford::moments line, float x) const { return (x - line.mean) / sqrtf(line.variance + 1); }
};

/// The mean of `positions`, weighted by the softmax of the line.
struct soft_argmax {
  struct state {
    float top, weight, moment;
  };

  const float* positions;

  ANYWHERE static state identity() { return {-1e30F, 0, 0}; }
  [[nodiscard]] ANYWHERE state lift(float x, std::int64_t index) const { return {x, 1, positions[index % 100]}; }

  ANYWHERE static state combine(state a, state b) {
    const float top = fmaxf(a.top, b.top);
    const float of_a = expf(a.top - top);
    const float of_b = expf(b.top - top);
    return {top, a.weight * of_a + b.weight * of_b, a.moment * of_a + b.moment * of_b};
  }

  ANYWHERE static float finish(state all, std::int64_t count) { return count == 0 ? 0 : all.moment / all.weight; }
};

struct top_two {
  struct state {
    float first, second;
  };

  ANYWHERE static state identity() { return {-INFINITY, -INFINITY}; }
  ANYWHERE static state lift(__half x, std::int64_t /*index*/) { return {__half2float(x), -INFINITY}; }
  ANYWHERE static state combine(state a, state b) {
    return {fmaxf(a.first, b.first), fmaxf(fminf(a.first, b.first), fmaxf(a.second, b.second))};
  }
};

#undef ANYWHERE

}  // namespace operators
