// A call's launch overlaps the kernel before it, so each of its kernels has to wait before it reads.
#include <axisfold/detail/device/intrinsics.cuh>
#include <catch2/catch_test_macros.hpp>

#include "callers.hpp"

using namespace harness;

namespace {

/// Lets the next kernel start, and copies only once that has had time to read.
__global__ void copy_late(unsigned char* to, const unsigned char* from, std::size_t size) {
  axisfold::detail::admit_next_kernel();
  for (int pause = 0; pause < 20; ++pause) __nanosleep(10'000);
  for (std::size_t i = threadIdx.x; i < size; i += blockDim.x) to[i] = from[i];
}

}  // namespace

TEST_CASE("Every kind of plan waits for a kernel that has let it start early", "[execution]") {
  verify_every_kind([](const call& it, const operands& memory) {
    const auto stream = make_stream();
    const withheld_input input(it, memory);
    check(cudaDeviceSynchronize());
    input.restore_by([&](unsigned char* to, const unsigned char* from, std::size_t size) {
      copy_late<<<1, 1024, 0, stream.get()>>>(to, from, size);
    });
    run_on_device(it, memory, stream.get());
    check(cudaStreamSynchronize(stream.get()));
  });
}
