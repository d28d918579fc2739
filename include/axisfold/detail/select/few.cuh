// The selection of a single thread, for short or strided lines. It keeps the best few elements in registers, and reads
// the line again for each further few.
#pragma once

#include <axisfold/detail/select/line_units.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Entries are the items themselves.
template <class Format>
struct whole_entries {
  using entry = item<word_of<Format>>;

  AXISFOLD_DEVICE static entry of(word_of<Format> key, uint32_t index) { return entry::at(key, index); }
  AXISFOLD_DEVICE static entry as_item(const entry& some) { return some; }
  AXISFOLD_DEVICE static entry greatest_in_warp(const entry& mine) { return entry::greatest_in_warp(mine); }
};

/// A narrow key leaves room in its word for the precedence of an index, and one instruction then compares both.
template <class Format>
struct packed_entries {
  using entry = uint32_t;
  static constexpr uint32_t key_bits = bit_patterns<Format>::top_slot;
  static constexpr uint32_t longest_line = ~key_bits - 64;

  AXISFOLD_DEVICE static entry of(uint32_t key, uint32_t index) { return key | (~index & ~key_bits); }
  AXISFOLD_DEVICE static item<uint32_t> as_item(entry some) {
    return item<uint32_t>::at(some & key_bits, ~some & ~key_bits);
  }
  AXISFOLD_DEVICE static entry greatest_in_warp(entry mine) { return team<true>{}.greatest(mine); }
};

/// The quickest kind for a short line.
template <class Format>
using short_entries = std::conditional_t<sizeof(Format) <= 2, packed_entries<Format>, whole_entries<Format>>;

/// The entry for element `i` of the unit with that number. Places past the line's ends need no test: they have the
/// least key, and indices that lose every tie.
template <class Entries, class Job, class Unit, class Keys>
AXISFOLD_DEVICE auto entry_of(const line_units<Job>& line, const Unit& unit, const Keys& keys, uint32_t number, int i) {
  const auto made = Entries::of(line.key_in(keys, i), line.first_index(number) + static_cast<uint32_t>(i));
  return !Job::masks || unit.keeps(i) ? made : typename Entries::entry{};
}

template <class Entry>
AXISFOLD_DEVICE void put_in_order(Entry& better, Entry& worse) {
  const bool swaps = better < worse;
  const Entry loser = swaps ? better : worse;
  better = swaps ? worse : better;
  worse = loser;
}

/// The `Count` greatest of the entries that it was offered, the best first.
template <class Entry, int Count>
struct best_few : plain_batch<Entry, Count> {
  AXISFOLD_DEVICE void offer(Entry next) {
    AXISFOLD_UNROLL
    for (Entry& held : this->at) put_in_order(held, next);
  }
};

/// Finds the best entries of a line, or if there is a `ceiling`, the best below it. It also shows each unit to `watch`.
template <class Entries, int Count, class Job, class Watch>
AXISFOLD_DEVICE auto find_few(const line_units<Job>& line, bool has_ceiling, const typename Entries::entry& ceiling,
                              Watch watch) {
  using entry = typename Entries::entry;
  // The smallest list leaves registers for more loads in flight.
  constexpr uint32_t turn = sizeof(best_few<entry, Count>) <= 8 && !Job::has_exp_sum ? Job::turn_units : 2;
  best_few<entry, Count> best{};
  AXISFOLD_NO_UNROLL
  for (uint32_t first = 0; first < line.units(); first += turn) {
    const auto units = line.template read<turn>([&](int i) { return first + static_cast<uint32_t>(i); });
    AXISFOLD_UNROLL
    for (uint32_t u = 0; u < turn; ++u) {
      if (first + u == line.units()) break;
      watch(units.at[u].elements);
      const auto keys = line.keys_of(units.at[u]);
      AXISFOLD_UNROLL
      for (int i = 0; i < keys.size; ++i) {
        const entry next = entry_of<Entries>(line, units.at[u], keys, first + u, i);
        best.offer(!has_ceiling || next < ceiling ? next : entry{});
      }
    }
  }
  return best;
}

template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE few_kernel(const __grid_constant__ Job job) {
  const int64_t ordinal = job.ordinal_of_thread();
  if (ordinal >= job.lines.size) return;
  const offsets place = job.line_at(ordinal);

  await_earlier_kernels();
  const line_units<Job> line(job, place);
  using format = typename Job::format;
  if constexpr (sizeof(format) <= 2) {
    if (job.length > packed_entries<format>::longest_line) {
      return job.task.template select_few<whole_entries<format>, few_winners>(job, line);
    }
  }
  using entries = short_entries<format>;
  // Keeping two takes half the instructions of keeping four.
  job.task.k <= 2 ? job.task.template select_few<entries, 2>(job, line)
                  : job.task.template select_few<entries, few_winners>(job, line);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
