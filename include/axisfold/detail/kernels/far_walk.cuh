// A thread's walk along a line of any view, with 64-bit offsets, lengths, and elements of any type. The two named
// strategies take it, and so does whatever a near walk cannot.
#pragma once

#include <axisfold/detail/kernels/job.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The thread takes every `lanes`-th element of its block's piece.
template <class Job>
class far_walk {
 public:
  using op_type = typename Job::op_type;

  /// A seat past the last line gets no elements, but its thread stays, because a merge needs every thread.
  AXISFOLD_DEVICE far_walk(const Job& job, const block_place& block, const seat& mine)
      : job_(&job), lane_(mine.lane), piece_(block.piece) {
    const int64_t outer = (job.first_band + block.band) * job.planned.seats.outers + mine.outer;
    const int column = block.patch * job.planned.seats.columns + mine.column;
    has_line_ = outer < job.layout.outer.size && column < job.layout.inner.size;
    line_ = job.layout.origin.plus(job.layout.outer.locate(has_line_ ? outer : 0))
                .plus(job.layout.inner.axes[0].stride, has_line_ ? column : 0);
  }

  static constexpr bool takes_rounds = false;
  AXISFOLD_DEVICE static void start() { await_earlier_kernels(); }
  AXISFOLD_DEVICE static void move_to(const block_place& /*block*/, const seat& /*mine*/) {}

  [[nodiscard]] AXISFOLD_DEVICE bool has_line() const { return has_line_; }
  [[nodiscard]] AXISFOLD_DEVICE const offsets& line() const { return line_; }
  [[nodiscard]] AXISFOLD_DEVICE int64_t count() const { return job_->count(line_); }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::state fold(const op_type& op) const {
    const Job& job = *job_;
    const int lanes = job.planned.seats.lanes;
    const segment counted = has_line_ ? job.counted(job.piece_at(piece_), line_) : segment{};
    auto total = op.identity();
    // An accumulator can only count so far, so a very long piece takes several.
    AXISFOLD_NO_UNROLL
    for (int64_t origin = counted.begin; origin < counted.end; origin += op_type::max_steps) {
      const ruler from = job.ruler_at(line_, origin);
      typename op_type::accumulator running(op);
      in_batches<sizeof(typename op_type::accumulator) <= 32 && !Job::source_type::folds ? 4 : 1>(
          lane_, static_cast<int>(lesser<int64_t>(counted.end - origin, op_type::max_steps)), lanes,
          [&](int step, auto count) {
            const places at{from, step, lanes};
            const auto read = [&](int i) { return job.source.read(job.locate(line_, at.position(i)).input()); };
            running.add(op, batch<typename Job::element, decltype(count)::value>::of(read), at);
          });
      total = op.combine(total, running.total(op, from, 0));
    }
    return total;
  }

  AXISFOLD_DEVICE void map(const typename Job::result& result) const {
    const Job& job = *job_;
    const segment piece = job.piece_at(piece_);
    const int64_t counted_end = job.counted(piece, line_).end;
    AXISFOLD_NO_UNROLL
    for (int64_t position = piece.begin + lane_; position < piece.end; position += job.planned.seats.lanes) {
      const offsets at = job.locate(line_, position);
      job.store.data[at.output()] =
          position < counted_end ? job.map_one(result, job.source.read(at.input()), {job.ruler_at(line_, position)})
                                 : job.store.filler();
    }
  }

 private:
  const Job* job_;
  int lane_;
  int piece_;
  bool has_line_;
  offsets line_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
