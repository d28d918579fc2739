// The selection for short or strided lines. Each lane of a team keeps its best few elements in registers, by sorting
// networks, and the team then merges those. It reads the line again for each further few. No step depends on the data.
#pragma once

#include <axisfold/detail/select/line_units.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Entries are the items themselves.
template <class Format>
struct whole_entries {
  using entry = item<word_of<Format>>;

  AXISFOLD_DEVICE static entry of(word_of<Format> key, int /*slot*/, uint32_t index) { return entry::at(key, index); }
  AXISFOLD_DEVICE static entry as_item(const entry& some) { return some; }
  AXISFOLD_DEVICE static entry greatest_in_warp(const entry& mine) { return entry::greatest_in_warp(mine); }
};

/// A narrow key leaves room in its word for the precedence of an index, and one instruction then compares both.
template <class Format>
struct packed_entries {
  using entry = uint32_t;

  AXISFOLD_DEVICE static entry of(uint32_t slotted, int slot, uint32_t index) {
    if constexpr (sizeof(Format) == 1) return pick_bytes(~index, byte_of(slotted, slot), 0x5410);
    if constexpr (sizeof(Format) == 2) return pick_bytes(~index, slotted, slot == 0 ? 0x5410 : 0x7610);
  }
  AXISFOLD_DEVICE static item<uint32_t> as_item(entry some) {
    return item<uint32_t>::at(some >> 16, ~some & UINT16_MAX);
  }
  AXISFOLD_DEVICE static entry greatest_in_warp(entry mine) { return team<true>{}.greatest(mine); }
};

template <class Format>
using entries_of = std::conditional_t<sizeof(Format) <= 2, packed_entries<Format>, whole_entries<Format>>;

/// The entry for element `i` of the unit with that number. Places past the line's ends need no test: they have the
/// least key, and indices that lose every tie.
template <class Job, class Unit>
AXISFOLD_DEVICE auto entry_of(const line_units<Job>& line, const Unit& unit, uint32_t number, int i) {
  using entries = entries_of<typename Job::format>;
  constexpr int slots = per_word<typename Job::format>;
  const auto made =
      entries::of(line.keys_of(unit).words[i / slots], i % slots, line.first_index(number) + static_cast<uint32_t>(i));
  return !Job::masks || unit.keeps(i) ? made : typename entries::entry{};
}

template <class Entry>
AXISFOLD_DEVICE void put_in_order(Entry& better, Entry& worse) {
  const bool swaps = better < worse;
  const Entry loser = swaps ? better : worse;
  better = swaps ? worse : better;
  worse = loser;
}

/// Batcher's merge of two sorted halves, the best first. They are made of every `Gap`-th entry from `First` up to
/// `End`.
template <int First, int End, int Gap = 1, class Entry>
AXISFOLD_DEVICE void merge_halves(Entry* entries) {
  if constexpr (2 * Gap < End - First) {
    merge_halves<First, End, 2 * Gap>(entries);
    merge_halves<First + Gap, End + Gap, 2 * Gap>(entries);
    AXISFOLD_UNROLL
    for (int i = First + Gap; i + Gap < End; i += 2 * Gap) put_in_order(entries[i], entries[i + Gap]);
  } else {
    put_in_order(entries[First], entries[First + Gap]);
  }
}

/// The count is a power of two.
template <int First, int End, class Entry>
AXISFOLD_DEVICE void sort_entries(Entry* entries) {
  if constexpr (End - First > 1) {
    sort_entries<First, (First + End) / 2>(entries);
    sort_entries<(First + End) / 2, End>(entries);
    merge_halves<First, End>(entries);
  }
}

/// The better half of two sorted lists, sorted. Pairing their opposite ends leaves a bitonic sequence.
template <class Entries>
AXISFOLD_DEVICE Entries better_half(const Entries& some, const Entries& others) {
  auto best = Entries::of([&](int i) { return greater(some[i], others[Entries::size - 1 - i]); });
  AXISFOLD_UNROLL
  for (int gap = Entries::size / 2; gap > 0; gap /= 2) {
    AXISFOLD_UNROLL
    for (int i = 0; i < Entries::size; ++i) {
      if ((i & gap) == 0) put_in_order(best.at[i], best.at[i | gap]);
    }
  }
  return best;
}

/// Gives each lane of a team the best entries of its line, or if there is a `ceiling`, the best below that. It also
/// shows each of the lane's units to `watch`.
template <int Count, class Job, class Entry, class Watch>
AXISFOLD_DEVICE auto find_few(const line_units<Job>& line, const team<false>& lanes, uint32_t member, bool has_ceiling,
                              const Entry& ceiling, Watch watch) {
  using list = plain_batch<Entry, Count>;
  constexpr int size = Job::unit_elements;
  // Short lists leave registers for more loads in flight.
  constexpr int turn =
      greater((sizeof(Entry) == 4 || Count == 2) && !Job::has_exp_sum && size < 16 ? Job::turn_units : 2, Count / size);
  const auto hop = static_cast<uint32_t>(lanes.lanes);
  list best{};
  AXISFOLD_NO_UNROLL
  for (uint32_t first = member; first < line.units(); first += turn * hop) {
    const unit_numbers number{first, hop};
    const auto units = line.template read<turn>(number);
    AXISFOLD_UNROLL
    for (int done = 0; done < turn * size; done += Count) {
      if (done % size == 0 && number(done / size) >= line.units()) break;
      list more = list::of([&](int i) {
        if ((done + i) % size == 0) watch(units[(done + i) / size].elements);
        return entry_of(line, units[(done + i) / size], number((done + i) / size), (done + i) % size);
      });
      if (has_ceiling) more = list::of([&](int i) { return more[i] < ceiling ? more[i] : Entry{}; });
      sort_entries<0, Count>(more.at);
      best = better_half(best, more);
    }
  }
  return lanes.exchange(best, [](const list& mine, const list& other) { return better_half(mine, other); });
}

template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE few_kernel(const __grid_constant__ Job job) {
  // Teams past the last line repeat it and write nothing, because a merge needs the whole warp.
  const bool has_line = job.ordinal_of_thread() < job.lines.size;
  const offsets place = job.line_at(lesser(job.ordinal_of_thread(), job.lines.size - 1));

  await_earlier_kernels();
  const line_units<Job> line(job, place);
  // Keeping two takes far fewer instructions than keeping more.
  job.task.k <= 2 ? job.task.template select_few<2>(job, line, has_line)
                  : job.task.template select_few<few_winners(sizeof(typename Job::format))>(job, line, has_line);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
