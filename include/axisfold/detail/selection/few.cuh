// The selection from short or strided lines. A thread keeps the best few of its elements in registers, and reads them
// again for each further few. It has a line to itself, or shares one with a team.
#pragma once

#include <axisfold/detail/selection/line_units.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Entries are the items themselves.
template <class Format>
struct whole_entries {
  using entry = item<word_of<Format>>;

  AXISFOLD_DEVICE static entry of(word_of<Format> key, uint32_t index) { return entry::at(key, index); }
  AXISFOLD_DEVICE static entry as_item(const entry& some) { return some; }
};

/// A narrow key leaves room in its word for the precedence of an index, and one instruction then compares both.
template <class Format>
struct packed_entries {
  using entry = uint32_t;
  static constexpr uint32_t key_bits = bit_patterns<Format>::top_slot;
  static constexpr uint32_t longest_line = ~key_bits - 64;
  static_assert(longest_line >= longest_team_line);

  AXISFOLD_DEVICE static entry of(uint32_t key, uint32_t index) { return key | (~index & ~key_bits); }
  AXISFOLD_DEVICE static item<uint32_t> as_item(entry some) {
    return item<uint32_t>::at(some & key_bits, ~some & ~key_bits);
  }
};

/// The `Count` greatest of the entries that it was offered, the best first.
template <class Entry, int Count>
struct best_few {
  Entry at[Count] = {};

  AXISFOLD_DEVICE void offer(Entry next) {
    AXISFOLD_UNROLL
    for (Entry& held : at) {
      const Entry loser = lesser(held, next);
      held = greater(held, next);
      next = loser;
    }
  }

  /// Takes the best out.
  AXISFOLD_DEVICE Entry pop() {
    const Entry best = at[0];
    AXISFOLD_UNROLL
    for (int i = 1; i < Count; ++i) at[i - 1] = at[i];
    return best;
  }
};

/// A thread's share of a line is every `lanes`-th unit, from `lane` on.
struct line_share {
  uint32_t lane = 0;
  uint32_t lanes = 1;
};

/// Finds the best entries of a share, or if there is a `ceiling`, the best below it. It also shows each unit to
/// `watch`. Places past the line's ends need no test: they have the least key, and indices that lose every tie.
template <class Entries, int Count, class Job, class Watch>
AXISFOLD_DEVICE auto find_few(const line_units<Job>& line, line_share share, bool has_ceiling,
                              const typename Entries::entry& ceiling, Watch watch) {
  using entry = typename Entries::entry;
  // The smallest list leaves registers for more loads in flight.
  constexpr int turn = sizeof(best_few<entry, Count>) <= 8 && !Job::has_exp_sum ? Job::turn_units : 2;
  best_few<entry, Count> best;
  AXISFOLD_NO_UNROLL
  for (uint32_t first = share.lane; first < line.units(); first += turn * share.lanes) {
    const auto number_of = [&](int u) { return first + static_cast<uint32_t>(u) * share.lanes; };
    const auto units = line.template read<turn>(number_of);
    AXISFOLD_UNROLL
    for (int u = 0; u < turn; ++u) {
      if (number_of(u) >= line.units()) break;
      watch(units.at[u].elements);
      const auto keys = line.keys_of(units.at[u]);
      AXISFOLD_UNROLL
      for (int i = 0; i < keys.size; ++i) {
        const entry next = Entries::of(line.key_in(keys, i), line.first_index(number_of(u)) + static_cast<uint32_t>(i));
        const bool counts = !Job::step_type::masks || units.at[u].keeps(i);
        best.offer(counts && (!has_ceiling || next < ceiling) ? next : entry{});
      }
    }
  }
  return best;
}

/// Gives each of a team's first k lanes the line's entry of that rank. The lane that has the best one left gives it up,
/// k times over.
template <class Entries, class Job, class Watch>
AXISFOLD_DEVICE auto find_in_team(const line_units<Job>& line, line_share share, uint32_t k, Watch watch) {
  using entry = typename Entries::entry;
  best_few<entry, few_winners> best;
  int held = 0;
  entry top{};
  entry mine{};
  AXISFOLD_NO_UNROLL
  for (uint32_t rank = 0; rank < k; ++rank) {
    if (held == 0) {
      best = find_few<Entries, few_winners>(line, share, rank != 0, top, [&](const auto& elements) {
        if (rank == 0) watch(elements);
      });
      held = few_winners;
    }
    top = team<false>{static_cast<int>(share.lanes)}.greatest(best.at[0]);
    if (rank == share.lane) mine = top;
    if (best.at[0] < top) continue;
    best.pop();
    --held;
  }
  return mine;
}

template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE few_kernel(const __grid_constant__ Job job) {
  // A team past the last line still takes part in its warp's exchanges.
  const int64_t ordinal = job.ordinal_of_thread();
  const bool has_line = ordinal < job.lines.size;
  const offsets place = job.line_at(has_line ? ordinal : 0);

  await_earlier_kernels();
  const line_units<Job> line(job, place);
  using format = typename Job::format;
  using entries = std::conditional_t<sizeof(format) <= 2, packed_entries<format>, whole_entries<format>>;
  if (job.planned.lanes() > 1) return job.task.template select_in_team<entries>(job, line, has_line);
  if (!has_line) return;
  if constexpr (sizeof(format) <= 2) {
    if (job.length > packed_entries<format>::longest_line) {
      return job.task.template select_few<whole_entries<format>, few_winners>(job, line);
    }
  }
  // Keeping two takes half the instructions of keeping four.
  job.task.k <= 2 ? job.task.template select_few<entries, 2>(job, line)
                  : job.task.template select_few<entries, few_winners>(job, line);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
