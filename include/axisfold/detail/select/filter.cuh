// The filters of sample and of softmax. Each moves a cut up the order of a line's elements, and those above it stay.
//
// Probabilities become integers, called masses, so that their sums do not depend on the order in which threads add
// them.
#pragma once

#include <axisfold/detail/operands/line_reader.cuh>
#include <axisfold/detail/select/bisect.cuh>
#include <axisfold/detail/select/chunked_line.cuh>
#include <axisfold/detail/select/guess.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

struct filter_arguments {
  line_integers top_k;
  line_reals top_p;
  line_reals min_p;
  const float* line_scales;

  explicit filter_arguments(const request& call)
      : top_k(call.options.top_k, call.input),
        top_p(call.options.top_p, call.input),
        min_p(call.options.min_p, call.input),
        line_scales(call.options.line_scales ? call.options.line_scales->per_line : nullptr) {}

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

  /// After top_k, only the winners' exponentials count.
  template <class Line>
  [[nodiscard]] AXISFOLD_DEVICE bool needs_sums(const Line& line) const {
    return k_of(line) == 0;
  }
};

/// A larger top_k is quicker to find than to sort.
inline constexpr int most_sorted_winners = 1024;

/// What is left of a line.
enum class filtered : std::uint8_t {
  nothing,  ///< It has no distribution.
  best,     ///< The cut alone, whatever its weight.
  all,
  listed,   ///< The list has all that stays.
  weighed,  ///< The runs have the masses of what is above the list.
};

template <class Job>
class line_filter {
 public:
  using key = typename Job::key;
  using real = typename Job::real;

  AXISFOLD_DEVICE line_filter(const Job& job, const line_group& group, chunked_line<Job>& line)
      : list(group), job_(job), group_(group), line_(line), op_(line.exponentials()) {}

  AXISFOLD_DEVICE void apply(const filter_arguments& given) {
    // These reads come first, so that they arrive during the merge.
    const int64_t number = line_.elements().line().number();
    const double top_p = given.top_p[number];
    const double min_p = given.min_p[number];
    const uint32_t k = given.k_of(line_.elements());

    // NaN has the greatest key, so the greatest element tells whether the line has a distribution.
    const key top = line_.greatest_key();
    const real greatest = job_.real_of_key(top);
    const bool has_valid_scale = !std::isnan(op_.rate);
    if (top == 0 || !(greatest > -infinity<real>) || (!has_valid_scale && !given.is_greedy(number))) return;
    half_pivot = op_.half_pivot_at(greatest);
    const bool is_greedy = !has_valid_scale || !is_finite(greatest);

    // A power of two scales without rounding, and this one brings the total, or a bound on it, close to 2^52.
    const real total = is_greedy ? 1 : k != 0 ? static_cast<real>(k) : line_.total_around(half_pivot);
    const uint64_t exponent = bit_cast<uint64_t>(static_cast<double>(total)) >> 52;
    unit_ = static_cast<real>(bit_cast<double>((2 * 1023 + 52 - exponent) << 52));
    mass_ = as_mass(total);
    left = filtered::all;
    cut = {job_.key_of(op_.padding()) + 1, 0};
    limits asked{!is_greedy && top_p < 1 ? greater(0.0, top_p) : 1, k,
                 !is_greedy && min_p > 0 ? least_key_for(min_p, top) : 0, top};
    const bool sorts = k != 0 && k <= lesser<uint32_t>(group_.planned().listed_winners, most_sorted_winners);
    if (is_greedy && group_.is_alone()) {
      for (cut = item<key>::at(top, 0); line_.elements().key_at(cut.place()) != top;) cut = cut.just_below();
    } else if (!group_.is_alone() && (is_greedy || sorts)) {
      cut_sorted(is_greedy ? 1 : k, asked.top_p);
    } else {
      cut_in_turn(asked);
    }
    cut = greater(cut, item<key>{asked.least, 0});
    if (is_greedy) left = filtered::best;
  }

  [[nodiscard]] AXISFOLD_DEVICE uint64_t mass_if_kept(const item<key>& some) const {
    return some < cut ? 0 : as_mass(weight_of(some.key()));
  }

  /// The sum of the exponentials that stay.
  [[nodiscard]] AXISFOLD_DEVICE real kept_weight() const { return static_cast<real>(kept_mass()) / unit_; }

  /// Makes runs() have the masses of all that stays. A run has 2^run_shift() units.
  AXISFOLD_DEVICE void weigh_runs() const {
    if (left != filtered::weighed) runs().clear();
    if (left == filtered::all) {
      group_.share_out(line_.chunks(), [&](uint32_t chunk) {
        runs().add(chunk >> (run_shift() - group_.planned().chunk_shift), as_mass(line_.sum_of(chunk, half_pivot)));
      });
    }
    list.for_each_listed({cut}, [&](const item<key>& next) {
      runs().add(line_.elements().unit_at(next.place()) >> run_shift(), mass_if_kept(next));
    });
  }

  [[nodiscard]] AXISFOLD_DEVICE histogram<uint64_t> runs() const { return {group_, group_.planned().runs}; }
  [[nodiscard]] AXISFOLD_DEVICE int run_shift() const {
    const int least = left == filtered::all       ? group_.planned().chunk_shift
                      : left == filtered::weighed ? line_.tile_shift()
                                                  : 0;
    return greater(least, shift_for(line_.elements().units() - 1, group_.planned().runs.shift));
  }

  filtered left = filtered::nothing;
  item<key> cut{0, 1};  ///< No element below it stays.
  real half_pivot = 0;
  shortlist<key, uint64_t> list;

 private:
  /// Calls `visit(item)` for the lane's items of a window. If there is room above that, it also puts the masses of
  /// those there into the runs, and returns how many the lane has.
  template <class Visit>
  AXISFOLD_DEVICE uint32_t sweep(const window<key>& range, Visit visit) const {
    const line_units<Job>& elements = line_.elements();
    uint32_t count = 0;
    line_.for_each_turn(range.low, [&](const unit_turn<Job>& turn, uint32_t first_unit) {
      const turn_marks marks = turn.compare(job_, elements, range, left == filtered::weighed);
      const auto add_to_run = [&](real weight) { runs().add(first_unit >> run_shift(), as_mass(weight)); };
      // This comes first, since the lanes part over their items.
      if (left == filtered::weighed) {
        count += static_cast<uint32_t>(count_ones(marks.above));
        real mine = 0;
        AXISFOLD_UNROLL
        for (int i = 0; i < turn.count * Job::unit_elements; ++i) {
          const int unit = i / Job::unit_elements;
          const real weight =
              op_.weight(half_gap<real>(to_real(turn.element(unit, i % Job::unit_elements)), half_pivot));
          if ((marks.above >> turn.bit_of(unit, i % Job::unit_elements) & 1) != 0) mine += weight;
        }
        const real total = group_.total_in_warp(mine);
        if (group_.warp_lane() == 0) add_to_run(total);
      }
      turn.for_each_item(job_, elements, marks.doubtful, [&](const item<key>& next, uint32_t /*bit*/) {
        if (range.high < next) {
          ++count;
          add_to_run(weight_of(next.key()));
        } else if (!(next < range.low)) {
          visit(next);
        }
      });
    });
    return count;
  }

  /// It rounds up, so that whatever has a probability can be drawn.
  [[nodiscard]] AXISFOLD_DEVICE uint64_t as_mass(real weight) const {
    return static_cast<uint64_t>(std::ceil(weight * unit_));
  }

  [[nodiscard]] AXISFOLD_DEVICE real weight_of(key some) const {
    return op_.weight(half_gap(job_.real_of_key(some), half_pivot));
  }

  /// The least key whose probability is at least that share of the greatest. Rounding could take it past the best
  /// element, which always stays.
  [[nodiscard]] AXISFOLD_DEVICE key least_key_for(double share, key top) const {
    const double half_drop = std::log(static_cast<real>(lesser(share, 1.0))) / static_cast<double>(op_.twice_scale);
    const double least = 2 * (half_pivot + half_drop);
    const auto nearest = convert<typename Job::format>(least);
    return lesser<key>(job_.key_of(nearest) + (to_real(nearest) < least ? 1 : 0), top);
  }

  [[nodiscard]] AXISFOLD_DEVICE uint64_t own_mass_in_runs() const {
    uint64_t mine = 0;
    group_.share_out(left == filtered::weighed ? runs().size() : 0, [&](uint32_t run) { mine += runs()[run]; });
    return mine;
  }

  [[nodiscard]] AXISFOLD_DEVICE uint64_t kept_mass() const {
    if (left == filtered::all) return mass_;
    uint64_t mine = own_mass_in_runs();
    list.for_each_listed({cut}, [&](const item<key>& next) { mine += mass_if_kept(next); });
    return group_.total(mine);
  }

  /// Reaching a share is exceeding one that is a hair smaller.
  AXISFOLD_DEVICE static quota<uint64_t> reaching(double share) { return {1, share * (1 - 0x1p-44)}; }

  /// For a k so small that all its winners can be sorted.
  AXISFOLD_DEVICE void cut_sorted(uint32_t k, double top_p) {
    line_.list_best(list, k);
    const auto best = list.items();
    best.template sort<typename Job::format>(list.count(), k);
    uint32_t count = lesser(list.count(), k);
    if (top_p < 1) {
      count =
          group_.find_crossing(count, reaching(top_p), [&](uint32_t i) { return mass_if_kept(best[i]); }).position + 1;
    }
    cut = greater(cut, best[count - 1]);
    list.keep_first(count);
    left = filtered::listed;
  }

  /// What a line's filters ask for. A k of 0 keeps all.
  struct limits {
    double top_p;
    uint32_t k;
    key least;  ///< That of min_p.
    key top;
  };

  /// Cuts by count and then by mass, in one loop so that the bulky code is there once.
  AXISFOLD_DEVICE void cut_in_turn(limits& asked) {
    AXISFOLD_NO_UNROLL
    for (;; asked.k = 0) {
      const bool by_mass = asked.k == 0;
      // min_p has a known cut, but alone it still needs a survey to weigh what stays.
      if (by_mass && !(asked.top_p < 1) && (left != filtered::all || asked.least == 0)) return;
      const auto weigh = [&](const item<key>& some) { return by_mass ? as_mass(weight_of(some.key())) : 1; };
      quota<uint64_t> wanted = by_mass ? reaching(asked.top_p) : quota<uint64_t>{asked.k};
      window<key> range{cut, Job::greatest_item()};
      if (left != filtered::listed) {
        const cut_distance distance = bound(asked, range.low, wanted);
        if (group_.is_alone()) {
          cut =
              by_mass && !(asked.top_p < 1)
                  ? range.low
                  : bisect(line_.elements(), window<key>{range.low, item<key>::at(asked.top, 0)}, wanted.amount, weigh);
          weigh_alone();
        } else {
          range = list_around_cut(asked, range, distance, wanted, weigh);
        }
      }
      if (!group_.is_alone() && (!by_mass || asked.top_p < 1)) cut = list.find(range, wanted, weigh);
      if (by_mass) return;
    }
  }

  AXISFOLD_DEVICE void weigh_alone() {
    left = filtered::weighed;
    runs().clear();
    group_.share_out(line_.elements().units(), [&](uint32_t number) {
      uint64_t mass = 0;
      for_each_in_unit(line_.elements(), number, [&](const item<key>& next) { mass += mass_if_kept(next); });
      runs().add(number >> run_shift(), mass);
    });
  }

  /// Raises `low` to what the next cut cannot be below, and turns a share that is wanted into a mass.
  AXISFOLD_DEVICE cut_distance bound(const limits& asked, item<key>& low, quota<uint64_t>& wanted) const {
    // top_p is a share of all that top_k keeps, so min_p may not act before that.
    if (asked.k == 0 || !(asked.top_p < 1)) low = greater(low, item<key>{asked.least, 0});
    if (asked.k != 0) return {static_cast<float>(asked.k), true};

    const uint64_t whole = kept_mass();
    wanted = {asked.top_p < 1 ? wanted.out_of(whole) : UINT64_MAX};
    const auto dropped = static_cast<float>((1 - asked.top_p) * static_cast<double>(whole) / unit_);
    // Elements so light that all of them together could not make up the rest are out.
    const double lightest = 0.99 * dropped / line_.elements().count();
    if (asked.top_p < 1) low = greater(low, item<key>{least_key_for(lightest, asked.top), 0});
    return {dropped, false};
  }

  /// Lists a part of `outer` that has the next cut, and returns it.
  template <class Weigh>
  AXISFOLD_DEVICE window<key> list_around_cut(limits& asked, window<key> outer, cut_distance distance,
                                              quota<uint64_t>& wanted, Weigh weigh) {
    const uint32_t length = line_.elements().count();
    const auto guess = [&](float caution) {
      return length > list.capacity() ? guess_at(outer, distance, caution) : outer;
    };
    const auto survey = [&](const window<key>& around) -> uint64_t {
      left = around.high < outer.high ? filtered::weighed : filtered::listed;
      if (left == filtered::weighed) {
        group_.sync();
        runs().clear();
      }
      uint32_t count = 0;
      const auto items = [&](const window<key>& listed, auto visit) { count = sweep(listed, visit); };
      group_.set_aside([&] { list.survey(items, around, around.high, length, weigh); }, asked, wanted.amount, outer.low,
                       distance.weight, cut);
      return left == filtered::weighed ? group_.total(asked.k != 0 ? uint64_t{count} : own_mass_in_runs()) : 0;
    };
    return list.close_in(outer, wanted, guess, survey, weigh);
  }

  /// The window reaches up to the best element where all of those are likely to fit the list.
  [[nodiscard]] AXISFOLD_DEVICE window<key> guess_at(const window<key>& outer, const cut_distance& distance,
                                                     float caution) const {
    if (distance.weight == 0) return {outer.low, outer.low};  // That is min_p alone, whose cut is known.
    line_sample<Job> sample(group_, line_.elements(), {cut, outer.high});
    const real rate = distance.is_from_top ? 0 : op_.rate;  // A count weighs each as 1.
    window<key> range = sample.guess(distance, caution, [&](real quarter) {
      return power_of_two(static_cast<float>((2 * quarter - half_pivot) * rate));
    });
    range.low = greater(range.low, outer.low);
    const bool fits = sample.count_from_guess() < static_cast<float>(group_.planned().listed_winners);
    range.high = fits ? outer.high : greater(range.high, range.low);
    return range;
  }

  const Job& job_;
  const line_group& group_;
  chunked_line<Job>& line_;
  const typename Job::exp_sum_type& op_;
  real unit_ = 0;      ///< The mass of the greatest element,
  uint64_t mass_ = 0;  ///< and of them all, where there is no top_k.
};

/// The planner cannot see filters that are on the device, so it gets typical sizes for those.
inline selection_needs needs_of_filters(const settings& options, int64_t length) {
  const double k = options.top_k.number;
  const bool has_one_k = k > 0 && k < static_cast<double>(length);
  const bool has_shares = options.top_p.is_per_line() || options.top_p.number < 1 || options.min_p.is_per_line() ||
                          options.min_p.number > 0;
  selection_needs needs;
  needs.has_sums = true;
  if (has_one_k && k <= most_sorted_winners) {
    needs.winners = static_cast<int64_t>(k);
  } else {
    needs.winners = options.top_k.is_per_line() ? clamp<int64_t>(length / 64, 1, 64) : 1;
    needs.guesses_cut = has_one_k || has_shares || options.top_k.is_per_line();
  }
  const int cuts = (has_one_k || options.top_k.is_per_line() ? 1 : 0) + (has_shares ? 1 : 0);
  needs.sweeps = 2 + cuts * (floor_log2(greater<int64_t>(length, 1)) + 6);
  return needs;
}

/// Runs a task that derives from filter_arguments. The source gets its options from `loading`.
template <class Input, class ExpSum, class Task>
failure launch_filter(const request& loading, const Input& x, const ExpSum& exponentials, const Task& task,
                      cudaStream_t stream) {
  using element = element_of<Input>;
  auto work = make_selection_job(loading, x, order<element>::template of<element>(direction::greatest, {}), 1,
                                 exponentials, task);
  using job_type = decltype(work);
  selection_kernels kernels{handle_of(summarize_kernel<job_type>), {}};
  kernels.of(selection_kind::listed) = handle_of(select_kernel<job_type, selection_kind::listed>);
  kernels.of(selection_kind::alone) = handle_of(select_kernel<job_type, selection_kind::alone>);
  return launch_selection(kernels, work, needs_of_filters(loading.options, loading.input.length()), loading, stream);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
