// Walks any view, an element at a time. With a block or a thread for each line, it is the two named strategies.
#pragma once

#include <axisfold/detail/kernels/lines.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class general_walker {
 public:
  using op_type = typename Job::op_type;

  AXISFOLD_DEVICE general_walker(const Job& job, const assignment& mine) : job_(job), mine_(mine) {}

  AXISFOLD_DEVICE static offsets line_at(const problem& layout, int64_t ordinal) { return layout.line_at(ordinal); }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::state fold(const op_type& op) const {
    auto total = op.identity();
    // An accumulator can only count so far, so a very long piece takes several.
    for (int64_t origin = mine_.counted.begin; origin < mine_.counted.end; origin += op_type::max_steps) {
      const auto steps = static_cast<int>(lesser<int64_t>(mine_.counted.end - origin, op_type::max_steps));
      typename op_type::accumulator running(op);
      in_batches(mine_.lane, steps, mine_.lanes, [&](int step, auto count) {
        const places at{origin, step, mine_.lanes};
        const auto read = [&](int i) { return job_.source.read(job_.locate(mine_.line, at[i]).input()); };
        running.add(op, job_.load(batch<typename Job::element, decltype(count)::value>::of(read), mine_.line, at), at);
      });
      total = op.combine(total, running.total(op, origin, 0));
    }
    return total;
  }

  AXISFOLD_DEVICE void map(const typename Job::result& result) const {
    for (int64_t index = mine_.piece.begin + mine_.lane; index < mine_.piece.end; index += mine_.lanes) {
      const offsets at = job_.locate(mine_.line, index);
      job_.store.data[at.output()] = index < mine_.counted.end
                                         ? job_.map(result, job_.source.read(at.input()), mine_.line, index)
                                         : job_.store.filler();
    }
  }

 private:
  const Job& job_;
  assignment mine_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
