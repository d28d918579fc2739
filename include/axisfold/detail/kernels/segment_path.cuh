// The path along a column of segments, and what a thread does with a part of one.
//
// The path takes a step for each element, and one for the end of each segment. Equal shares of it are equal work,
// whatever the lengths. This is the merge path of the elements' positions and the segments' ends.
//
//     offsets 1 3 3 5     x | x x | | x x | x |       Segment 0 has what is before the caller's first,
//     segment             0 0 1 1 1 2 3 3 3 4 4       and the last one what is after.
//
// Where offsets fall, all that follows from them is clamped, so accesses stay in bounds.
#pragma once

#include <axisfold/detail/kernels/share.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

class segment_path {
 public:
  AXISFOLD_DEVICE explicit segment_path(const schedule& job) : job_(job) {}

  [[nodiscard]] AXISFOLD_DEVICE int64_t length() const { return job_.layout.length(); }
  [[nodiscard]] AXISFOLD_DEVICE int64_t count() const { return job_.planned.segments.count; }
  [[nodiscard]] AXISFOLD_DEVICE int64_t steps() const { return path_steps(length(), count()); }
  [[nodiscard]] AXISFOLD_DEVICE bool is_callers(int64_t number) const { return number >= 1 && number <= count(); }

  /// For one of the caller's segments, or the one before them.
  [[nodiscard]] AXISFOLD_DEVICE int64_t end_of(int64_t number) const {
    return clamp<int64_t>(job_.lengths[number], 0, length());
  }

  [[nodiscard]] AXISFOLD_DEVICE segment positions_of(int64_t number) const {
    return job_.lengths.segment_within(length(), number - 1);
  }

  /// The segment that has a step, which is also the count of those that end before it.
  [[nodiscard]] AXISFOLD_DEVICE int64_t segment_at(int64_t step) const {
    int64_t low = clamp<int64_t>(step - length(), 0, count() + 1);
    int64_t high = lesser(step, count() + 1);
    AXISFOLD_NO_UNROLL
    while (low < high) {
      const int64_t middle = (low + high) >> 1;
      const bool ends_before = job_.lengths[middle] < step - middle;  // Within these bounds, no clamp would matter.
      low = ends_before ? middle + 1 : low;
      high = ends_before ? high : middle;
    }
    return low;
  }

 private:
  const schedule& job_;
};

/// One of the caller's segments, in one column.
template <class Job>
class segment_line {
 public:
  using state = typename Job::state;
  using op_type = typename Job::op_type;

  AXISFOLD_DEVICE segment_line(const Job& job, const offsets& column, int64_t number)
      : job_(job), line_(column.plus(job.planned.segments.hop, number - 1)), op_(job.op.for_line(line_.part())) {
    line_.of[input_operand] = column.input();  // Positions count from the start of the column.
  }

  [[nodiscard]] AXISFOLD_DEVICE const op_type& op() const { return op_; }

  /// The fragment from `position` on. Only its `kept` elements have to exist.
  template <int Size>
  AXISFOLD_DEVICE auto read(int64_t position, uint32_t kept) const {
    route mine{line_, job_.layout.pitch(), position, Size};
    mine.kept = kept;
    const auto load = [&] { return read_turn(job_.source.template cursor<Size, false>(mine), turn<1>{}, kept)[0]; };
    return Size > 1 || kept != 0 ? load() : zeros<decltype(load())>();
  }

  /// Stores the segment's result, or where the job maps, the outputs of every `hop`-th element of a part of it.
  AXISFOLD_DEVICE void store(const state& total, int64_t count, [[maybe_unused]] const segment& part,
                             [[maybe_unused]] int hop = 1) const {
    if constexpr (Job::maps) {
      const auto result = job_.store.for_line(line_.part(), op_.finish(total, count), line_.number());
      const int64_t pitch = job_.layout.reduced.step().output();
      constexpr int64_t most_steps = 1 << 30;
      AXISFOLD_NO_UNROLL
      for (int64_t first = part.begin; first < part.end; first += most_steps * hop) {
        const int64_t steps = hop == 1 ? part.end - first : ceil_div(part.end - first, hop);
        const auto outputs = job_.store.data + line_.output() + first * pitch;
        walk<Job::template depth<1>>(job_.source.template cursor<1>(route{line_, job_.layout.pitch(), first, hop}),
                                     step_range<>{static_cast<int>(lesser(steps, most_steps))}, ~0U,
                                     [&](const auto& loaded, int step) {
                                       map_turn(
                                           job_, result, loaded, [&](int k) { return places{{first, hop}, step + k}; },
                                           [&](int k) { return outputs + (step + k) * (pitch * hop); });
                                     });
      }
    } else {
      offsets numbered = line_;
      numbered.of[line_operand] = line_.part();
      job_.write(op_.finish(total, count), numbered,
                 [&](int64_t index) { return read_one(job_.source, line_, job_.layout.pitch(), index); });
    }
  }

 private:
  const Job& job_;
  offsets line_;
  op_type op_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
