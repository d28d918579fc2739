// Everything that the planner knows about a call.
#pragma once

#include <axisfold/detail/host/plan.hpp>
#include <axisfold/detail/host/settings.hpp>
#include <axisfold/detail/host/tuning.hpp>
#include <axisfold/detail/problem.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The sizes and abilities of an operator and its sink.
struct operation {
  int element_bytes = 4;
  int partial_bytes = 16;
  int accumulator_bytes = 8;  ///< For each line that a thread follows.
  int across_lanes = 1;
  int max_steps = 1 << 30;  ///< The most elements of a line that an accumulator can count.
  bool merges_atomically = false;
  bool has_spare_words = false;
  int mapped_bytes = 0;  ///< The size of an output element where each input element has one, else 0.
  int formula_bytes = 0;

  [[nodiscard]] bool maps() const { return mapped_bytes != 0; }
};

struct task {
  const problem& layout;
  operation op;
  device_limits device;
  tuning tuned;
  strategy_kind strategy = strategy_kind::fastest;
  int block_size = any_block_size;
  bool has_lengths = false;
  bool aligned_origin = true;         ///< The first element is at a multiple of vector_bytes.
  int64_t scratch_bytes = 0;          ///< The most that the plan may use.
  bool output_mirrors_input = false;  ///< A softmax has the same strides, element size and alignment on both sides.

  [[nodiscard]] int threads(int64_t preferred) const {
    if (block_size != any_block_size) return block_size;
    return static_cast<int>(clamp<int64_t>(round_up(preferred, warp_size), warp_size, max_block_size));
  }

  [[nodiscard]] int64_t filling_blocks() const { return int64_t{device.multiprocessors} * tuned.filling_blocks; }

  [[nodiscard]] int64_t balancing_blocks() const { return int64_t{device.multiprocessors} * tuned.balancing_blocks; }

  /// The threads that fill a multiprocessor, for each of as many blocks as its shared memory holds.
  [[nodiscard]] int64_t filling_threads(int64_t shared_bytes) const {
    return tuned.resident_threads /
           greater<int64_t>(device.block_shared_bytes / (shared_bytes + reserved_shared_bytes), 1);
  }

  [[nodiscard]] int64_t largest_cluster() const { return lesser(device.cluster_blocks, tuned.cluster_blocks); }

  /// Saturates, since a broadcast view can be larger than any memory.
  [[nodiscard]] int64_t bytes_of(int64_t elements) const {
    return lesser(elements, int64_t{1} << 56) * op.element_bytes;
  }
  [[nodiscard]] int64_t line_bytes() const { return bytes_of(layout.length()); }
  [[nodiscard]] int64_t input_bytes() const { return bytes_of(layout.lines * layout.length()); }

  /// Whether the input is so small that a launch is a large part of the call.
  [[nodiscard]] bool is_quick() const { return input_bytes() <= tuned.quick_input_bytes; }

  /// A block's share of the input: `preferred`, or less where that would leave multiprocessors idle.
  [[nodiscard]] int64_t block_bytes(int64_t preferred) const {
    return lesser(preferred, greater<int64_t>(input_bytes() / filling_blocks(), tuned.least_piece_bytes));
  }

  [[nodiscard]] int64_t elements_in(int64_t bytes) const { return bytes / op.element_bytes; }

  /// Whether that many elements make a multiple of `bytes`.
  [[nodiscard]] bool is_whole(int64_t elements, int64_t bytes) const { return elements % elements_in(bytes) == 0; }

  /// Whether every outer position starts on a vector, a multiple of `bytes` from the first.
  [[nodiscard]] bool aligned_outers(int64_t bytes = vector_bytes) const {
    for (int i = 0; i < layout.outer.rank; ++i) {
      if (!is_whole(layout.outer.axes[i].stride.input, bytes)) return false;
    }
    return aligned_origin;
  }

  /// Whether contiguous lines are made of whole sectors.
  [[nodiscard]] bool has_sector_rows() const {
    return aligned_outers(sector_bytes) && is_whole(layout.length(), sector_bytes);
  }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
