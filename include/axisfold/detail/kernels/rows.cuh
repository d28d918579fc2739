// The kernel for contiguous lines. Each piece of a line gets a group of threads, and is a body of aligned fragments
// between the loose elements at its two ends.
//
//     a line, 4 lanes    |0|1|  0000  |  1111  |  2222  |  3333  |  0000  |  1111  |2|
#pragma once

#include <axisfold/detail/kernels/merge.cuh>
#include <axisfold/detail/kernels/share.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// With `Invariant`, fragments are counted from the piece's first element, and are gathered where that leaves them
/// misaligned. A thread's share and its order are then the same wherever the line lies.
template <class Job, bool Invariant>
class row_walker {
 public:
  using op_type = typename Job::op_type;

  /// Groups past the last line have no elements, but they stay, because a merge needs every thread.
  AXISFOLD_DEVICE explicit row_walker(const Job& job) : job_(job) {
    locate(job.block_number(), threadIdx.x);
    // Whatever can be worked out while an earlier kernel ends comes before the wait for that kernel.
    if (job.lengths.data != nullptr) await_earlier_kernels();
    const auto count = static_cast<int>(job.counted(positions_, line).end - positions_.begin);
    parts_ = {Invariant ? nullptr : job.source.input().data + line.input() + positions_.begin, has_line ? count : 0};
  }

  /// Asks for the lane's first fragment. The L2 cache is coherent, so this need not wait for an earlier kernel to end.
  AXISFOLD_DEVICE void prefetch_share() const {
    if (lane >= parts_.batches || !job_.planned.prefetches) return;
    prefetch(job_.source.input().data + line.input() + (positions_.begin + (parts_.head + lane * size)));
    if constexpr (Job::store_type::has_extras) {
      // Lanes have so few fragments only in a small call, which would otherwise wait for memory twice.
      if (parts_.batches <= 2 * lanes()) job_.store.prefetch_extras(line.number(), places_at<size>(0).index(0));
    }
  }

  AXISFOLD_DEVICE void start() const { body<size>().start(); }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::state fold(const op_type& op) {
    // This load comes first, so that it arrives together with the body.
    auto loose = lane < parts_.loose ? loose_element(lane) : zeros<decltype(loose_element(0))>();

    vector_accumulator_of<op_type> running(op);
    body<size>().read([&](const auto& loaded, int step) {
      fold_turn(running, op, loaded, [&](int k) { return places_at<size>(step + k); });
    });
    if (relocates) locate(opaque(job_.block_number()), opaque(threadIdx.x));
    auto total = running.total(op, places_at<size>(0).from, 0);

    AXISFOLD_NO_UNROLL
    for (int i = lane; i < parts_.loose;) {
      const ruler from = job_.ruler_at(line, positions_.begin + parts_.loose_index(i));
      typename op_type::accumulator alone(op);
      accumulate(alone, op, loose, {from});
      total = op.combine(total, alone.total(op, from, 0));
      i += lanes();
      if (i < parts_.loose) loose = loose_element(i);
    }
    return total;
  }

  AXISFOLD_DEVICE void map(const typename Job::result& result) const {
    const int64_t pitch = job_.layout.reduced.axes[0].stride.output();
    const auto outputs = job_.store.data + line.output() + positions_.begin * pitch;
    // The body comes last, so that nothing else needs registers during its loop.
    AXISFOLD_NO_UNROLL
    for (int i = lane; i < parts_.loose; i += lanes()) {
      const int offset = parts_.loose_index(i);
      outputs[offset * pitch] = job_.map(result, loose_element(i), {job_.ruler_at(line, positions_.begin + offset)})[0];
    }
    const int count = parts_.batches * size + parts_.loose;
    if (const auto length = static_cast<int>(positions_.end - positions_.begin); count < length) {
      fill_outputs(outputs + count * pitch, pitch, length - count, job_.store.filler(), lane, lanes());
    }

    // Where the outputs are not aligned as the input is, neighbouring lanes store neighbouring elements.
    const bool stores_whole = pitch == 1 && is_aligned<Job::stored_size>(outputs + parts_.head);
    stores_whole ? map_body<Job::stored_size>(result, outputs + parts_.head, 1)
                 : map_body<1>(result, outputs + parts_.head * pitch, pitch);
  }

  bool has_line;
  offsets line;
  int piece;
  int lane;

 private:
  static constexpr int size = Job::fragment_size;
  /// Held rows are limited by shared memory, so a plain one with a small operator has registers to spare.
  static constexpr bool relocates =
      Job::relocates && !(Job::maps && Job::is_plain && sizeof(typename Job::op_type) <= 32);
  static constexpr bool is_light = sizeof(vector_accumulator_of<op_type>) < vector_bytes;

  AXISFOLD_DEVICE void locate(uint32_t block, uint32_t thread) {
    const division of_block = job_.planned.pieces.divide(block);
    const division of_thread = job_.planned.lanes.divide(thread);
    piece = of_block.remainder;
    positions_ = job_.piece_at(piece);
    group_ = of_thread.quotient;
    lane = of_thread.remainder;
    const auto ordinal =
        static_cast<uint32_t>(job_.first_band + of_block.quotient) * job_.planned.lines_per_block + group_;
    has_line = ordinal < static_cast<uint32_t>(job_.layout.lines);
    line = job_.layout.outer.locate_narrow(job_.layout.origin, has_line ? ordinal : 0);
  }

  [[nodiscard]] AXISFOLD_DEVICE int lanes() const { return job_.planned.lanes; }

  template <int Size>
  [[nodiscard]] AXISFOLD_DEVICE places places_at(int step) const {
    const int64_t first = positions_.begin + (parts_.head + lane * Size);
    return Size == 1 ? places{job_.ruler_at(line, first, lanes()), step}
                     : places{job_.ruler_at(line, first), step * (lanes() * Size)};
  }

  /// The thread's share of the body, in fragments of that size.
  template <int Size>
  AXISFOLD_DEVICE auto body() const {
    const auto make_cursor = [this] {
      return job_.source.template cursor<Size, !Invariant>(
          route{line, 1, positions_.begin + (parts_.head + lane * Size), lanes() * Size});
    };
    const held_shape& held = job_.planned.held;
    const held_cursor<Job, Size, size> slots(held, group_ * held.hop * size + lane * Size, lanes() * Size);
    constexpr int held_depth = Size == 1 ? 4 : (Size == size ? 1 : 2);
    constexpr int depth = lesser(Job::template depth < Size, is_light ? 128 : 96 >, 4);
    const auto steps = step_range<>::of_lane(parts_.batches * (size / Size), lane, job_.planned.lanes);
    return share_of<held_depth, depth, (Size > 1)>(job_, make_cursor, steps, slots);
  }

  AXISFOLD_DEVICE auto loose_element(int i) const {
    return read_one(job_.source, line, 1, positions_.begin + parts_.loose_index(i));
  }

  template <int Size, class Pointer>
  AXISFOLD_DEVICE void map_body(const typename Job::result& result, Pointer outputs, int64_t pitch) const {
    const int64_t hop = pitch * lanes() * Size;
    outputs += pitch * lane * Size;
    body<Size>().read_again([&](const auto& loaded, int step) {
      map_turn(
          job_, result, loaded, [&](int k) { return places_at<Size>(step + k); },
          [&](int k) { return outputs + k * hop; });
      outputs += loaded.depth * hop;
    });
  }

  const Job& job_;
  segment positions_;
  int group_;
  aligned_split<typename Job::stored, size> parts_{nullptr, 0};
};

template <class Job, bool Invariant = false>
__global__ void AXISFOLD_ANY_BLOCK_SIZE rows_kernel(const __grid_constant__ Job job) {
  const plan& planned = job.planned;
  const bool clustered = planned.meet == meeting::cluster;
  if (clustered) block_mailbox<typename Job::state>().open();

  row_walker<Job, Invariant> walker(job);
  const offsets& line = walker.line;
  walker.prefetch_share();
  await_earlier_kernels();
  walker.start();
  const auto op = job.op.for_line(line.number());

  const audience needs = Job::maps ? audience::everyone : audience::first_warp;
  auto total = job.only_maps()
                   ? job.total_of(line)
                   : merge_group(op, walker.fold(op), planned.lanes, clustered ? audience::first_warp : needs);
  if (clustered) total = merge_cluster(op, total, walker.piece, planned.pieces, needs);

  if (Job::holds) __syncwarp();  // A lane may map elements that another one has held.
  if (!walker.has_line || (walker.lane != 0 && (!Job::maps || job.defers()))) return;
  if (job.defers()) return job.defer(line, walker.piece, total);
  if constexpr (Job::maps) {
    walker.map(job.finish(op, total, line, job.count(line)));
  } else {
    if (walker.piece == 0) job.write(op.finish(total, job.count(line)), line);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
