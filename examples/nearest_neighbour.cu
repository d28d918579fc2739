// Each query's nearest point, from a matrix of dot products. |q - p|^2 is |q|^2 + |p|^2 - 2 q.p, and the first term
// does not change the winner. So the nearest point has the greatest q.p - |p|^2 / 2, which is a bias on the dot
// products.
#include <axisfold/argminmax.cuh>
#include <cmath>

#include "support.hpp"

namespace af = axisfold;

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t queries = 50;
  constexpr std::size_t points = 1000;
  const auto dots = managed_array<float>(queries * points);
  const auto penalties = managed_array<float>(points);
  const auto nearest = managed_array<int>(queries);

  // Stands in for a matrix product. The points are the whole numbers on a line, and each query is close to one of them.
  const auto query_at = [](std::size_t query) { return static_cast<float>(query * 19) + 0.25F; };
  for (std::size_t point = 0; point < points; ++point) {
    const auto place = static_cast<float>(point);
    penalties[point] = -place * place / 2;
    for (std::size_t query = 0; query < queries; ++query) dots[query * points + point] = query_at(query) * place;
  }

  af::argmax(dots.get(), nearest.get(), {queries, points}, 1, nullptr, af::bias(penalties.get(), {points}));

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t query = 0; query < queries; ++query) right &= nearest[query] == std::lround(query_at(query));
  std::printf("The point nearest to %.2f is %d.\n", query_at(7), nearest[7]);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
