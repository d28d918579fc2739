// The index of each row's greatest element. Build it with: nvcc -arch=native -I include examples/minimal.cu
#include <algorithm>
#include <axisfold/argminmax.cuh>

#include "support.hpp"

int main() {
  if (count_gpus() == 0) return skipped;
  const float rows[] = {1, 5, 2, 7, 0, 3};
  const auto x = managed_array<float>(6);
  const auto index = managed_array<int>(2);
  std::copy_n(rows, 6, x.get());

  axisfold::argmax(x.get(), index.get(), {2, 3}, 1);

  check(cudaDeviceSynchronize());
  std::printf("argmax of [[1, 5, 2], [7, 0, 3]] over axis 1: [%d, %d]\n", index[0], index[1]);
  return index[0] == 1 && index[1] == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
