// topk, topk_softmax and topk_log_softmax. They select alike, and differ in what they store for a winner.
#pragma once

#include <axisfold/detail/calls/argmax.cuh>
#include <axisfold/detail/calls/softmax.cuh>
#include <axisfold/detail/select/chunked_line.cuh>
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
    const real x = job.real_of_key(best.key);
    const real of_winner =
        is_logarithmic ? log_probability<real>::of(op, total)(x) : probability<real>::of(op, total)(x);
    indices.write(to.second, best.index);
    outputs.write(best.index >= 0 ? of_winner : is_logarithmic ? -infinity<real> : 0, to, nullptr);
  }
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
    shortlist<key> list(job.planned, group);
    line.template choose_best<uint32_t>(list, k);

    window<key> range = line.candidates();
    quota<uint32_t> wanted{k};
    uint32_t count = 0;
    while ((count = list.survey(line, range, listing::window_and_above)) > list.capacity()) {
      list.narrow(line, range, wanted, [](item<key> /*any*/) { return 1U; });
    }
    list.sort(count, range.places);
    count = lesser(count, k);

    typename Job::exp_sum_type::state total{};
    if constexpr (Job::has_exp_sum) {
      const auto& op = line.exponentials();
      total.half_pivot = op.half_pivot_at(job.real_of_key(count == 0 ? 0 : list[0].key()));
      typename Job::real of_winners = 0;
      group.share_out(renormalizes ? count : 0, [&](uint32_t i) {
        of_winners += op.weight(half_gap(job.real_of_key(list[i].key()), total.half_pivot));
      });
      total.sum = renormalizes ? group.total(of_winners) : line.total_around(total.half_pivot);
    }
    group.share_out(k, [&](uint32_t rank) {
      write(job, line.elements(), line.exponentials(), total, rank, rank < count ? list[rank] : item<key>{});
    });
  }

  template <class Job>
  AXISFOLD_DEVICE void select(const Job& job, const held_line<Job>& line) const {
    const auto op = job.exponentials.for_line(line.elements().line().number());
    const auto mine = line.rank(k);
    typename Job::exp_sum_type::state total{};  // NOLINT(misc-const-correctness): a sum changes it.
    if constexpr (Job::has_exp_sum) {
      total.half_pivot = op.half_pivot_at(job.real_of_key(team<true>{}.first(mine.key())));
      const auto weight = op.weight(half_gap(job.real_of_key(mine.key()), total.half_pivot));
      total.sum = renormalizes ? team<true>{}.total(is_winner(job, line.elements(), mine) ? weight : 0)
                               : line.total_around(op, total.half_pivot);
    }
    const auto rank = static_cast<uint32_t>(lane_in_warp());
    if (rank < k) write(job, line.elements(), op, total, rank, mine);
  }

  template <class Entries, int Count, class Job>
  AXISFOLD_DEVICE void select_few(const Job& job, const line_units<Job>& line) const {
    const auto op = job.exponentials.for_line(line.line().number());
    typename Job::exp_sum_type::accumulator running(op);  // NOLINT(misc-const-correctness): a sum changes it.
    const auto add = [&](const auto& elements) { running.add(op, elements, {}); };

    const int rounds = Count < few_winners ? 1 : static_cast<int>(ceil_div(k, Count));
    // A softmax over the winners needs them all before it can write any, so it finds those of several rounds twice.
    const int dry_rounds = Job::has_exp_sum && renormalizes && rounds > 1 ? rounds : 0;
    typename Entries::entry ceiling{};
    AXISFOLD_NO_UNROLL
    for (int round = 0; round < dry_rounds + rounds; ++round) {
      const uint32_t first = static_cast<uint32_t>(round < dry_rounds ? round : round - dry_rounds) * Count;
      auto best =
          find_few<Entries, Count>(line, Count == few_winners && first != 0, ceiling, [&](const auto& elements) {
            if (round == 0 && !renormalizes) add(elements);
          });
      ceiling = best.at[Count - 1];
      AXISFOLD_UNROLL
      for (uint32_t i = 0; i < Count; ++i) {
        const auto next = Entries::as_item(best.at[i]);
        const bool is_summed = renormalizes && round < rounds && first + i < k && is_winner(job, line, next);
        if (is_summed) add(batch_of_one(job.rule.element(next.key())));
      }
      AXISFOLD_NO_UNROLL
      for (uint32_t rank = first; round >= dry_rounds && rank < lesser(first + Count, k); ++rank) {
        write(job, line, op, running.total(op, {}, 0), rank, Entries::as_item(best[0]));
        shift_in<plain_batch<typename Entries::entry, Count>>(best, {});
      }
    }
  }

 private:
  template <class Job, class Item>
  AXISFOLD_DEVICE static bool is_winner(const Job& job, const line_units<Job>& line, const Item& some) {
    return some.place() < line.count() && some.key() >= job.least_key;
  }

  template <class Job, class Op, class Item>
  AXISFOLD_DEVICE void write(const Job& job, const line_units<Job>& line, [[maybe_unused]] const Op& op,
                             [[maybe_unused]] const typename Op::state& total, uint32_t rank, const Item& some) const {
    const offsets at = line.line().plus(job.step, rank);
    const destination to{at.output(), at.of[second_output_operand]};
    const winner<typename Job::key> best{some.key(), is_winner(job, line, some) ? int64_t{some.place()} : -1};
    if constexpr (Job::has_exp_sum) {
      store.write(job, op, total, best, to);
    } else {
      store.write(best, to, [&](int64_t index) { return line.read_one(index).elements[0]; });
    }
  }
};

template <class Reducer, class Input, class ExpSum, class Store>
failure select_top(const Reducer& lines, const Input& x, const order<element_of<Input>>& rule,
                   word_of<element_of<Input>> least_key, const ExpSum& exponentials, const Store& store) {
  const settings& options = lines.options;
  if (lines.outputs[1].size() == 0) return {};
  const topk_task<Store> task{static_cast<uint32_t>(options.k), options.renormalize, store};
  auto work = make_selection_job(lines, x, rule, least_key, exponentials, task);
  using job_type = decltype(work);

  selection_needs needs{options.k, options.k, true, job_type::has_exp_sum && !options.renormalize};
  needs.thread_sweeps = ceil_div(options.k, few_winners) * (options.renormalize && options.k > few_winners ? 2 : 1);
  needs.sweep_instructions = 5 + (options.k <= 2 ? 2 : few_winners) * (sizeof(element_of<Input>) <= 2 ? 2 : 6);
  const selection_kernels kernels{handle_of(summarize_kernel<job_type>), handle_of(select_kernel<job_type>),
                                  handle_of(few_kernel<job_type>), handle_of(held_line_kernel<job_type>)};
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
