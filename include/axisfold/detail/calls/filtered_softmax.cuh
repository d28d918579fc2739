// softmax and log_softmax with a filter: the distribution that sample draws from.
#pragma once

#include <axisfold/detail/calls/softmax.cuh>
#include <axisfold/detail/select/filter.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

template <class Out>
struct filtered_softmax_task : filter_arguments {
  Out* y;
  bool is_logarithmic;

  template <class Job>
  AXISFOLD_DEVICE void select(const Job& job, const line_group& group, chunked_line<Job>& line) const {
    using real = typename Job::real;
    line_filter<Job> filter(job, group, line);
    filter.apply(*this);
    // Without a distribution, the sum is NaN and the cut keeps every element, so they all become NaN.
    const bool is_certain = filter.left == filtered::best;
    const typename Job::exp_sum_type::state total{filter.half_pivot, filter.left == filtered::nothing
                                                                         ? not_a_number<real>
                                                                     : is_certain ? 1
                                                                                  : filter.kept_weight()};
    const auto plain = probability<real>::of(line.exponentials(), total);
    const auto logarithm = log_probability<real>::of(line.exponentials(), total);
    const real factor = is_logarithmic ? logarithm.twice_scale : plain.rate;
    group.sync();  // In place, every lane is then done reading.
    write(job, group, line, filter.cut, [&](real x) {
      const real exponent = is_certain ? 0 : half_gap(x, total.half_pivot) * factor;
      return is_logarithmic ? exponent - logarithm.log_sum : power_of_two(exponent) * plain.reciprocal;
    });
  }

 private:
  /// Tiles that have nothing above the cut are not read again. Nor is what lengths remove.
  template <class Job, class OutputOf>
  AXISFOLD_DEVICE void write(const Job& job, const line_group& group, const chunked_line<Job>& line,
                             const item<typename Job::key>& cut, OutputOf output_of) const {
    using real = typename Job::real;
    constexpr int size = Job::unit_elements;
    const line_units<Job>& elements = line.elements();
    const real removed = is_logarithmic ? -infinity<real> : 0;
    Out* first = y + elements.line().output();
    const uint32_t end = elements.unit_at(job.length - 1) + 1;
    line.for_each_tile(end, [&](uint32_t first_unit, const unit_numbers& number) {
      using turn_type = unit_turn<Job>;
      const bool reads = line.may_reach(first_unit, cut);
      const turn_type turn(
          number, reads ? elements.template read_sparingly<turn_type::count>(number) : typename turn_type::units{});
      uint32_t kept = 0;
      if (reads) {
        const turn_marks marks = turn.compare(job, elements, {cut.just_below(), cut.just_below()}, true);
        kept = marks.above;
        turn.for_each_item(job, elements, marks.doubtful,
                           [&](const auto& next, uint32_t bit) { kept |= next < cut ? 0 : 1U << bit; });
      }
      group.sync_warps();
      AXISFOLD_UNROLL
      for (int u = 0; u < turn.count; ++u) {
        const auto outputs = convert_batch<Out, size>([&](int i) {
          const real output = output_of(to_real(turn.element(u, i)));
          return (kept >> turn.bit_of(u, i) & 1) != 0 ? output : removed;
        });
        if (number(u) < end) store_unit(first, job.step.output(), elements.first_index(number(u)), job.length, outputs);
      }
    });
  }

  /// The unit's first index wraps round where that is before the line's start.
  template <class Outputs>
  AXISFOLD_DEVICE static void store_unit(Out* line, int64_t pitch, uint32_t index, uint32_t length, Outputs outputs) {
    const bool is_whole = index < length && length - index >= Outputs::size;
    if (is_whole && pitch == 1 && is_aligned<Outputs::size>(line + index)) return store_batch(line + index, outputs);
    AXISFOLD_UNROLL
    for (uint32_t i = 0; i < Outputs::size; ++i) {
      if (index + i < length) line[(index + i) * pitch] = outputs[static_cast<int>(i)];
    }
  }
};

template <class Reducer, class Input, class Out>
failure enqueue(const filtered_softmax_call& call, const Reducer& lines, const Input& x, Out* y) {
  if (lines.input.size() == 0) return {};
  const filtered_softmax_task<Out> task{filter_arguments(lines), y, call.is_logarithmic};
  return launch_filter(lines, x, exp_sum_for<Input, probability>::of(lines.options), task, lines.stream);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
