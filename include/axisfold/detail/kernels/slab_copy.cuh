// Moves a slab between global and shared memory, in aligned vectors whatever its own alignment.
#pragma once

#include <axisfold/detail/kernels/job.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The lines of one block.
struct slab_extent {
  int outers;
  int columns;
};

/// The runs of one tensor's slab, whose first element is at `global` and at `shared`.
template <class Global, class T>
class slab_runs {
 public:
  AXISFOLD_DEVICE slab_runs(const slab_layout& layout, const axis_group& rows, const slab_extent& extent,
                            Global* global, T* shared)
      : layout_(layout),
        rows_(rows),
        global_(global),
        shared_(shared),
        outer_runs_(layout.outer_step != 0 ? extent.outers : 1),
        length_((extent.outers - 1) * layout.outer_length + (extent.columns - 1) * layout.column_pitch +
                layout.line_length) {}

  /// Starts copying them to shared memory. Away from the tensor's ends, runs are rounded out to whole vectors.
  AXISFOLD_DEVICE void copy_in(const tensor_span<T>& tensor) const {
    const auto copy_vector = [](const T* from, T* to) { copy_async(to, from); };
    const T* end = global_ + (outer_runs_ - 1) * layout_.outer_step + layout_.last_row + length_;
    if (global_ - size < tensor.begin || end + size > tensor.end) {
      return move_exactly(copy_vector, [](const T* from, T* to) { *to = *from; });
    }
    for_each_run([&](const T* global, T* shared, int lane) {
      const int lead = misalignment_of(global) / int{sizeof(T)};
      move_vectors(global - lead, shared - lead, lead + length_, lane, copy_vector);
    });
  }

  AXISFOLD_DEVICE void copy_out() const {
    move_exactly([](T* to, const T* from) { store_batch(to, load_batch<size>(from)); },
                 [](T* to, const T* from) { *to = *from; });
  }

 private:
  static constexpr int size = per_vector<T>;

  /// Calls `visit(its start in global memory, in shared memory, lane)` for each run that the thread helps to copy.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_run(Visit visit) const {
    const auto [first, lane] = layout_.lanes.divide(threadIdx.x);
    AXISFOLD_NO_UNROLL
    for (int run = first; run < outer_runs_ * layout_.row_runs; run += layout_.teams) {
      Global* global = global_;
      T* shared = shared_;
      if (run != 0) {
        const auto [outer, row] = layout_.row_runs.divide(static_cast<uint32_t>(run));
        const offsets at = std::is_const_v<Global> && rows_.rank > 1
                               ? rows_.locate_narrow({}, static_cast<uint32_t>(row))
                               : offsets{}.plus(rows_.axes[0].stride, static_cast<uint32_t>(row));
        global += outer * layout_.outer_step + (std::is_const_v<Global> ? at.input() : at.output());
        shared += outer * layout_.outer_pitch + row * layout_.row_pitch;
      }
      visit(global, shared, lane);
    }
  }

  /// Where that vector of a run is in shared memory.
  [[nodiscard]] AXISFOLD_DEVICE int padded(int vector) const {
    return (vector + layout_.padded_vectors.divide(static_cast<uint32_t>(vector)).quotient) * size;
  }

  /// Moves a lane's share of the vectors that start within `length` elements.
  template <class Move>
  AXISFOLD_DEVICE void move_vectors(Global* global, T* shared, int length, int lane, Move move) const {
    global += lane * size;
    shared += padded(lane);
    const int hop = layout_.lanes * size;
    const int shared_hop = layout_.padded_lanes * size;
    AXISFOLD_NO_UNROLL
    for (int left = length - lane * size; left > 0; left -= 4 * hop, global += 4 * hop, shared += 4 * shared_hop) {
      AXISFOLD_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (left > i * hop) move(global + i * hop, shared + i * shared_hop);
      }
    }
  }

  template <class MoveVector, class MoveElement>
  AXISFOLD_DEVICE void move_exactly(MoveVector move_vector, MoveElement move_element) const {
    for_each_run([&](Global* global, T* shared, int lane) {
      const aligned_split<T> parts(global, length_);
      move_vectors(global + parts.head, shared + parts.head, parts.batches * size, lane, move_vector);
      AXISFOLD_NO_UNROLL
      for (int i = lane; i < parts.loose; i += layout_.lanes) {
        move_element(global + parts.loose_index(i), shared + (i < parts.head ? i : i + padded(parts.batches)));
      }
    });
  }

  const slab_layout& layout_;
  const axis_group& rows_;
  Global* global_;
  T* shared_;
  int outer_runs_;
  int length_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
