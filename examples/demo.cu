// Runs the headline problems, checks them against the host reference, and prints their time and bandwidth.
#include <algorithm>
#include <axisfold/axisfold.cuh>
#include <axisfold/reference.hpp>
#include <cmath>
#include <vector>

#include "support.hpp"

namespace af = axisfold;
using std::int64_t;

namespace {

/// The input, as a function of position, so that the host can remake any part of it. It has ties.
__host__ __device__ float element_at(int64_t position) {
  auto noise = static_cast<std::uint64_t>(position + 1) * 0x9E3779B97F4A7C15U;
  noise = (noise ^ noise >> 31) * 0xBF58476D1CE4E5B9U;
  return static_cast<float>(noise >> 50) / 2048 - 4;
}

__global__ void fill(float* x, int64_t count) {
  const int64_t position = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (position < count) x[position] = element_at(position);
}

cuda_array<float> device_input(int64_t count) {
  auto x = device_array<float>(count);
  fill<<<static_cast<unsigned>(count / 256 + 1), 256>>>(x.get(), count);
  return x;
}

std::vector<float> host_input(int64_t first, int64_t count, int64_t stride) {
  std::vector<float> x(count);
  for (int64_t i = 0; i < count; ++i) x[i] = element_at(first + i * stride);
  return x;
}

template <class T>
std::vector<T> download(const cuda_array<T>& array, int64_t count) {
  std::vector<T> copy(count);
  check(cudaMemcpy(copy.data(), array.get(), count * sizeof(T), cudaMemcpyDeviceToHost));
  return copy;
}

/// `wanted`, or as many as fit in most of the free memory.
int64_t batch_that_fits(int64_t wanted, int64_t bytes_each) {
  std::size_t available = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&available, &total));
  return std::clamp<int64_t>(static_cast<int64_t>(available) / 4 * 3 / bytes_each, 1, wanted);
}

template <class Call>
float milliseconds_of(Call call) {
  constexpr int repeats = 10;
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  call();
  check(cudaEventRecord(start));
  for (int i = 0; i < repeats; ++i) call();
  check(cudaEventRecord(stop));
  check(cudaEventSynchronize(stop));
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(stop));
  return milliseconds / repeats;
}

bool report(const std::string& name, float milliseconds, int64_t bytes, bool right) {
  std::printf("  %-34s %8.3f ms %7.0f GB/s   %s\n", name.c_str(), milliseconds,
              static_cast<double>(bytes) / milliseconds / 1e6, right ? "matches the reference" : "WRONG");
  return right;
}

/// Checks about a thousand evenly spread lines.
bool sample_matches(const std::vector<int64_t>& index, bool greatest, int64_t length, int64_t inner) {
  for (auto line = static_cast<int64_t>(index.size()) - 1; line >= 0;
       line -= static_cast<int64_t>(index.size()) / 1000 + 1) {
    const auto x = host_input(line / inner * inner * length + line % inner, length, inner);
    int64_t wanted = -1;
    greatest ? af::reference::argmax(x.data(), &wanted, {length}, 0)
             : af::reference::argmin(x.data(), &wanted, {length}, 0);
    if (index[line] != wanted) return false;
  }
  return true;
}

bool show_argmax_and_argmin() {
  constexpr int64_t plane = int64_t{4096} * 4095;
  const int64_t dims[] = {batch_that_fits(128, 5 * plane), 4096, 4095};
  const int64_t count = dims[0] * plane;
  const auto x = device_input(count);
  const auto index = device_array<int64_t>(plane);
  std::printf("float %lldx4096x4095, with 1000 lines of each result checked:\n", static_cast<long long>(dims[0]));

  bool right = true;
  for (const bool greatest : {true, false}) {
    int64_t inner = count;
    for (int axis = 0; axis < 3; ++axis) {
      inner /= dims[axis];
      const int64_t lines = count / dims[axis];
      check(cudaMemset(index.get(), 0xFF, lines * sizeof(int64_t)));
      const float time = milliseconds_of([&] {
        greatest ? af::argmax(x.get(), index.get(), af::shape(dims), axis)
                 : af::argmin(x.get(), index.get(), af::shape(dims), axis);
      });
      right &= report((greatest ? "argmax over axis " : "argmin over axis ") + std::to_string(axis), time,
                      4 * count + 8 * lines, sample_matches(download(index, lines), greatest, dims[axis], inner));
    }
  }
  return right;
}

bool show_min_softmax() {
  const int64_t dims[] = {batch_that_fits(128, 2'000'000), 24, 22, 30, 30};
  const int64_t outputs = dims[0] * 24 * 30 * 30;
  const auto x = device_input(22 * outputs);
  const auto y = device_array<float>(outputs);
  std::printf("float %lldx24x22x30x30, with every result checked:\n", static_cast<long long>(dims[0]));

  const af::reduce_axis depth{2};
  const af::softmax_axis channels{1};
  check(cudaMemset(y.get(), 0xFF, outputs * sizeof(float)));
  const float time = milliseconds_of([&] { af::min_softmax(x.get(), y.get(), af::shape(dims), depth, channels); });
  std::vector<float> wanted(outputs);
  af::reference::min_softmax(host_input(0, 22 * outputs, 1).data(), wanted.data(), af::shape(dims), depth, channels);
  const auto close = [](float a, float b) { return std::abs(a - b) <= 2e-5F * a; };
  return report("min over axis 2, softmax over 1", time, outputs * 23 * 4,
                std::equal(wanted.begin(), wanted.end(), download(y, outputs).begin(), close));
}

void show_host_reference() {
  const float x[] = {1, 5, 2, 7, 0, 3};
  int index[2] = {};
  float y[2] = {};
  std::puts("This is the HOST REFERENCE on x = [[1, 5, 2], [7, 0, 3]]. No kernel runs, and nothing is timed.");
  af::reference::argmax(x, index, {2, 3}, 1);
  std::printf("  argmax over axis 1:              [%d, %d]\n", index[0], index[1]);
  af::reference::argmin(x, index, {2, 3}, 1);
  std::printf("  argmin over axis 1:              [%d, %d]\n", index[0], index[1]);
  af::reference::min_softmax(x, y, {2, 3}, af::reduce_axis{1}, af::softmax_axis{0});
  std::printf("  min over axis 1, softmax over 0: [%.4f, %.4f]\n", y[0], y[1]);
}

}  // namespace

int main() {
  if (count_gpus() == 0) {
    show_host_reference();
    return EXIT_SUCCESS;
  }
  cudaDeviceProp device{};
  check(cudaGetDeviceProperties(&device, 0));
  std::printf("axisfold on %s\n", device.name);
  // The small problem comes first: the driver wipes freed memory in the background, which would slow it.
  const bool probabilities_match = show_min_softmax();
  return show_argmax_and_argmin() && probabilities_match ? EXIT_SUCCESS : EXIT_FAILURE;
}
