// The core takes a new operation without a change to its kernels.
#include <recipe.cuh>

#include "typed.hpp"

using namespace axisfold::detail;
using harness::device_array;

TEST_CASE("The manual's recipe for a new operation works", "[extension]") {
  const device_array<int> x({0, 5, 3, 0, 0, -1});
  CHECK(harness::written<int>(2, [&](int* out) { count_nonzero(x.data(), out, {2, 3}, 1); }) == std::vector{2, 1});
  CHECK(harness::written<int>(3, [&](int* out) { count_nonzero(x.data(), out, {2, 3}, 0); }) == std::vector{0, 1, 2});
  CHECK_THROWS_AS(count_nonzero(x.data(), x.data(), {2, 3}, 2), std::invalid_argument);
}
