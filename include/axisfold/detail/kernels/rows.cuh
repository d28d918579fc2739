// Walks contiguous lines: a body of aligned vectors, between the loose elements at its two ends.
#pragma once

#include <axisfold/detail/kernels/lines.cuh>

namespace axisfold::detail {

template <class Job>
class row_walker {
 public:
  using op_type = typename Job::op_type;
  using bits = bits_of<typename op_type::format>;
  using vector = vector_of<bits>;
  static constexpr int width = lanes_per_vector<bits>;

  AXISFOLD_DEVICE row_walker(const Job& job, const assignment& mine)
      : job_(job), mine_(mine), start_(job.source.data + mine.line.input + mine.piece.begin) {
    const auto length = static_cast<int>(mine.unmasked.end - mine.unmasked.begin);
    head_ = lesser(length, static_cast<int>((0 - reinterpret_cast<std::uintptr_t>(start_)) / sizeof(bits) % width));
    vectors_ = (length - head_) / width;
    loose_ = length - vectors_ * width;
  }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::partial fold(const op_type& op) const {
    // Asked for first, so that it arrives with the body.
    const bits first_loose = mine_.lane < loose_ ? start_[loose_index(mine_.lane)] : bits{};
    if (is_held()) {
      for (int v = mine_.lane; v < vectors_; v += mine_.lanes) copy_async(held() + v, streamed() + v);
      await_copies();
    }

    typename op_type::along accumulator;
    for_each_vector([&](const vector& elements, int v) { accumulator.add(op, elements, v); });
    auto total = accumulator.result(op, mine_.piece.begin + head_);

    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < loose_; i += mine_.lanes) {
      const bits element = i == mine_.lane ? first_loose : start_[loose_index(i)];
      total = op.merge(total, op.lift(element, mine_.piece.begin + loose_index(i)));
    }
    return total;
  }

  template <class Formula>
  AXISFOLD_DEVICE void map(const Formula& formula) const {
    using output_vector = typename Job::sink_type::output_vector;
    const auto& sink = job_.sink;
    const int64_t step = job_.layout.reduced.axes[0].stride.output;
    auto* output = sink.output + mine_.line.output + mine_.piece.begin * step;

    __syncwarp();  // The second branch reads vectors that other lanes copied.
    if (step == 1 && reinterpret_cast<std::uintptr_t>(output + head_) % vector_bytes == 0) {
      auto* results = reinterpret_cast<output_vector*>(output + head_);
      for_each_vector([&](const vector& elements, int v) { results[v] = sink.map(formula, elements); });
    } else {
      const auto* elements = reinterpret_cast<const bits*>(is_held() ? held() : streamed());
      for (int i = mine_.lane; i < vectors_ * width; i += mine_.lanes) {
        output[(head_ + i) * step] = sink.map(formula, elements[i]);
      }
    }

    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < loose_; i += mine_.lanes) {
      output[loose_index(i) * step] = sink.map(formula, start_[loose_index(i)]);
    }
    const auto end = static_cast<int>(mine_.piece.end - mine_.piece.begin);
    for (int i = vectors_ * width + loose_ + mine_.lane; i < end; i += mine_.lanes) output[i * step] = sink.masked();
  }

 private:
  static constexpr int loads_in_flight = 4;

  [[nodiscard]] AXISFOLD_DEVICE int loose_index(int i) const { return i < head_ ? i : i + vectors_ * width; }

  [[nodiscard]] AXISFOLD_DEVICE bool is_held() const { return Job::sink_type::maps && job_.planned.held_vectors != 0; }

  [[nodiscard]] AXISFOLD_DEVICE const vector* streamed() const {
    return reinterpret_cast<const vector*>(start_ + head_);
  }

  [[nodiscard]] AXISFOLD_DEVICE vector* held() const {
    return shared_at<vector>(merge_shared_bytes(sizeof(typename Job::partial))) +
           mine_.slot * job_.planned.held_vectors;
  }

  template <class Visit>
  AXISFOLD_DEVICE void for_each_vector(Visit visit) const {
    if (is_held()) {
      for (int v = mine_.lane; v < vectors_; v += mine_.lanes) visit(vector(held()[v]), v);
      return;
    }
    AXISFOLD_NO_UNROLL
    for (int first = mine_.lane; first < vectors_; first += loads_in_flight * mine_.lanes) {
      vector batch[loads_in_flight];
      AXISFOLD_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        // Loading the first vector again is cheaper than a branch, which would also split the batch.
        const int v = first + i * mine_.lanes;
        batch[i] = streamed()[v < vectors_ ? v : first];
      }
      AXISFOLD_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        const int v = first + i * mine_.lanes;
        if (v < vectors_) visit(batch[i], v);
      }
    }
  }

  const Job& job_;
  assignment mine_;
  const bits* start_;
  int head_;
  int vectors_;
  int loose_;
};

}  // namespace axisfold::detail
