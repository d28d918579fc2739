// topk, topk_softmax and topk_log_softmax. They select alike, and differ in what they store for a winner.
#pragma once

#include <axisfold/detail/calls/argmax.cuh>
#include <axisfold/detail/calls/softmax.cuh>
#include <axisfold/detail/select/chunked_line.cuh>
#include <axisfold/detail/select/guess.cuh>
#include <axisfold/detail/select/held_line.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Writes a winner's index, and its entry of a softmax.
template <class Format, class RealStore>
struct probability_store {
  index_output indices;
  RealStore outputs;
  bool is_logarithmic;

  template <class Job, class Op>
  AXISFOLD_DEVICE void write(const Job& job, const Op& op, const typename Op::state& total,
                             const winner<word_of<Format>>& best, const destination& to) const {
    using real = real_of<Format>;
    const real x = to_real(job.rule.element(best.key));
    const real of_winner =
        is_logarithmic ? log_probability<real>::of(op, total)(x) : probability<real>::of(op, total)(x);
    indices.write(to.second, best.index);
    outputs.write(best.index >= 0 ? of_winner : is_logarithmic ? -infinity<real> : 0, to, nullptr);
  }
};

/// The winners of one round.
struct ranks {
  uint32_t first;
  uint32_t count;
  bool is_new;  ///< Whether no earlier round has found them.
  bool writes;
};

template <class Store>
struct topk_task {
  uint32_t k;
  bool renormalizes;
  Store store;

  template <class Line>
  AXISFOLD_DEVICE static bool needs_sums(const Line& /*line*/) {
    return true;
  }

  template <class Job>
  AXISFOLD_DEVICE void select(const Job& job, const line_group& group, chunked_line<Job>& line) const {
    using key = typename Job::key;
    shortlist<key, uint32_t> list(group);
    typename Job::exp_sum_type::state total{};
    if (!group.is_guessed()) {
      line.list_best(list, k);
      return sort_and_write(job, group, line, list, {0, k, true, true}, total);
    }

    // Where the list cannot hold all k, each round finds the best that are below the last one's.
    const item<key> least{job.least_key, 0};
    window<key> outer{least};
    for_each_round<Job>(static_cast<uint32_t>(job.planned.listed_winners), [&](const ranks& round) {
      if (round.first == 0) outer.high = Job::greatest_item();
      line.list_best(list, round.count, outer, [&](float caution) {
        if (line.elements().count() <= list.capacity()) return outer;
        line_sample<Job> sample(group, line.elements(), outer);
        // Memory would be idle during the guess.
        if (lane_in_warp() == 0) line.elements().prefetch_part(warp_in_block());
        const cut_distance distance{static_cast<float>(round.count), true};
        // The list has room for a wider margin than a filter's, whose window has two.
        return window<key>{sample.guess(distance, 1.25F * caution, [](auto /*any*/) { return 1.0F; }).low, outer.high};
      });
      sort_and_write(job, group, line, list, round, total);
      outer.high = list.count() >= round.count ? list.items()[round.count - 1].just_below() : least;
    });
  }

  template <class Job>
  AXISFOLD_DEVICE void select(const Job& job, const held_line<Job>& line) const {
    const auto op = job.exponentials_of(line.elements().line());
    const auto mine = line.rank(k);
    typename Job::exp_sum_type::state total{};  // NOLINT(misc-const-correctness): a sum changes it.
    if constexpr (Job::has_exp_sum) {
      total.half_pivot = op.half_pivot_at(job.real_of_key(team<true>{}.first(mine.key())));
      const auto weight = op.weight(half_gap(job.real_of_key(mine.key()), total.half_pivot));
      total.sum = renormalizes ? team<true>{}.total(is_winner(job, line.elements(), mine) ? weight : 0)
                               : line.total_around(op, total.half_pivot);
    }
    const auto rank = static_cast<uint32_t>(lane_in_warp());
    if (rank < k) write(job, line.elements(), line.elements().line(), op, total, rank, mine);
  }

  template <int Count, class Job>
  AXISFOLD_DEVICE void select_few(const Job& job, const line_units<Job>& line, bool has_line) const {
    using entries = entries_of<typename Job::format>;
    const team<false> lanes{job.planned.lanes};
    const auto member = static_cast<uint32_t>(thread_in_block() & (lanes.lanes - 1));
    const auto op = job.exponentials_of(line.line());
    typename Job::exp_sum_type::accumulator running(op);  // NOLINT(misc-const-correctness): a sum changes it.
    typename Job::exp_sum_type::state total{};            // NOLINT(misc-const-correctness)

    typename entries::entry ceiling{};
    for_each_round<Job>(Count, [&](const ranks& round) {
      const uint32_t first = round.first;
      const auto best =
          find_few<Count>(line, lanes, member, Count > 2 && first != 0, ceiling, [&](const auto& elements) {
            if (first == 0 && !renormalizes) running.add(op, elements, {});
          });
      ceiling = best[Count - 1];
      const auto for_each_own = [&](auto visit) {
        AXISFOLD_NO_UNROLL
        for (uint32_t i = member; i < round.count; i += static_cast<uint32_t>(lanes.lanes)) {
          visit(first + i, entries::as_item(pick<Count>(i, [&](int place) { return best[place]; })));
        }
      };
      if constexpr (Job::has_exp_sum) {
        for_each_own([&](uint32_t /*rank*/, const auto& next) {
          if (renormalizes && round.is_new && is_winner(job, line, next)) {
            running.add(op, batch_of_one(job.element_with(next.key())), {});
          }
        });
        total = merge_lanes(op, running.total(op, {}, 0), lanes.lanes);
      }
      if (!round.writes || !has_line) return;
      const offsets place = job.line_of_thread();
      for_each_own([&](uint32_t rank, const auto& next) { write(job, line, place, op, total, rank, next); });
    });
  }

 private:
  /// Calls `visit(ranks)` for each `most` winners. A softmax over the winners needs them all before it can write any,
  /// so it finds those of several rounds twice.
  template <class Job, class Visit>
  AXISFOLD_DEVICE void for_each_round(uint32_t most, Visit visit) const {
    bool writes = !Job::has_exp_sum || !renormalizes || k <= most;
    bool is_new = true;
    AXISFOLD_NO_UNROLL
    for (uint32_t first = 0; first < k;) {
      visit(ranks{first, lesser(most, k - first), is_new, writes});
      first += most;
      if (Job::has_exp_sum && first >= k && !writes) {
        first = 0;
        writes = true;
        is_new = false;
      }
    }
  }

  template <class Job, class List>
  AXISFOLD_DEVICE void sort_and_write(const Job& job, const line_group& group, const chunked_line<Job>& line,
                                      const List& list, const ranks& round,
                                      typename Job::exp_sum_type::state& total) const {
    const auto winners = list.items();
    winners.template sort<typename Job::format>(list.count(), round.count);
    const uint32_t count = lesser(list.count(), round.count);
    const auto& op = line.exponentials();
    if constexpr (Job::has_exp_sum) {
      if (round.first == 0) total.half_pivot = op.half_pivot_at(job.real_of_key(count == 0 ? 0 : winners[0].key()));
      typename Job::real of_winners = 0;
      group.share_out(renormalizes ? count : 0, [&](uint32_t i) {
        of_winners += op.weight(half_gap(job.real_of_key(winners[i].key()), total.half_pivot));
      });
      if (round.is_new) {
        total.sum = renormalizes ? total.sum + group.total(of_winners) : line.total_around(total.half_pivot);
      }
    }
    group.share_out(round.writes ? round.count : 0, [&](uint32_t i) {
      write(job, line.elements(), line.elements().line(), op, total, round.first + i,
            i < count ? winners[i] : item<typename Job::key>{});
    });
  }

  template <class Job, class Item>
  AXISFOLD_DEVICE static bool is_winner(const Job& job, const line_units<Job>& line, const Item& some) {
    return some.place() < line.count() && some.key() >= job.least_key;
  }

  template <class Job, class Op, class Item>
  AXISFOLD_DEVICE void write(const Job& job, const line_units<Job>& line, const offsets& place,
                             [[maybe_unused]] const Op& op, [[maybe_unused]] const typename Op::state& total,
                             uint32_t rank, const Item& some) const {
    const offsets at = place.plus(job.step, rank);
    const destination to{at.output(), at.of[second_output_operand]};
    const winner<typename Job::key> best{some.key() << Job::key_shift,
                                         is_winner(job, line, some) ? line.start() + some.place() : -1};
    if constexpr (Job::has_exp_sum) {
      store.write(job, op, total, best, to);
    } else {
      store.write(best, to, [&](int64_t index) { return line.read_one(index - line.start()).elements[0]; });
    }
  }
};

template <class Reducer, class Input, class ExpSum, class Store>
failure select_top(const Reducer& lines, const Input& x, const order<element_of<Input>>& rule,
                   word_of<element_of<Input>> least_key, const ExpSum& exponentials, const Store& store) {
  const settings& options = lines.options;
  if (lines.outputs[1].size() == 0) return {};
  const topk_task<Store> task{static_cast<uint32_t>(options.k), options.renormalize, store};
  auto work = make_selection_job<Reducer::has_segments>(lines, x, rule, least_key, exponentials, task);
  using job_type = decltype(work);

  selection_needs needs{options.k, true, job_type::has_exp_sum && !options.renormalize};
  const int few = few_winners(sizeof(element_of<Input>));
  needs.sweeps = ceil_div(options.k, few) * (options.renormalize && options.k > few ? 2 : 1);
  needs.sweep_instructions = 5 + (options.k <= 2 ? 3 : few + 1) * (sizeof(element_of<Input>) <= 2 ? 1 : 5);
  selection_kernels kernels{};
  kernels.of(selection_kind::guessed) = handle_of(select_kernel<job_type, selection_kind::guessed>);
  if constexpr (!Reducer::has_segments) {
    kernels.summarize = handle_of(summarize_kernel<job_type>);
    kernels.of(selection_kind::listed) = handle_of(select_kernel<job_type, selection_kind::listed>);
    kernels.of(selection_kind::few) = handle_of(few_kernel<job_type>);
    kernels.of(selection_kind::held_line) = handle_of(held_line_kernel<job_type>);
  }
  return launch_selection(kernels, work, needs, lines, lines.stream);
}

template <class Reducer, class Input, class Value, class Index>
failure enqueue(const topk_call& /*call*/, const Reducer& lines, const Input& x, Value* value, Index* index) {
  using element = element_of<Input>;
  // Where NaN comes last or is skipped, it has key 0. Any other float has a greater one.
  settings ordering;
  ordering.skip_nan = lines.options.skip_nan || lines.options.smallest;
  const auto rule = order<format_of<element>>::template of<element>(
      lines.options.smallest ? direction::least : direction::greatest, ordering);
  const bool counts_zero_keys = !is_floating<element> || (lines.options.smallest && !lines.options.skip_nan);
  const winner_store<format_of<element>, format_of<Value>> store{{}, rule, index_output(index), as_format(value)};
  return select_top(lines, as_format(x), rule, counts_zero_keys ? 0 : 1, no_exp_sum{}, store);
}

template <class Reducer, class Input, class Out, class Index>
failure enqueue(const topk_softmax_call& call, const Reducer& lines, const Input& x, Out* y, Index* index) {
  using element = element_of<Input>;
  const probability_store<element, real_store_for<Input>> store{index_output(index), real_store_for<Input>(y),
                                                                call.is_logarithmic};
  return select_top(lines, x, order<element>::template of<element>(direction::greatest, {}), 1,
                    exp_sum_for<Input, probability>::of(lines.options), store);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
