// Everything that the planner knows about a call.
#pragma once

#include <axisfold/detail/contract/controls.hpp>
#include <axisfold/detail/plan/plan.hpp>
#include <axisfold/detail/plan/tuning.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// The lines of the caller's tensor that a source folds, one for each of its elements.
struct folded_lines {
  int64_t length = 0;  ///< 0 where the source does not fold.
  int64_t pitch = 0;   ///< How many of them lie side by side.
  int misalignment = 0;
};

/// The operands of a load step that tiles take through shared memory, beside the input.
struct staged_operands {
  int count = 0;
  int bytes = 0;  ///< Of an element of each.
  int narrowest = vector_bytes;

  void add(int element_bytes) { *this = {count + 1, bytes + element_bytes, lesser(narrowest, element_bytes)}; }
};

/// What the columns kernels of a job can do.
struct column_traits {
  int widest_load = 0;        ///< In bytes. It is 0 where the job has no such kernels.
  int accumulator_bytes = 0;  ///< For each line.
  int max_steps = 1 << 30;    ///< The most rows of one thread.
};

/// The sizes and abilities of a job's source, operator and store. Misalignments are bytes past a vector's boundary.
struct job_traits {
  int element_bytes = 4;
  int state_bytes = 16;
  int accumulator_bytes = 8;  ///< For each line that a thread follows.
  column_traits columns = {};
  int register_elements = 4;
  int max_steps = 1 << 30;
  bool combines_atomically = false;
  int output_bytes = 0;  ///< The size of an element's output, or 0 where only lines have outputs.
  int result_bytes = 0;
  bool input_fits_words = true;
  bool output_fits_words = true;
  int input_misalignment = 0;
  int output_misalignment = 0;
  folded_lines folded = {};
  bool has_strided_results = false;
  int loaded_operands = 0;  ///< The other tensors, which a load step reads.
  int fetched_bytes = 0;    ///< What it reads for each element, with the input's own.
  staged_operands staged = {};
  bool prefers_last = false;  ///< The highest index wins a tie.
  bool has_cursors = true;    ///< Each operand is staged, or has even steps along a line, as tiles need.

  /// Those that even tiles read from global memory.
  [[nodiscard]] int unstaged_operands() const { return loaded_operands - staged.count; }
  [[nodiscard]] bool maps() const { return output_bytes != 0; }
  [[nodiscard]] operand written() const { return maps() || has_strided_results ? output_operand : line_operand; }
  [[nodiscard]] bool folds() const { return folded.length != 0; }
};

struct task {
  const problem& layout;
  job_traits traits;
  device_limits device;
  tuning tuned;
  strategy_kind strategy = strategy_kind::fastest;
  int block_size = any_block_size;
  bool has_lengths = false;
  bool has_spare_words = false;  ///< An output can hold the atomic words.
  int64_t scratch_bytes = 0;     ///< The most that the plan may use.

  [[nodiscard]] task with(const problem& other) const {
    return {other, traits, device, tuned, strategy, block_size, has_lengths, has_spare_words, scratch_bytes};
  }

  /// A size that has to grow with the speed of memory.
  [[nodiscard]] int64_t scaled(int bytes) const {
    return int64_t{bytes} * device.bytes_per_nanosecond / tuned.tuned_bandwidth;
  }

  /// How much faster than on the tuned GPU memory feeds each multiprocessor, and at least 1. Fewer instructions are
  /// then left over for the start of a block.
  [[nodiscard]] double haste() const {
    return clamp(static_cast<double>(scaled(tuned.tuned_multiprocessors * kib)) / kib / device.multiprocessors, 1.0,
                 2.0);
  }

  /// Whether each output is as far from its pointer, and from a vector's boundary, as its element.
  [[nodiscard]] bool output_mirrors_input() const {
    return traits.output_bytes == traits.element_bytes && traits.output_misalignment == traits.input_misalignment &&
           layout.origin.input() == 0 && layout.outer.output_follows_input() && layout.reduced.output_follows_input() &&
           layout.inner.output_follows_input();
  }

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

  [[nodiscard]] int64_t largest_cluster() const {
    return layout.parts > 1 ? 1 : lesser(device.cluster_blocks, tuned.cluster_blocks);
  }

  /// Saturates, since a broadcast view can be larger than any memory.
  [[nodiscard]] int64_t bytes_of(int64_t elements) const {
    return lesser(elements, int64_t{1} << 56) * traits.element_bytes;
  }
  [[nodiscard]] int64_t line_bytes() const { return bytes_of(layout.length()); }
  [[nodiscard]] int64_t input_bytes() const { return bytes_of(layout.lines * layout.length()); }

  /// Whether the input is so small that a launch is a large part of the call.
  [[nodiscard]] bool is_quick() const { return input_bytes() <= tuned.quick_input_bytes; }

  /// A block's share of the input: `preferred`, or less where that would leave multiprocessors idle.
  [[nodiscard]] int64_t block_bytes(int64_t preferred) const {
    return lesser(preferred, greater<int64_t>(input_bytes() / filling_blocks(), tuned.least_piece_bytes));
  }

  [[nodiscard]] int64_t elements_in(int64_t bytes) const { return bytes / traits.element_bytes; }

  /// The shared memory of a tile that has so many bytes of the input, and the other way round.
  [[nodiscard]] int64_t with_operands(int64_t bytes) const { return bytes + elements_in(bytes) * traits.staged.bytes; }
  [[nodiscard]] int64_t input_part(int64_t bytes) const {
    return bytes * traits.element_bytes / (traits.element_bytes + traits.staged.bytes);
  }

  /// Whether that many elements make a multiple of `bytes`.
  [[nodiscard]] bool is_whole(int64_t elements, int64_t bytes) const { return elements % elements_in(bytes) == 0; }

  /// Whether every outer position starts on a vector, a multiple of `bytes` from the first.
  [[nodiscard]] bool aligned_outers(int64_t bytes = vector_bytes) const {
    for (int i = 0; i < layout.outer.rank; ++i) {
      if (!is_whole(layout.outer.axes[i].stride.input(), bytes)) return false;
    }
    return (traits.input_misalignment + layout.origin.input() * traits.element_bytes) % vector_bytes == 0;
  }

  /// The elements in a vector of the narrowest tensor that a tile copies.
  [[nodiscard]] int64_t copied_together() const {
    return vector_bytes / lesser(traits.element_bytes, traits.staged.narrowest);
  }

  /// Whether the rows of a tile are whole vectors apart in every tensor that it copies, or lie in one run.
  [[nodiscard]] bool aligned_rows() const {
    bool aligned = true;
    for (int i = 0; i < layout.reduced.rank; ++i) {
      aligned = aligned && layout.reduced.axes[i].stride.input() % copied_together() == 0;
    }
    return aligned || (layout.pitch() == 1 && layout.inner.rank == 0);
  }

  /// Whether contiguous lines have contiguous outputs that start on vectors.
  [[nodiscard]] bool has_aligned_outputs() const {
    int64_t bits = layout.origin.output();
    for (int i = 0; i < layout.outer.rank; ++i) bits |= layout.outer.axes[i].stride.output();
    return layout.reduced.step().output() == 1 &&
           (bits % vector_bytes * traits.output_bytes | traits.output_misalignment) % vector_bytes == 0;
  }

  /// Whether contiguous lines are made of whole sectors.
  [[nodiscard]] bool has_sector_rows() const {
    return aligned_outers(sector_bytes) && is_whole(layout.length(), sector_bytes);
  }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
