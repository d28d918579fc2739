// Walks contiguous pieces of lines: a body of aligned vectors, between the loose elements at its two ends.
#pragma once

#include <axisfold/detail/kernels/lines.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class row_walker {
 public:
  using op_type = typename Job::op_type;
  using bits = bits_of<typename op_type::format>;
  using vector = vector_of<bits>;
  static constexpr int width = lanes_per_vector<bits>;

  AXISFOLD_DEVICE row_walker(const Job& job, const assignment& mine)
      : job_(job),
        mine_(mine),
        first_(mine.line.plus(into_line(job, mine))),
        start_(job.source.data + first_.input),
        parts_(start_, static_cast<int>(mine.unmasked.end - mine.unmasked.begin)) {}

  AXISFOLD_DEVICE static offsets line_at(const Job& job, int64_t ordinal) {
    return job.template line_at<uint32_t>(ordinal, 0);
  }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::partial fold(const op_type& op) const {
    // Asked for first, so that it arrives with the body.
    const bits first_loose = mine_.lane < parts_.loose ? start_[parts_.loose_index(mine_.lane)] : bits{};
    if (is_held()) {
      AXISFOLD_NO_UNROLL
      for (int v = mine_.lane; v < parts_.vectors; v += mine_.lanes) copy_async(held() + v, streamed() + v);
      group_copies();
      await_copies<0>();
      __syncwarp();  // map() may read vectors that other lanes copied.
    }

    typename op_type::along accumulator;
    for_each_vector([&](const vector& elements, int v) { accumulator.add(op, elements, v); });
    auto total = accumulator.result(op, mine_.piece.begin + parts_.head);

    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < parts_.loose; i += mine_.lanes) {
      const bits element = i == mine_.lane ? first_loose : start_[parts_.loose_index(i)];
      total = op.merge(total, op.lift(element, mine_.piece.begin + parts_.loose_index(i)));
    }
    return total;
  }

  template <class Formula>
  AXISFOLD_DEVICE void map(const Formula& formula) const {
    using output_vector = typename Job::sink_type::output_vector;
    const auto& sink = job_.sink;
    const int64_t step = job_.layout.reduced.step().output;
    auto* output = sink.output + first_.output;

    if (step == 1 && misalignment_of(output + parts_.head) == 0) {
      auto* results = reinterpret_cast<output_vector*>(output + parts_.head);
      for_each_vector([&](const vector& elements, int v) { results[v] = sink.map(formula, elements); });
    } else {
      const auto* elements = reinterpret_cast<const bits*>(is_held() ? held() : streamed());
      in_batches(mine_.lane, parts_.vectors * width, mine_.lanes, [&](int first, auto count) {
        const auto read =
            batch<bits, decltype(count)::value>::of([&](int i) { return elements[first + i * mine_.lanes]; });
        AXISFOLD_UNROLL
        for (int i = 0; i < read.size; ++i) {
          output[(parts_.head + first + i * mine_.lanes) * step] = sink.map(formula, read[i]);
        }
      });
    }

    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < parts_.loose; i += mine_.lanes) {
      output[parts_.loose_index(i) * step] = sink.map(formula, start_[parts_.loose_index(i)]);
    }
    const int unmasked = parts_.vectors * width + parts_.loose;
    const int masked = static_cast<int>(mine_.piece.end - mine_.piece.begin) - unmasked;
    if (masked > 0) fill(output + unmasked * step, step, masked, sink.masked());
  }

 private:
  /// The loads that a thread has in flight. A softmax of doubles would spill registers with more.
  static constexpr int depth = Job::sink_type::maps && sizeof(bits) == 8 ? 2 : 4;

  /// Where the piece starts. A line over several axes is shorter than 2^32, and no piece leaves its contiguous run.
  AXISFOLD_DEVICE static offsets into_line(const Job& job, const assignment& mine) {
    const axis_group& reduced = job.layout.reduced;
    if (reduced.rank > 1) return reduced.locate(static_cast<uint32_t>(mine.piece.begin));
    return {mine.piece.begin, mine.piece.begin * reduced.axes[0].stride.output, 0};
  }

  [[nodiscard]] AXISFOLD_DEVICE bool is_held() const { return Job::sink_type::maps && job_.planned.held_vectors != 0; }

  [[nodiscard]] AXISFOLD_DEVICE const vector* streamed() const {
    return reinterpret_cast<const vector*>(start_ + parts_.head);
  }

  [[nodiscard]] AXISFOLD_DEVICE vector* held() const {
    return shared_at<vector>(merge_shared_bytes(sizeof(typename Job::partial))) +
           mine_.slot * job_.planned.held_vectors;
  }

  /// In whole vectors, where the places are contiguous.
  template <class Result>
  AXISFOLD_DEVICE void fill(Result* first, int64_t step, int count, Result value) const {
    const vector_split places(first, step == 1 ? count : 0);
    const auto values = vector_of<Result>::of([&](int /*lane*/) { return value; });
    auto* body = reinterpret_cast<vector_of<Result>*>(first + places.head);
    AXISFOLD_NO_UNROLL
    for (int v = mine_.lane; v < places.vectors; v += mine_.lanes) body[v] = values;
    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < count - places.vectors * values.size; i += mine_.lanes) {
      first[places.loose_index(i) * step] = value;
    }
  }

  template <class Visit>
  AXISFOLD_DEVICE void for_each_vector(Visit visit) const {
    const int lanes = mine_.lanes;
    int first = mine_.lane;
    if (is_held()) {
      AXISFOLD_NO_UNROLL
      for (; first < parts_.vectors; first += lanes) visit(vector(held()[first]), first);
      return;
    }

    // The whole group takes the same turns: lanes that parted would wait for each other's loads.
    vector loaded[depth];
    int left = parts_.vectors;
    AXISFOLD_NO_UNROLL
    for (; left >= depth * lanes; left -= depth * lanes, first += depth * lanes) {
      AXISFOLD_UNROLL
      for (int i = 0; i < depth; ++i) loaded[i] = load_from_run(streamed() + first + i * lanes);
      AXISFOLD_UNROLL
      for (int i = 0; i < depth; ++i) visit(loaded[i], first + i * lanes);
    }
    if (first >= parts_.vectors) return;
    // So would loads under a condition. The last few are all made, within the line.
    AXISFOLD_UNROLL
    for (int i = 0; i < depth; ++i) {
      loaded[i] = load_from_run(streamed() + lesser(first + i * lanes, parts_.vectors - 1));
    }
    // Backwards, or the compiler would put off a load until the first has arrived.
    AXISFOLD_UNROLL
    for (int i = depth - 1; i >= 0; --i) {
      if (first + i * lanes < parts_.vectors) visit(loaded[i], first + i * lanes);
    }
  }

  const Job& job_;
  assignment mine_;
  offsets first_;
  const bits* start_;
  vector_split<bits> parts_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
