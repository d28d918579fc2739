// Walks contiguous pieces of lines. Each is a body of aligned vectors, between the loose elements at its two ends.
#pragma once

#include <axisfold/detail/kernels/lines.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Job>
class row_walker {
 public:
  using op_type = typename Job::op_type;
  using element = typename Job::element;
  using vector = vector_of<element>;

  AXISFOLD_DEVICE row_walker(const Job& job, const assignment& mine)
      : job_(job),
        mine_(mine),
        first_(mine.line.plus(into_line(job.layout.reduced, mine.piece.begin))),
        start_(job.source.address(first_.input())),
        parts_(start_, static_cast<int>(mine.counted.end - mine.counted.begin)) {}

  AXISFOLD_DEVICE static offsets line_at(const problem& layout, int64_t ordinal) {
    return layout.line_at<uint32_t>(ordinal, 0);
  }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::state fold(const op_type& op) const {
    // This load comes first, so that it arrives together with the body.
    const bits first_loose = mine_.lane < parts_.loose ? loose_bits(mine_.lane) : bits{};
    if (is_held()) {
      AXISFOLD_NO_UNROLL
      for (int v = mine_.lane; v < parts_.vectors; v += mine_.lanes) copy_async(held() + v, streamed() + v);
      group_copies();
      await_copies<0>();
      __syncwarp();  // map() may read vectors that other lanes copied.
    }

    vector_accumulator_of<op_type> running(op);
    for_each_vector(
        [&](const vector& stored, const places& at) { running.add(op, job_.load(stored, mine_.line, at), at); });
    auto total = running.total(op, body_origin(), 0);

    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < parts_.loose; i += mine_.lanes) {
      const auto stored = bit_cast<element>(i == mine_.lane ? first_loose : loose_bits(i));
      const int64_t index = mine_.piece.begin + parts_.loose_index(i);
      total = op.combine(total, op.lift(job_.load(stored, mine_.line, index)[0], index));
    }
    return total;
  }

  AXISFOLD_DEVICE void map(const typename Job::result& result) const {
    const int64_t step = job_.layout.reduced.step().output();
    auto* output = job_.store.data + first_.output();
    auto* body = output + parts_.head * step;

    using outputs = batch<typename Job::store_type::output, vector::size>;
    if (step == 1 && reinterpret_cast<std::uintptr_t>(body) % alignof(outputs) == 0) {
      for_each_vector([&](const vector& stored, const places& at) {
        store_batch(body + at.first, job_.map(result, stored, mine_.line, at));
      });
    } else {
      const auto* elements = reinterpret_cast<const element*>(is_held() ? held() : streamed());
      in_batches(mine_.lane, parts_.vectors * vector::size, mine_.lanes, [&](int first, auto count) {
        const auto stored =
            batch<element, decltype(count)::value>::of([&](int i) { return elements[first + i * mine_.lanes]; });
        AXISFOLD_UNROLL
        for (int i = 0; i < stored.size; ++i) {
          const int offset = first + i * mine_.lanes;
          body[offset * step] = job_.map(result, stored[i], mine_.line, body_origin() + offset);
        }
      });
    }

    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < parts_.loose; i += mine_.lanes) {
      const int offset = parts_.loose_index(i);
      output[offset * step] = job_.map(result, start_[offset], mine_.line, mine_.piece.begin + offset);
    }
    const int counted = parts_.vectors * vector::size + parts_.loose;
    const int removed = static_cast<int>(mine_.piece.end - mine_.piece.begin) - counted;
    if (removed > 0) fill(output + counted * step, step, removed);
  }

 private:
  using bits = bits_of<element>;

  /// The loads that a thread has in flight. Wide elements that are mapped would spill registers with more.
  static constexpr int depth = Job::maps && sizeof(element) == 8 ? 2 : 4;

  /// Where the piece starts. A line over several axes is shorter than 2^32, and no piece leaves its contiguous run.
  AXISFOLD_DEVICE static offsets into_line(const axis_group& reduced, int64_t index) {
    if (reduced.rank > 1) return reduced.locate(static_cast<uint32_t>(index));
    offsets along = offsets{}.plus(reduced.axes[0].stride, index);
    along.of[input_operand] = index;  // Its stride is 1, which saves a multiplication before the first load.
    along.of[line_operand] = 0;
    return along;
  }

  /// Whether the piece waits in shared memory until its line's result is known, so that it is read only once.
  [[nodiscard]] AXISFOLD_DEVICE bool is_held() const { return Job::maps && job_.planned.held_vectors != 0; }

  [[nodiscard]] AXISFOLD_DEVICE int64_t body_origin() const { return mine_.piece.begin + parts_.head; }

  [[nodiscard]] AXISFOLD_DEVICE bits loose_bits(int i) const {
    return reinterpret_cast<const bits*>(start_)[parts_.loose_index(i)];
  }

  [[nodiscard]] AXISFOLD_DEVICE const vector* streamed() const {
    return reinterpret_cast<const vector*>(start_ + parts_.head);
  }

  [[nodiscard]] AXISFOLD_DEVICE vector* held() const {
    return shared_at<vector>(merge_shared_bytes(sizeof(typename Job::state))) + mine_.group * job_.planned.held_vectors;
  }

  /// Writes the outputs of elements that do not count, in whole vectors where they are contiguous.
  template <class Output>
  AXISFOLD_DEVICE void fill(Output* first, int64_t step, int count) const {
    const Output filler = job_.store.filler();
    int body_begin = 0;
    int body_length = 0;
    if constexpr (fits_words<Output>) {
      const vector_split parts(first, step == 1 ? count : 0);
      const auto fillers = vector_of<Output>::of([&](int /*i*/) { return filler; });
      AXISFOLD_NO_UNROLL
      for (int v = mine_.lane; v < parts.vectors; v += mine_.lanes) {
        store_batch(first + parts.head + v * fillers.size, fillers);
      }
      body_begin = parts.head;
      body_length = parts.vectors * fillers.size;
    }
    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < count - body_length; i += mine_.lanes) {
      first[(i < body_begin ? i : i + body_length) * step] = filler;
    }
  }

  /// Calls `visit(vector, places)` for the thread's share of the body.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_vector(Visit visit) const {
    const auto visit_at = [&](const vector& stored, int v) {
      visit(stored, places{body_origin(), v * vector::size, 1});
    };
    const int lanes = mine_.lanes;
    int first = mine_.lane;
    if (is_held()) {
      AXISFOLD_NO_UNROLL
      for (; first < parts_.vectors; first += lanes) visit_at(vector(held()[first]), first);
      return;
    }

    // The whole group takes the same number of turns, because lanes that parted would wait for each other's loads.
    vector loaded[depth];
    int left = parts_.vectors;
    AXISFOLD_NO_UNROLL
    for (; left >= depth * lanes; left -= depth * lanes, first += depth * lanes) {
      AXISFOLD_UNROLL
      for (int i = 0; i < depth; ++i) loaded[i] = load_from_run(streamed() + first + i * lanes);
      AXISFOLD_UNROLL
      for (int i = 0; i < depth; ++i) visit_at(loaded[i], first + i * lanes);
    }
    if (first >= parts_.vectors) return;
    // The tail's addresses are clamped and all its loads are made, since a branch here would serialize them.
    AXISFOLD_UNROLL
    for (int i = 0; i < depth; ++i) {
      loaded[i] = load_from_run(streamed() + lesser(first + i * lanes, parts_.vectors - 1));
    }
    // The last is used first. Otherwise the compiler would put its load off until the first had arrived.
    AXISFOLD_UNROLL
    for (int i = depth - 1; i >= 0; --i) {
      if (first + i * lanes < parts_.vectors) visit_at(loaded[i], first + i * lanes);
    }
  }

  const Job& job_;
  assignment mine_;
  offsets first_;
  const element* start_;
  vector_split<element> parts_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
