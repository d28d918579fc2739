// sample. Each filter moves a cut up the order of a line's elements, and the draw is from those that are left.
//
// Probabilities become integers, called masses, so that their sums do not depend on the order in which threads add
// them.
#pragma once

#include <axisfold/detail/calls/softmax.cuh>
#include <axisfold/detail/operands/line_reader.cuh>
#include <axisfold/detail/select/chunked_line.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

struct sample_arguments {
  index_output indices;
  line_reals uniforms;
  line_integers top_k;
  line_reals top_p;
  line_reals min_p;
  const float* line_scales;

  /// A scale of +inf is a temperature of 0.
  [[nodiscard]] AXISFOLD_DEVICE bool is_greedy(int64_t number) const {
    return line_scales != nullptr && line_scales[number] == infinity<float>;
  }

  /// The line's top_k, or 0 where that keeps all.
  template <class Line>
  [[nodiscard]] AXISFOLD_DEVICE uint32_t k_of(const Line& line) const {
    const int64_t k = top_k[line.line().number()];
    return k > 0 && k < line.count() ? static_cast<uint32_t>(k) : 0;
  }
};

template <class Job>
class line_sampler {
 public:
  AXISFOLD_DEVICE line_sampler(const Job& job, const line_group& group, chunked_line<Job>& line)
      : job_(job), group_(group), line_(line), op_(line.exponentials()), list_(job.planned, group) {}

  AXISFOLD_DEVICE int64_t run(const sample_arguments& given) {
    // These reads come first, so that they arrive during the merge.
    const int64_t number = line_.elements().line().number();
    const double uniform = given.uniforms[number];
    const double top_p = given.top_p[number];
    const double min_p = given.min_p[number];
    uint32_t k = given.k_of(line_.elements());

    group_.share_out(line_.chunks(), [&](uint32_t chunk) { top_ = greater(top_, line_.key_of(chunk)); });
    top_ = group_.greatest(top_);
    // NaN has the greatest key, so the greatest element tells whether the line has a distribution.
    const real greatest = job_.real_of_key(top_);
    if (top_ == 0 || !(greatest > -infinity<real>)) return -1;
    const bool has_valid_scale = !std::isnan(op_.rate);
    if (!has_valid_scale && !given.is_greedy(number)) return -1;
    half_pivot_ = op_.half_pivot_at(greatest);
    const bool is_greedy = !has_valid_scale || !is_finite(greatest);
    if (is_greedy) k = 1;

    // A power of two scales without rounding, and this one brings the total, or a bound on it, close to 2^52.
    const double total = k != 0 ? k : static_cast<double>(line_.total_around(half_pivot_));
    unit_ =
        static_cast<real>(bit_cast<double>((uint64_t{2 * 1023 + 52} << 52) - (bit_cast<uint64_t>(total) >> 52 << 52)));
    const bool has_top_p = !is_greedy && top_p < 1;
    const bool has_min_p = !is_greedy && min_p > 0;
    if (k != 0 || has_top_p || has_min_p) filter(k, has_top_p ? greater(0.0, top_p) : 1, has_min_p ? min_p : 0, total);
    return is_greedy ? cut_.place() : draw({1, lesser(uniform > 0 ? uniform : 0, 1.0)});
  }

 private:
  using key = typename Job::key;
  using real = typename Job::real;
  static constexpr uint32_t unlisted = UINT32_MAX;

  /// It rounds up, so that whatever has a probability can be drawn.
  [[nodiscard]] AXISFOLD_DEVICE uint64_t as_mass(real weight) const {
    return static_cast<uint64_t>(std::ceil(weight * unit_));
  }

  [[nodiscard]] AXISFOLD_DEVICE real weight_of(key some) const {
    return op_.weight(half_gap(job_.real_of_key(some), half_pivot_));
  }
  [[nodiscard]] AXISFOLD_DEVICE uint64_t mass_of(key some) const { return as_mass(weight_of(some)); }

  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE key key_of(const Batch& one) const {
    return bit_patterns<typename Job::format>::on_top(job_.rule.keys(one.words[0]), 0);
  }

  /// The least key whose probability is at least that share of the greatest. Rounding could take it past the best
  /// element, which always stays.
  [[nodiscard]] AXISFOLD_DEVICE key least_key_for(double share) const {
    const double half_drop = std::log(static_cast<real>(lesser(share, 1.0))) / static_cast<double>(op_.twice_scale);
    const double least = 2 * (half_pivot_ + half_drop);
    const auto nearest = convert<typename Job::format>(least);
    return lesser<key>(key_of(batch_of_one(nearest)) + (to_real(nearest) < least ? 1 : 0), top_);
  }

  /// Leaves the last element that stays in `cut_`. A k of 0 keeps all, and `total` is then the line's weight.
  AXISFOLD_DEVICE void filter(uint32_t k, double top_p, double min_p, double total) {
    // Without top_k, elements so light that all of them together could not make up the rest are out of top_p too.
    const double share = greater(min_p, k != 0 ? 0 : 0.99 * (1 - top_p) * total / line_.elements().count());
    const item<key> least{share > 0 ? least_key_for(share) : 1, 0};
    // Reaching a share is exceeding one that is a hair smaller.
    quota<uint64_t> mass{1, top_p * (1 - 0x1p-44)};
    if (k != 0) {
      line_.template choose_best<uint64_t>(list_, k);
    } else {
      const auto whole = static_cast<uint64_t>(total * unit_);
      mass = {mass.out_of(whole)};  // The share is of more than will be looked at.
      cut_ = least;
      choose_by_mass(top_p < 1, mass.amount, whole);
    }
    AXISFOLD_NO_UNROLL
    for (int by_mass = k != 0 ? 0 : 1; by_mass < (top_p < 1 ? 2 : 1); ++by_mass) {
      cut_at(by_mass != 0 ? mass : quota<uint64_t>{k}, by_mass != 0);
    }
    if (cut_ < least) cut_ = least;
    is_filtered_ = true;
  }

  /// It guesses that the `wanted` mass is in the best chunks that leave out only 3/8 of the rest. That is true of
  /// evenly spread light elements, if 3/8 of the chunks are left out too. Where it fails, all chunks from the cut up
  /// are chosen.
  AXISFOLD_DEVICE void choose_by_mass(bool guesses, uint64_t wanted, uint64_t whole) {
    const quota<uint64_t> with_margin{whole - (whole - wanted) / 8 * 3};
    const auto weigh = [&](const item<key>& chunk) { return as_mass(line_.sum_of(chunk.place(), half_pivot_)); };
    AXISFOLD_NO_UNROLL
    for (;; guesses = false) {
      const uint32_t chosen = line_.choose(list_, cut_, with_margin, weigh, 8, guesses ? 2 : 0);
      group_.sync();
      if (!guesses) break;
      if (8 * (line_.chunks() - chosen) >= 3 * line_.chunks() && survey_reaches(wanted)) return;
    }
    is_crowded_ = line_.elements().count() > list_.capacity();
  }

  /// Whether the candidates make up that mass. If so, it keeps their list where they all fit.
  AXISFOLD_DEVICE bool survey_reaches(uint64_t wanted) {
    uint64_t mine = 0;
    const auto weighed_line = [&](const key_range<key>& keys, auto visit) {
      line_(keys, [&](const item<key>& next) {
        if (line_.holds_all_above(next)) mine += mass_of(next.key());
        visit(next);
      });
    };
    const uint32_t count = list_.survey(weighed_line, line_.candidates(cut_), listing::window_alone);
    if (group_.total(mine) < wanted) return false;
    is_crowded_ = count > list_.capacity();
    if (!is_crowded_) listed_ = count;
    return true;
  }

  /// Moves the cut up to the element at which the masses, or the count, from the best down, reach the quota.
  AXISFOLD_DEVICE void cut_at(quota<uint64_t> wanted, bool by_mass) {
    const auto weigh = [&](const item<key>& some) { return by_mass ? mass_of(some.key()) : 1; };
    uint32_t count = listed_;
    bool lists_best = true;
    if (listed_ == unlisted) {
      window<key> range = line_.candidates(cut_);
      list_.expect({range.low.key(), top_});
      while ((is_crowded_ && lists_best) ||
             (count = list_.survey(line_, range, listing::window_alone)) > list_.capacity()) {
        list_.narrow(line_, range, wanted, weigh);
        lists_best = false;
      }
    }
    if (!is_sorted_) list_.sort(count, line_.elements().count());
    const uint32_t last =
        by_mass ? group_.find_crossing(count, wanted, [&](uint32_t i) { return mass_of(list_[i].key()); }).position
                : static_cast<uint32_t>(wanted.out_of(count)) - 1;
    cut_ = list_[last];
    if (lists_best) listed_ = last + 1;
    is_sorted_ = lists_best;
  }

  [[nodiscard]] AXISFOLD_DEVICE uint64_t mass_if_kept(const item<key>& some) const {
    return some < cut_ ? 0 : mass_of(some.key());
  }

  [[nodiscard]] AXISFOLD_DEVICE int64_t draw(const quota<uint64_t>& wanted) const {
    if (!list_.is_short(listed_)) return draw_from_line(wanted);
    list_.sort_short(listed_, [](const item<key>& a, const item<key>& b) { return a.place() > b.place(); });
    return list_[group_.find_crossing(listed_, wanted, [&](uint32_t i) { return mass_if_kept(list_[i]); }).position]
        .place();
  }

  /// Finds a run of chunks by their masses, and then the element within it.
  [[nodiscard]] AXISFOLD_DEVICE int64_t draw_from_line(const quota<uint64_t>& wanted) const {
    histogram<uint64_t> runs(job_.planned, group_);
    const int shift = runs.shift_for(line_.chunks() - 1);
    const auto add = [&](const item<key>& next) {
      runs.add(line_.chunk_at(next.place()) >> shift, mass_if_kept(next));
    };
    if (!is_filtered_) {
      group_.share_out(line_.chunks(),
                       [&](uint32_t chunk) { runs.add(chunk >> shift, as_mass(line_.sum_of(chunk, half_pivot_))); });
    } else if (listed_ != unlisted) {
      group_.share_out(listed_, [&](uint32_t i) { add(list_[i]); });
    } else {
      line_({line_.candidates(cut_).low.key()}, add);
    }
    const crossing<uint64_t> run = runs.find_crossing(wanted);

    const segment indices = line_.indices_of(int64_t{run.position} << shift, (int64_t{run.position} + 1) << shift);
    const auto mass_at = [&](uint32_t i) {
      // An element that a mask removes reads as -inf, which has no mass.
      const int64_t index = indices.begin + i;
      return mass_if_kept(
          item<key>::at(key_of(line_.elements().read_one(index).elements), static_cast<uint32_t>(index)));
    };
    const auto count = static_cast<uint32_t>(indices.end - indices.begin);
    return indices.begin + group_.find_crossing(count, quota<uint64_t>{run.rest}, mass_at).position;
  }

  const Job& job_;
  const line_group& group_;
  chunked_line<Job>& line_;
  const typename Job::exp_sum_type& op_;
  shortlist<key> list_;
  key top_ = 0;
  real half_pivot_ = 0;
  real unit_ = 0;  ///< The mass of the greatest element.
  item<key> cut_{};
  bool is_filtered_ = false;
  bool is_crowded_ = false;     ///< The candidates are taken to be more than the list can hold.
  uint32_t listed_ = unlisted;  ///< Where the list starts with all the elements that stay, their count,
  bool is_sorted_ = false;      ///< and whether they are in order.
};

struct sample_task : sample_arguments {
  /// After top_k, only the winners' exponentials count.
  template <class Line>
  [[nodiscard]] AXISFOLD_DEVICE bool needs_sums(const Line& line) const {
    return k_of(line) == 0;
  }

  template <class Job>
  AXISFOLD_DEVICE void select(const Job& job, const line_group& group, chunked_line<Job>& line) const {
    const int64_t index = line_sampler<Job>(job, group, line).run(*this);
    if (group.lane() == 0) indices.write(line.elements().line().output(), index);
  }
};

/// The planner cannot see filters that are on the device, so it gets typical sizes for those.
inline selection_needs needs_of_sample(const settings& options, int64_t length) {
  const double k = options.top_k.number;
  const bool has_one_k = k > 0 && k < static_cast<double>(length);
  const bool is_open_ended = options.top_k.is_per_line() || options.top_p.is_per_line() || options.top_p.number < 1;
  const bool has_min_p = options.min_p.is_per_line() || options.min_p.number > 0;
  selection_needs needs{1, 1, false, true, sizeof(uint64_t)};
  if (has_one_k) {
    needs.winners = needs.listed = static_cast<int64_t>(lesser(k, 1536.0));
  } else if (is_open_ended || has_min_p) {
    needs.winners = clamp<int64_t>(length / 64, 1, options.top_k.is_per_line() ? 64 : 128);
    needs.listed = 1536;
  }
  needs.thread_sweeps = needs.listed > 1 ? 12 : 2;
  needs.sweep_instructions = 20;
  return needs;
}

template <class Reducer, class Input, class Index>
failure enqueue(const sample_call& /*call*/, const Reducer& lines, const Input& x, Index* index) {
  using element = element_of<Input>;
  if (lines.input.lines() == 0) return {};
  // A bias comes before the temperature, so the source gets no scale, and the exponentials know of no bias.
  request loading = lines;
  loading.options.scale = 1;
  loading.options.line_scales.reset();
  settings options = lines.options;
  options.bias.reset();

  const domain& input = lines.input;
  const sample_task task{{index_output(index),
                          {options.uniforms, input},
                          {options.top_k, input},
                          {options.top_p, input},
                          {options.min_p, input},
                          options.line_scales ? options.line_scales->per_line : nullptr}};
  auto work = make_selection_job(loading, x, order<element>::template of<element>(direction::greatest, {}), 1,
                                 exp_sum_for<Input, probability>::of(options), task);
  using job_type = decltype(work);
  const selection_kernels kernels{handle_of(summarize_kernel<job_type>), handle_of(select_kernel<job_type>), {}, {}};
  return launch_selection(kernels, work, needs_of_sample(options, input.length()), lines, lines.stream);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
