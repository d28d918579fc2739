// Walks any view, an element at a time. With a block or a thread per line, it is the two named strategies.
#pragma once

#include <axisfold/detail/kernels/lines.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class general_walker {
 public:
  using op_type = typename Job::op_type;
  using bits = bits_of<typename op_type::format>;

  AXISFOLD_DEVICE general_walker(const Job& job, const assignment& mine) : job_(job), mine_(mine) {}

  AXISFOLD_DEVICE static offsets line_at(const Job& job, int64_t ordinal) { return job.line_at(ordinal); }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::partial fold(const op_type& op) const {
    auto total = op.identity();
    // An accumulator can only count so far.
    for (int64_t first = mine_.unmasked.begin; first < mine_.unmasked.end; first += op_type::max_steps) {
      const auto steps = static_cast<int>(lesser<int64_t>(mine_.unmasked.end - first, op_type::max_steps));
      typename op_type::template across<1> accumulator;
      in_batches(mine_.lane, steps, mine_.lanes, [&](int step, auto count) {
        const auto read = [&](int i) { return job_.source.element(locate(first + (step + i * mine_.lanes)).input); };
        accumulator.add(op, batch<bits, decltype(count)::value>::of(read), step, mine_.lanes);
      });
      total = op.merge(total, accumulator.result(op, 0, first));
    }
    return total;
  }

  template <class Formula>
  AXISFOLD_DEVICE void map(const Formula& formula) const {
    for (int64_t index = mine_.piece.begin + mine_.lane; index < mine_.piece.end; index += mine_.lanes) {
      const offsets at = locate(index);
      job_.sink.output[at.output] =
          index < mine_.unmasked.end ? job_.sink.map(formula, job_.source.element(at.input)) : job_.sink.masked();
    }
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE offsets locate(int64_t index) const {
    return mine_.line.plus(job_.layout.reduced.locate(index));
  }

  const Job& job_;
  assignment mine_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
