// The kernel whose threads read single elements straight from global memory. It takes any view and any element, and
// with nothing to copy first, it is also the quickest for small inputs.
//
//                along a line, 4 lanes                   across lines, 2 lanes
//     line 0     0 1 2 3 0 1 2 3           position 0    0 1 2 3
//     line 1     4 5 6 7 4 5 6 7           position 1    4 5 6 7
#pragma once

#include <axisfold/detail/kernels/seats.cuh>
#include <axisfold/detail/kernels/share.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The same offsets, for a plan that is not far. The compiler then works them out in 32 bits.
AXISFOLD_DEVICE offsets narrowed(offsets at) {
  AXISFOLD_UNROLL
  for (int64_t& offset : at.of) offset = static_cast<int>(offset);
  return at;
}

/// Moves `start` to the positions `first`, `first + hop` and so on. It goes through the axes once for them all, so that
/// their divisions overlap.
template <int Count, bool Near, class Group>
AXISFOLD_DEVICE plain_batch<offsets, Count> locate_each(const offsets& start, const Group& group, int64_t first,
                                                        int hop) {
  using located = plain_batch<offsets, Count>;
  if constexpr (!Near) return located::of([&](int i) { return group.locate(start, first + int64_t{i} * hop); });
  auto found = located::of([&](int /*i*/) { return narrowed(start); });
  auto rest = plain_batch<uint32_t, Count>::of([&](int i) { return static_cast<uint32_t>(first + int64_t{i} * hop); });
  AXISFOLD_NO_UNROLL
  for (int next = group.rank - 1; next > 0; --next) {
    AXISFOLD_UNROLL
    for (int i = 0; i < Count; ++i) {
      const division step = group.axes[next].narrow_extent.divide(rest[i]);
      found.at[i] = narrowed(found[i].plus(group.axes[next].stride, step.remainder));
      rest.at[i] = static_cast<uint32_t>(step.quotient);
    }
  }
  return located::of([&](int i) { return narrowed(found[i].plus(group.axes[0].stride, rest[i])); });
}

/// A cursor for a line with any number of axes. It finds each element anew, unless that takes long and there is one
/// axis.
template <class Job, bool Near>
class locating_cursor {
 public:
  static constexpr int size = 1;
  static constexpr bool has_slow_loads = false;

  AXISFOLD_DEVICE locating_cursor(const Job& job, const route& mine)
      : job_(job), route_(mine), even_(job.source.template cursor<1>(mine)) {}

  AXISFOLD_DEVICE void advance(int steps) {
    route_.position += int64_t{steps} * route_.hop;
    even_.advance(steps);
  }

  template <class Turn>
  AXISFOLD_DEVICE auto read(const Turn& wanted) const {
    using fragment = decltype(read_one(job_.source, {}));
    const axis_group& along = job_.layout.reduced;
    if constexpr (Job::is_plain && Near) {
      const auto at = locate_each<Turn::depth, true>(route_.line, along, route_.position, route_.hop);
      return ready_for(wanted, [&](int k) { return wanted.has(k) ? read_one(job_.source, at[k]) : zeros<fragment>(); });
    } else if (is_folded<typename Job::source_type> || along.rank <= 1) {
      const auto loaded = even_.read(wanted);
      return ready_for(wanted, [&](int k) { return loaded(k, wanted.has(k) ? ~0U : 0); });
    } else {
      auto loaded = ready_for(wanted, [](int /*k*/) { return zeros<fragment>(); });
      AXISFOLD_NO_UNROLL
      for (int k = 0; k < Turn::depth; ++k) {
        const offsets at = locate_each<1, Near>(route_.line, along, route_.position + int64_t{k} * route_.hop, 0)[0];
        shift_in(loaded.fragments, wanted.has(k) ? read_one(job_.source, at) : zeros<fragment>());
      }
      return loaded;
    }
  }

 private:
  const Job& job_;
  route route_;
  decltype(std::declval<const typename Job::source_type&>().template cursor<1>(route{})) even_;
};

/// A thread takes every `lanes`-th element of its block's piece.
template <class Job, bool Near>
class direct_walker {
 public:
  using op_type = typename Job::op_type;
  using step_type = std::conditional_t<Near, int, int64_t>;

  /// A seat past the last line gets no elements, but its thread stays, because a merge needs every thread.
  AXISFOLD_DEVICE direct_walker(const Job& job, const block_place& block, const seat& mine)
      : job_(&job),
        seat_(mine),
        begin_(static_cast<step_type>(job.piece_at(block.piece).begin)),
        end_(static_cast<step_type>(job.piece_at(block.piece).end)) {
    const auto outer = static_cast<step_type>(block.band) * seats().outers + mine.outer;
    const int column = block.patch * seats().columns + mine.column;
    has_line =
        outer < static_cast<step_type>(job.layout.outer.size) && column < static_cast<int>(job.layout.inner.size);
    const offsets across = job.layout.origin.plus(job.layout.inner.axes[0].stride, has_line ? column : 0);
    line = locate_each<1, Near>(across, job.layout.outer, has_line ? outer : 0, 0)[0];
  }

  /// An accumulator can only count so far, so a very long share takes several.
  [[nodiscard]] AXISFOLD_DEVICE typename Job::state fold(const op_type& op) const {
    typename op_type::accumulator running(op);
    auto total = op.identity();
    step_type first = 0;
    const auto take_total = [&] {
      const auto latest = running.total(op, ruler_at(first), 0);
      total = first == 0 ? latest : op.combine(total, latest);
    };
    own_share().read([&](const auto& loaded, step_type step) {
      if (!Near && step - first == op_type::max_steps) {
        take_total();
        running = typename op_type::accumulator(op);
        first = step;
      }
      fold_turn(running, op, loaded,
                [&](int k) { return places{ruler_at(first), static_cast<int>(step - first) + k}; });
    });
    take_total();
    return total;
  }

  AXISFOLD_DEVICE void map(const typename Job::result& result) const {
    const Job& job = *job_;
    const int lanes = seats().lanes;
    own_share().read_again([&](const auto& loaded, step_type step) {
      const auto at =
          locate_each<std::decay_t<decltype(loaded)>::depth, Near>(line, job.layout.reduced, position_at(step), lanes);
      map_turn(
          job, result, loaded, [&](int k) { return places{ruler_at(step), k}; },
          [&](int k) { return job.store.data + at[k].output(); });
    });
    if (job.lengths.data == nullptr) return;
    const int64_t pitch = job.layout.reduced.axes[0].stride.output();
    const int64_t end = counted_end();
    fill_outputs(job.store.data + line.output() + end * pitch, pitch, end_ - end, job.store.filler(), seat_.lane,
                 lanes);
  }

  bool has_line;
  offsets line;

 private:
  static constexpr int depth = lesser(Job::template depth<1>, Near ? 8 : 2);

  [[nodiscard]] AXISFOLD_DEVICE const seating& seats() const { return job_->planned.seats; }
  [[nodiscard]] AXISFOLD_DEVICE step_type counted_end() const {
    return static_cast<step_type>(job_->counted({begin_, end_}, line).end);
  }
  [[nodiscard]] AXISFOLD_DEVICE step_type position_at(step_type step) const {
    return begin_ + seat_.lane + step * seats().lanes;
  }
  [[nodiscard]] AXISFOLD_DEVICE ruler ruler_at(step_type step) const {
    const ruler from = job_->ruler_at(line, position_at(step), seats().lanes);
    return {static_cast<step_type>(from.first_index), static_cast<step_type>(from.index_step)};
  }

  AXISFOLD_DEVICE auto own_share() const {
    const auto make_cursor = [this] {
      return locating_cursor<Job, Near>(*job_, {line, job_->layout.pitch(), position_at(0), seats().lanes});
    };
    const auto steps = step_range<step_type>::of_lane(has_line ? counted_end() - begin_ : 0, seat_.lane, seats().lanes);
    const held_shape& held = job_->planned.held;
    return share_of<lesser(depth, 4), depth>(*job_, make_cursor, steps,
                                             held_cursor<Job, 1>(held, seats().slot_of(seat_), held.hop));
  }

  const Job* job_;
  seat seat_;
  step_type begin_;
  step_type end_;
};

template <class Job, bool Near>
__global__ void AXISFOLD_ANY_BLOCK_SIZE direct_kernel(const __grid_constant__ Job job) {
  using walker_type = direct_walker<Job, Near>;
  block_place block = job.place_of_block(job.block_number());
  // Without an inner axis, a plan has several bands or several patches, and both count outer positions.
  if (job.layout.inner.rank == 0) block = {block.band + block.patch, 0, block.piece};
  const seating& seats = job.planned.seats;
  seat mine = seats.reader(threadIdx.x);
  walker_type walker(job, block, mine);
  await_earlier_kernels();
  const auto op_of = [&](const walker_type& some) { return job.op.for_line(some.line.number()); };
  const auto op = op_of(walker);
  auto total = op.identity();
  if (!job.only_maps()) {
    total =
        merge_seats(op, walker.fold(op), seats, mine, [&](const seat& other) { return op_of({job, block, other}); });
  }
  if (seats.reads != seats.writes) {
    mine = seats.writer(threadIdx.x);
    walker = {job, block, mine};
  }

  if (!walker.has_line || (mine.lane != 0 && (!Job::maps || job.defers()))) return;
  if (job.defers()) return job.defer(walker.line, block.piece, total);
  if (job.only_maps()) total = job.total_of(walker.line);
  const auto result = job.finish(op_of(walker), total, walker.line, job.count(walker.line));
  if constexpr (Job::maps) walker.map(result);
  if constexpr (!Job::maps) job.template write<true>(result, walker.line);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
