// Seeded random experiments: shapes, views, axes, options, tunings and awkward data.
#pragma once

#include <random>

#include "experiment.hpp"
#include "harness/knobs.hpp"

namespace harness {

class generator {
 public:
  explicit generator(unsigned seed) : random_(seed) {}

  /// Of at most about `most_elements`, with one of `operations`.
  experiment next(const std::vector<op>& operations, int64_t most_elements);

  /// With the operation and types of `model`.
  experiment next_like(const call& model, int64_t most_elements);

  /// A tuning that sends small inputs down the paths of large ones.
  axisfold::detail::tuning tiny_tuning();

  /// `count` elements that are rich in ties, or in special values, or in neither.
  bytes data(const call& what, int64_t count);

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  double fraction() { return static_cast<double>(random_() >> 11) * 0x1p-53; }

  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[random_() % choices.size()];
  }

 private:
  void choose_shape(call& what, int64_t most_elements);
  void choose_strides(call& what);
  void choose_options(experiment& it);
  void choose_execution(experiment& it);
  std::vector<int> shuffled_axes(std::size_t rank);
  bytes ordered_data(type element, int64_t count);
  bytes reals(type element, int64_t count, bool are_logits);

  std::mt19937_64 random_;
};

/// It is smaller where AXISFOLD_PORTABLE_CLUSTERS is set, since synccheck misjudges the largest clusters.
int largest_cluster();

}  // namespace harness
