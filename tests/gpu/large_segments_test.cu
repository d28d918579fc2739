// What only a GPU can show of segments: very many elements, very many empty segments, and graphs.
#include <array>
#include <axisfold/argminmax.cuh>
#include <axisfold/sum.cuh>

#include "harness/gpu.hpp"
#include "typed.hpp"

namespace af = axisfold;
using namespace harness;
using std::int64_t;
using std::uint8_t;
using integers = std::vector<int64_t>;

TEST_CASE("Segments reach past 2^32 elements", "[segments][large]") {
  constexpr int64_t half = int64_t{1} << 31;
  constexpr int64_t size = 2 * half + 100;
  if (free_device_bytes() < size + (256 << 20)) SKIP("this GPU is too small: the test needs 4.6 GB");
  const auto x = allocate(size);
  check(cudaMemset(x.get(), 1, size));
  for (const int64_t mark : {half - 1, half + 9, size - 2}) check(cudaMemset(x.get() + mark, 3, 1));
  const device_array<int64_t> offsets({2, half + 5, half + 5, 2 * half + 7, size});
  const af::segments cuts{offsets.data(), 4};

  CHECK(written<int64_t>(4, [&](int64_t* y) { af::sum(x.get(), y, {size}, 0, nullptr, cuts); }) ==
        integers{half + 5, 0, half + 4, 95});
  CHECK(written<int64_t>(4, [&](int64_t* y) { af::argmax(x.get(), y, {size}, 0, nullptr, cuts); }) ==
        integers{half - 1, -1, half + 9, size - 2});
}

TEST_CASE("Millions of empty segments each get a result", "[segments]") {
  constexpr std::size_t count = 20'000'000;
  std::vector<int> starts(count + 1, 0);
  std::fill(starts.begin() + count / 2 + 1, starts.end(), 3);
  const device_array<int> offsets(starts);
  const device_array<uint8_t> x({1, 2, 3});
  integers wanted(count, 0);
  wanted[count / 2] = 6;
  const af::segments cuts{offsets.data(), count};
  CHECK((written<int64_t>(count, [&](int64_t* y) { af::sum(x.data(), y, {3}, 0, nullptr, cuts); }) == wanted));
}

TEST_CASE("A graph reads the offsets anew at each launch", "[segments]") {
  constexpr int size = 3'000'000;
  const device_array<uint8_t> x(std::vector<uint8_t>(size, 1));
  const device_array<int> offsets({0, 0, 0, 0});
  const auto y = output<int64_t>(3);
  const auto stream = make_stream();
  const auto graph = instantiate(capture(
      stream.get(), [&] { af::sum(x.data(), y.data(), {size}, 0, stream.get(), af::segments{offsets.data(), 3}); }));

  for (const auto& cuts : {std::array{0, 1, 2, size}, {7, size - 1, size, size}, {5, 5, 100'000, 2'000'000}}) {
    copy(offsets.data(), cuts.data(), sizeof cuts);
    check(cudaDeviceSynchronize());
    check(cudaGraphLaunch(graph.get(), stream.get()));
    check(cudaStreamSynchronize(stream.get()));
    CHECK(y.download() == integers{cuts[1] - cuts[0], cuts[2] - cuts[1], cuts[3] - cuts[2]});
  }
}
