// Attention over a graph's edges: a softmax of the edges into each node, then the weighted sum of their messages.
#include <axisfold/softmax.cuh>
#include <axisfold/sum.cuh>
#include <cmath>

#include "support.hpp"

namespace af = axisfold;

namespace {

struct weigh {
  __device__ float operator()(float message, float weight) const { return weight * message; }
};

}  // namespace

int main() {
  if (count_gpus() == 0) return skipped;
  constexpr std::size_t nodes = 500;
  constexpr std::size_t heads = 4;
  constexpr std::size_t width = 16;

  // Edges are sorted by the node that they enter. One node is a hub, and every seventh has none.
  const auto offsets = managed_array<int>(nodes + 1);
  offsets[0] = 0;
  for (std::size_t node = 0; node < nodes; ++node) {
    offsets[node + 1] = offsets[node] + (node == 3 ? 5000 : static_cast<int>(node % 7));
  }
  const auto edges = static_cast<std::size_t>(offsets[nodes]);
  const auto scores = managed_array<float>(edges * heads);
  const auto weights = managed_array<float>(edges * heads);
  const auto messages = managed_array<float>(edges * heads * width);
  const auto features = managed_array<float>(nodes * heads * width);
  for (std::size_t i = 0; i < edges * heads; ++i) scores[i] = static_cast<float>(i * 37 % 101) / 20;
  for (std::size_t i = 0; i < edges * heads * width; ++i) messages[i] = static_cast<float>(1 + i % 13);

  const af::segments by_node{offsets.get(), nodes};
  af::softmax(scores.get(), weights.get(), {edges, heads}, 0, nullptr, by_node);
  af::sum(af::map(weigh{}, messages.get(), af::tensor(weights.get(), {edges, heads, 1})), features.get(),
          {edges, heads, width}, 0, nullptr, by_node);

  check(cudaDeviceSynchronize());
  bool right = true;
  for (std::size_t i = 0; i < nodes * heads * width; ++i) {
    const std::size_t node = i / (heads * width);
    const std::size_t head = i / width % heads;
    double total = 0;
    double weighted = 0;
    for (int edge = offsets[node]; edge < offsets[node + 1]; ++edge) {
      const std::size_t at = static_cast<std::size_t>(edge) * heads + head;
      const double odds = std::exp(double{scores[at]});
      total += odds;
      weighted += odds * messages[at * width + i % width];
    }
    const double wanted = total == 0 ? 0 : weighted / total;
    right &= std::abs(features[i] - wanted) <= 2e-5 * wanted;
  }
  std::puts(right ? "Each node has the weighted sum of its messages." : "The features are wrong.");
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
