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
  int64_t pitch = 0;
};

/// With steps of a bit mask up to this far apart, one load of each line serves a whole turn.
inline constexpr int most_bit_hop = 4;

/// What a source reads. Tensors with the input's strides, and the input itself, are *staged*: a slab copies them.
struct operand_traits {
  int count = 0;       ///< Beside the input.
  uint32_t seams = 0;  ///< The caller's axes that do not continue the next in some operand.
  int staged = 0;
  int staged_bytes = 0;  ///< Of an element of each.
  int narrowest = vector_bytes;
  int misalignments = 0;  ///< The bits of all of theirs.
  bool has_bit_mask = false;

  /// Returns the bytes of those before it.
  template <class T>
  int stage(const T* data) {
    ++staged;
    narrowest = lesser<int>(narrowest, sizeof(T));
    misalignments |= misalignment_of(data);
    return (staged_bytes += int{sizeof(T)}) - int{sizeof(T)};
  }
};

/// What the columns kernel of a job can do.
struct column_traits {
  int lines = 0;              ///< Of a thread. It is 0 where the job has no such kernel.
  int accumulator_bytes = 0;  ///< For them all.
  int max_steps = 1 << 30;
  int max_threads = max_block_size;
};

/// The sizes and abilities of a job's source, operator and store. Misalignments are bytes past a vector's boundary.
struct job_traits {
  int element_bytes = 4;  ///< Of the input.
  int state_bytes = 16;
  column_traits columns = {};
  int max_steps = 1 << 30;
  bool combines_atomically = false;
  int output_bytes = 0;  ///< The size of an element's output, or 0 where only lines have outputs.
  int result_bytes = 0;
  int held_bytes = 0;  ///< Of an element that waits for its line's result, or 0 where none does.
  int fragment_size = vector_bytes / element_bytes;
  int longest_unrolled_line = 8;
  int read_bytes = element_bytes;  ///< For each element, in all the operands.
  operand_traits operands = {0, 0, 1, element_bytes, element_bytes};
  folded_lines folded = {};
  bool is_plain = true;  ///< Its elements are the input's own.
  bool is_slow = false;  ///< Its arithmetic takes longer than its loads.
  bool masks = false;
  bool has_extras = false;  ///< Its store reads operands of its own.
  bool input_fits_words = true;
  bool output_fits_words = true;
  int input_misalignment = 0;
  int output_misalignment = 0;
  bool has_strided_results = false;
  bool prefers_last = false;  ///< The highest index wins a tie.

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

  /// Whether a test or the tuner has chosen the geometry, so that only what cannot work is left to another.
  [[nodiscard]] bool is_forced() const { return tuned.forced_geometry < by_planner; }

  /// A size that has to grow with the speed of memory.
  [[nodiscard]] int64_t scaled(int bytes) const {
    return int64_t{bytes} * device.bytes_per_nanosecond / tuned.tuned_bandwidth;
  }

  /// Whether memory feeds each multiprocessor much faster than on the tuned GPU. Few instructions are then left over
  /// for the start and the end of a thread, so each takes a longer share.
  [[nodiscard]] bool has_fast_memory() const {
    return 4 * scaled(tuned.tuned_multiprocessors) > int64_t{5} * device.multiprocessors;
  }

  [[nodiscard]] int threads(int64_t preferred) const {
    if (block_size != any_block_size) return block_size;
    return static_cast<int>(clamp<int64_t>(round_up(preferred, warp_size), warp_size, max_block_size));
  }

  [[nodiscard]] int64_t filling_blocks() const { return int64_t{device.multiprocessors} * tuned.filling_blocks; }

  [[nodiscard]] int64_t balancing_blocks() const { return int64_t{device.multiprocessors} * tuned.balancing_blocks; }

  [[nodiscard]] int64_t resident_threads() const { return int64_t{device.multiprocessors} * tuned.resident_threads; }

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
  /// What is read of the input for so many elements, which is more where the source folds.
  [[nodiscard]] int64_t bytes_behind(int64_t elements) const {
    return bytes_of(elements) * greater<int64_t>(traits.folded.length, 1);
  }
  [[nodiscard]] int64_t input_bytes() const { return bytes_behind(layout.lines * layout.length()); }

  /// Whether the input is so small that a launch is a large part of the call.
  [[nodiscard]] bool is_quick() const { return input_bytes() <= tuned.quick_input_bytes; }

  /// A block's share of the input: `preferred`, or less where that would leave multiprocessors idle.
  [[nodiscard]] int64_t block_bytes(int64_t preferred) const {
    return lesser(preferred, greater<int64_t>(input_bytes() / filling_blocks(), tuned.least_piece_bytes));
  }

  [[nodiscard]] int64_t elements_in(int64_t bytes) const { return bytes / traits.element_bytes; }

  /// The shared memory that so many elements wait in.
  [[nodiscard]] int64_t held_bytes_of(int64_t elements) const {
    return lesser(elements, int64_t{1} << 56) * greater(traits.held_bytes, 1);
  }

  /// The largest power of two of elements, up to `most`, that each outer position's start is a multiple of, in the
  /// input or in the output. The tensor itself counts as aligned to a vector at best.
  [[nodiscard]] int64_t alignment_of_outers(operand which, int64_t most) const {
    const int64_t misaligned = which == input_operand ? traits.input_misalignment / traits.element_bytes
                                                      : traits.output_misalignment / traits.output_bytes;
    int64_t bits = most | (misaligned + layout.origin.of[which]);
    for (int i = 0; i < layout.outer.rank; ++i) bits |= layout.outer.axes[i].stride.of[which];
    return bits & -bits;
  }

  /// Whether contiguous lines start on multiples of so many elements, and have contiguous outputs that do.
  [[nodiscard]] bool has_aligned_lines(int64_t elements) const {
    return layout.pitch() == 1 && alignment_of_outers(input_operand, elements) == elements &&
           (!traits.maps() ||
            (layout.reduced.step().output() == 1 && alignment_of_outers(output_operand, elements) == elements));
  }

  /// Whether contiguous lines are made of whole sectors.
  [[nodiscard]] bool has_sector_rows() const {
    return has_aligned_lines(elements_in(sector_bytes)) && layout.length() % elements_in(sector_bytes) == 0;
  }
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
