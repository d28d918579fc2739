// A thread's walk along a line where 32 bits count every offset, and there are no lengths. A small input is bound by
// the chain of instructions from its loads to its stores, so this keeps that chain short.
#pragma once

#include <axisfold/detail/kernels/job.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// These add up modulo 2^32, so an offset that is never used may be anything.
struct near_offsets {
  uint32_t of[max_operands];

  [[nodiscard]] AXISFOLD_DEVICE near_offsets plus(const offsets& step, uint32_t count) const {
    near_offsets moved;
    AXISFOLD_UNROLL
    for (int i = 0; i < max_operands; ++i) moved.of[i] = of[i] + static_cast<uint32_t>(step.of[i]) * count;
    return moved;
  }

  [[nodiscard]] AXISFOLD_DEVICE offsets widened() const {
    offsets wide;
    AXISFOLD_UNROLL
    for (int i = 0; i < max_operands; ++i) wide.of[i] = static_cast<int>(of[i]);
    return wide;
  }
};

/// Goes through a group's axes once for several positions, so that their divisions overlap.
template <int Count>
AXISFOLD_DEVICE plain_batch<near_offsets, Count> locate_near(const near_offsets& base, const axis_group& group,
                                                             uint32_t first, uint32_t stride) {
  using located = plain_batch<near_offsets, Count>;
  if (group.rank <= 1) {
    const near_offsets start = base.plus(group.axes[0].stride, first);
    return located::of([&](int i) { return start.plus(group.axes[0].stride, static_cast<uint32_t>(i) * stride); });
  }
  auto found = located::of([&](int /*i*/) { return base; });
  auto rest = plain_batch<uint32_t, Count>::of([&](int i) { return first + static_cast<uint32_t>(i) * stride; });
  AXISFOLD_NO_UNROLL
  for (int next = group.rank - 1; next > 0; --next) {
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) {
      const division step = group.axes[next].narrow_extent.divide(rest[i]);
      found.at[i] = found[i].plus(group.axes[next].stride, static_cast<uint32_t>(step.remainder));
      rest.at[i] = static_cast<uint32_t>(step.quotient);
    }
  }
  return located::of([&](int i) { return found[i].plus(group.axes[0].stride, rest[i]); });
}

/// The thread takes every `lanes`-th element of its block's piece, a batch at a time. The last batch stays in
/// registers.
template <class Job>
class near_walk {
 public:
  using op_type = typename Job::op_type;
  using element = typename Job::element;

  static constexpr bool takes_rounds = true;

  AXISFOLD_DEVICE near_walk(const Job& job, const block_place& block, const seat& mine) : job_(&job), lane_(mine.lane) {
    const auto piece_length = static_cast<int>(job.planned.piece_length);
    begin_ = block.piece * piece_length;
    const int length = lesser(piece_length, static_cast<int>(job.layout.length()) - begin_);
    count_ = job.planned.seats.lanes.divide(static_cast<uint32_t>(length - lane_ + lanes() - 1)).quotient;
    find_line(block, mine);
  }

  /// The first batch is located while the kernel before this one ends, and is loaded as soon as it has.
  AXISFOLD_DEVICE void start() {
    const auto located = locate_batch(0);
    holds_all_ = count_ <= depth;
    await_earlier_kernels();
    load(located, 0);
  }

  AXISFOLD_DEVICE void move_to(const block_place& block, const seat& mine) {
    find_line(block, mine);
    load(locate_batch(0), 0);
  }

  [[nodiscard]] AXISFOLD_DEVICE bool has_line() const { return has_line_; }
  [[nodiscard]] AXISFOLD_DEVICE offsets line() const { return line_.widened(); }
  [[nodiscard]] AXISFOLD_DEVICE int64_t count() const { return static_cast<int>(job_->layout.length()); }

  AXISFOLD_DEVICE typename Job::state fold(const op_type& op) {
    typename op_type::accumulator running(op);
    AXISFOLD_NO_UNROLL
    for (int first = 0; first < count_; first += depth) {
      if (first > 0) load(locate_batch(first), first);
      for_held(first, [&](int i, const auto& elements) { running.add(op, elements, places_from(first + i)); });
    }
    return running.total(op, places_from(0).from, 0);
  }

  /// Where the elements are read again, they come from a cache if the piece fits one.
  AXISFOLD_DEVICE void map(const typename Job::result& result) {
    AXISFOLD_NO_UNROLL
    for (int first = 0; first < count_; first += depth) {
      const auto located = locate_batch(first);
      if (!holds_all_) load(located, first);
      for_held(first, [&](int first_held, const auto& elements) {
        const auto outputs = job_->map(result, elements, places_from(first + first_held));
        AXISFOLD_UNROLL
        for (int i = 0; i < outputs.size; ++i) {
          if (!pads || has(first, i)) job_->store.data[located[first_held + i].widened().output()] = outputs[i];
        }
      });
    }
  }

 private:
  using bits = bits_of<element>;

  static constexpr int depth = direct_depth(sizeof(element), sizeof(typename Job::state));
  static constexpr bool pads = op_type::has_padding;

  /// A seat past the last line loads nothing, but its thread stays, because a merge needs every thread.
  AXISFOLD_DEVICE void find_line(const block_place& block, const seat& mine) {
    const problem& layout = job_->layout;
    const int outer = block.band * job_->planned.seats.outers + mine.outer;
    const int column = block.patch * job_->planned.seats.columns + mine.column;
    has_line_ = outer < static_cast<int>(layout.outer.size) && column < static_cast<int>(layout.inner.size);
    const near_offsets corner = near_offsets{}
                                    .plus(layout.origin, 1)
                                    .plus(layout.inner.axes[0].stride, has_line_ ? static_cast<uint32_t>(column) : 0);
    line_ = locate_near<1>(corner, layout.outer, has_line_ ? static_cast<uint32_t>(outer) : 0, 0)[0];
  }

  [[nodiscard]] AXISFOLD_DEVICE int lanes() const { return job_->planned.seats.lanes; }
  [[nodiscard]] AXISFOLD_DEVICE bool has(int first, int i) const { return i < (has_line_ ? count_ : 0) - first; }

  /// Those of the thread's own elements, from the `first` on.
  [[nodiscard]] AXISFOLD_DEVICE places places_from(int first) const {
    return {{begin_, line().index(), static_cast<int>(job_->layout.index_step)}, lane_ + first * lanes(), lanes()};
  }

  AXISFOLD_DEVICE auto locate_batch(int first) const {
    return locate_near<depth>(line_, job_->layout.reduced, static_cast<uint32_t>(begin_ + lane_ + first * lanes()),
                              static_cast<uint32_t>(lanes()));
  }

  /// Calls `visit(i, elements)` with the held elements from the i-th on. They come as one batch,
  /// or where there are too few and no padding, singly.
  template <class Visit>
  AXISFOLD_DEVICE void for_held(int first, Visit visit) const {
    const auto visit_from = [&](int first_held, auto count) {
      const auto stored =
          batch<element, decltype(count)::value>::of([&](int i) { return bit_cast<element>(held_[first_held + i]); });
      visit(first_held, stored);
    };
    if (pads || has(first, depth - 1)) {
      visit_from(0, std::integral_constant<int, depth>{});
    } else if constexpr (!pads) {
      AXISFOLD_UNROLL
      for (int i = 0; i < depth - 1; ++i) {
        if (has(first, i)) visit_from(i, std::integral_constant<int, 1>{});
      }
    }
  }

  AXISFOLD_DEVICE void load(const plain_batch<near_offsets, depth>& located, int first) {
    const auto* input = reinterpret_cast<const bits*>(job_->source.address(0));
    AXISFOLD_UNROLL
    for (int i = 0; i < depth; ++i) {
      if constexpr (pads) held_[i] = bit_cast<bits>(op_type::padding());
      if (has(first, i)) held_[i] = input[located[i].widened().input()];
    }
  }

  const Job* job_;
  near_offsets line_;
  int lane_;
  int begin_;
  int count_;  ///< Of the thread's own elements.
  bool has_line_;
  bool holds_all_ = false;
  bits held_[depth] = {};
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
