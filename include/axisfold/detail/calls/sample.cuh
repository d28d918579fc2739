// sample: a draw from what the filters leave of a line.
#pragma once

#include <axisfold/detail/calls/softmax.cuh>
#include <axisfold/detail/select/filter.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The first kept element, in the order of indices, at which the masses reach the quota.
template <class Job>
AXISFOLD_DEVICE int64_t draw(const line_group& group, const line_units<Job>& line, const line_filter<Job>& filter,
                             const quota<uint64_t>& wanted) {
  using entry = item<typename Job::key>;
  if (filter.left == filtered::listed) {
    const uint32_t count = filter.list.gather({filter.cut});
    const auto few = filter.list.short_list();
    if (few.is_short(count)) {
      few.sort_short(count, [](const entry& a, const entry& b) { return a.place() > b.place(); });
      return few[group.find_crossing(count, wanted, [&](uint32_t i) { return filter.mass_if_kept(few[i]); }).position]
          .place();
    }
  }

  filter.weigh_runs();
  const crossing<uint64_t> run = filter.runs().find_crossing(wanted);
  // A run's mass is a rounded sum, which may have lost its light elements. So all of it stands for all of theirs.
  const quota<uint64_t> within{run.rest, run.rest == filter.runs()[run.position] ? 1.0 : 0.0};
  const segment indices =
      line.indices_of(int64_t{run.position} << filter.run_shift(), (int64_t{run.position} + 1) << filter.run_shift());
  const auto mass_at = [&](uint32_t i) {
    // An element that a mask removes reads as -inf, which has no mass.
    return filter.mass_if_kept(entry::at(line.key_at(indices.begin + i), static_cast<uint32_t>(indices.begin) + i));
  };
  return indices.begin +
         group.find_crossing(static_cast<uint32_t>(indices.end - indices.begin), within, mass_at).position;
}

struct sample_task : filter_arguments {
  index_output indices;
  line_reals uniforms;

  template <class Job>
  AXISFOLD_DEVICE void select(const Job& job, const line_group& group, chunked_line<Job>& line) const {
    const double uniform = uniforms[line.elements().line().number()];
    line_filter<Job> filter(job, group, line);
    filter.apply(*this);
    int64_t index = filter.left == filtered::best ? int64_t{filter.cut.place()} : -1;
    if (filter.left != filtered::best && filter.left != filtered::nothing) {
      index = draw(group, line.elements(), filter, {1, lesser(uniform > 0 ? uniform : 0, 1.0)});
    }
    if (group.lane() == 0) indices.write(line.elements().line().output(), index);
  }
};

template <class Reducer, class Input, class Index>
failure enqueue(const sample_call& /*call*/, const Reducer& lines, const Input& x, Index* index) {
  if (lines.input.lines() == 0) return {};
  // A bias comes before the temperature, so the source gets no scale, and the exponentials know of no bias.
  request loading = lines;
  loading.options.scale = 1;
  loading.options.line_scales.reset();
  settings options = lines.options;
  options.bias.reset();
  const sample_task task{filter_arguments(lines), index_output(index), {options.uniforms, lines.input}};
  return launch_filter(loading, x, exp_sum_for<Input, probability>::of(options), task, lines.stream);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
