#include <algorithm>

#include "harness/gpu.hpp"
#include "kernels.hpp"

namespace bench {
namespace {

using axisfold::detail::bit_cast;
using axisfold::detail::bits_of;
using axisfold::detail::ceil_div;
using axisfold::detail::domain;
using std::uint64_t;

constexpr int threads = 256;

template <class Body>
__global__ void for_each_kernel(int64_t count, Body body) {
  for (int64_t i = int64_t{blockIdx.x} * threads + threadIdx.x; i < count; i += int64_t{gridDim.x} * threads) body(i);
}

template <class Body>
void for_each(int64_t count, Body body) {
  for_each_kernel<<<4096, threads>>>(count, body);
  harness::check(cudaDeviceSynchronize());
}

template <class T>
struct filler {
  T* x;
  data_kind kind;
  int64_t length;

  __device__ void operator()(int64_t i) const {
    uint64_t noise = static_cast<uint64_t>((kind == data_kind::runs ? i / 4096 : i) + 1) * 0x9E3779B97F4A7C15U;
    for (int round = 0; round < 2; ++round) noise = (noise ^ noise >> 31) * 0xBF58476D1CE4E5B9U;
    noise ^= noise >> 32;

    constexpr bool floating = axisfold::detail::is_floating<T>;
    if (kind == data_kind::ascending) {
      // Neighbouring bit patterns of positive numbers, so that nearly every element is a new maximum.
      const uint64_t period = uint64_t{1} << (8 * sizeof(T) - (std::is_same_v<T, bool> ? 7 : 2));
      x[i] = bit_cast<T>(static_cast<bits_of<T>>(static_cast<uint64_t>(i) % period));
    } else if (kind == data_kind::constant) {
      x[i] = static_cast<T>(1.0F);
    } else if (kind == data_kind::sorted) {
      x[i] = static_cast<T>(8.0F * static_cast<float>(i % length) / static_cast<float>(length));
    } else if (kind == data_kind::close) {
      x[i] = bit_cast<T>(
          static_cast<bits_of<T>>(bit_cast<bits_of<T>>(static_cast<T>(1.0F)) ^ (noise & (sizeof(T) > 2 ? 0xFF : 1))));
    } else if (kind == data_kind::zipf) {
      x[i] = static_cast<T>(-1.1F * logf(static_cast<float>(1 + noise % static_cast<uint64_t>(length))));
    } else if constexpr (floating) {
      const float radius = sqrtf(-2 * __logf(static_cast<float>((noise >> 40) + 1) * 0x1p-24F));
      const float normal = radius * cospif(static_cast<float>(noise & 0xFFFFFF) * 0x1p-23F);
      const bool is_nan = kind == data_kind::nans && (noise >> 24) % 8 == 0;
      const bool is_removed = kind == data_kind::sparse && (noise >> 24) % 8192 != 0;
      x[i] = static_cast<T>(is_nan ? NAN : is_removed ? -INFINITY : normal);
    } else {
      x[i] = static_cast<T>(std::is_same_v<T, bool> ? noise & 1 : noise);
    }
  }
};

struct gatherer {
  const unsigned char* first;
  unsigned char* gathered;
  int64_t element_bytes;
  domain layout;

  __device__ void operator()(int64_t byte) const {
    int64_t rest = byte / element_bytes;
    int64_t offset = 0;
    for (int axis = layout.rank - 1; axis >= 0; rest /= layout.extents[axis--]) {
      offset += rest % layout.extents[axis] * layout.strides[axis];
    }
    gathered[byte] = first[offset * element_bytes + byte % element_bytes];
  }
};

template <class T>
struct comparer {
  const T* expected;
  const T* actual;
  double tolerance;
  double least_size;
  int* differs;

  __device__ void operator()(int64_t i) const {
    if (bit_cast<bits_of<T>>(expected[i]) == bit_cast<bits_of<T>>(actual[i])) return;
    using number = std::conditional_t<sizeof(T) == 8, double, float>;
    const double wanted = static_cast<number>(expected[i]);
    const double got = static_cast<number>(actual[i]);
    const bool close = isfinite(wanted) && fabs(got - wanted) <= tolerance * fmax(least_size, fabs(wanted));
    if (tolerance == 0 || !(close || (isnan(wanted) && isnan(got)))) *differs = 1;
  }
};

/// The vectors of one side that each block moves. A shorter side is spread over the blocks in whole cache lines.
struct share {
  int64_t vectors;
  uint64_t lines_per_block;  ///< With 24 fractional bits.

  share(int64_t bytes, int64_t blocks)
      : vectors(ceil_div(bytes, 16)),
        lines_per_block(ceil_div(static_cast<uint64_t>(ceil_div(bytes, 128)) << 24, blocks)) {}

  __device__ int64_t start(unsigned block) const {
    return min(vectors, static_cast<int64_t>(block * lines_per_block >> 24) * 8);
  }
};

template <int Loads>
__global__ void floor_kernel(const uint4* x, share read, uint4* y, share written) {
  const int64_t first = read.start(blockIdx.x) + threadIdx.x;
  const int64_t end = read.start(blockIdx.x + 1);
  uint4 loaded[Loads];
#pragma unroll
  for (int i = 0; i < Loads; ++i) {
    loaded[i] = first + int64_t{i} * threads < end ? x[first + int64_t{i} * threads] : uint4{};
  }
  uint4 mixed{};
  for (const uint4& it : loaded) mixed = {mixed.x ^ it.x, mixed.y ^ it.y, mixed.z ^ it.z, mixed.w ^ it.w};

  const int64_t written_end = written.start(blockIdx.x + 1);
  for (int64_t i = written.start(blockIdx.x) + threadIdx.x; i < written_end; i += threads) y[i] = mixed;
  if ((mixed.x ^ mixed.y) == 0x5BD1E995U && (mixed.z ^ mixed.w) == 1) y[0] = mixed;  // Keeps every load alive.
}

__global__ void empty_kernel() {}

}  // namespace

void fill(void* x, harness::type element, int64_t count, data_kind kind, int64_t length) {
  visit_type(element, [&](auto zero) {
    using T = decltype(zero);
    for_each(count, filler<T>{static_cast<T*>(x), kind, length});
  });
}

harness::bytes sample(const void* x, int64_t element_bytes, const domain& whole, double position) {
  domain part = whole;
  const auto* first = static_cast<const unsigned char*>(x);
  for (int axis = 0; axis < whole.rank; ++axis) {
    if (whole.reduced[axis]) continue;
    first +=
        std::llround(position * static_cast<double>(whole.extents[axis] - 1)) * whole.strides[axis] * element_bytes;
    part.extents[axis] = 1;
  }
  harness::bytes gathered(static_cast<std::size_t>(part.size() * element_bytes));
  const auto on_device = harness::allocate(gathered.size());
  for_each(part.size() * element_bytes, gatherer{first, on_device.get(), element_bytes, part});
  harness::copy(gathered.data(), on_device.get(), gathered.size());
  return gathered;
}

bool agree(const void* expected, const void* actual, harness::type element, int64_t count, double tolerance,
           double least_size) {
  static int* const differs = [] {
    void* flag = nullptr;
    harness::check(cudaMallocHost(&flag, sizeof(int)));
    return static_cast<int*>(flag);
  }();
  *differs = 0;
  visit_type(element, [&](auto zero) {
    using T = decltype(zero);
    for_each(count, comparer<T>{static_cast<const T*>(expected), static_cast<const T*>(actual), tolerance, least_size,
                                differs});
  });
  return *differs == 0;
}

void launch_floor(const void* x, int64_t read_bytes, void* y, int64_t written_bytes, int block_bytes,
                  cudaStream_t stream) {
  const int64_t blocks = ceil_div(std::max(read_bytes, written_bytes), block_bytes);
  const auto kernel = block_bytes == 4096    ? floor_kernel<1>
                      : block_bytes == 8192  ? floor_kernel<2>
                      : block_bytes == 16384 ? floor_kernel<4>
                                             : floor_kernel<8>;
  kernel<<<static_cast<unsigned>(blocks), threads, 0, stream>>>(static_cast<const uint4*>(x), {read_bytes, blocks},
                                                                static_cast<uint4*>(y), {written_bytes, blocks});
}

void launch_empty(cudaStream_t stream) { empty_kernel<<<1, 32, 0, stream>>>(); }

}  // namespace bench
