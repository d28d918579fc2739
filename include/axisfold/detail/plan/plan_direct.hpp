// Plans the geometry in which threads read their elements straight from global memory. It takes any problem.
#pragma once

#include <axisfold/detail/layout/simplify.hpp>
#include <axisfold/detail/plan/plan_pieces.hpp>
#include <cmath>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Whether 31 bits count every offset, with room for the positions that a block overshoots by.
inline bool is_near(const problem& layout) {
  constexpr int64_t most_positions = 1 << 30;
  bool fits = layout.lines <= most_positions && layout.length() <= most_positions;
  for (int k = 0; k < max_operands && fits; ++k) {
    double reach = std::fabs(static_cast<double>(layout.origin.of[k]));
    const auto add = [&](const auto& group) {
      for (int i = 0; i < group.rank; ++i) {
        reach +=
            std::fabs(static_cast<double>(group.axes[i].stride.of[k])) * static_cast<double>(group.axes[i].extent - 1);
      }
    };
    add(layout.outer), add(layout.reduced), add(layout.inner);
    fits = reach < INT32_MAX;
  }
  return fits;
}

inline void take_seats(plan& planned, const task& call, const seating& seats) {
  planned.seats = seats;
  planned.threads = seats.threads();
  planned.shared_bytes = seats.shared_bytes(call.traits.state_bytes);
  planned.bands = ceil_div(call.layout.outer.size, seats.outers);
  planned.patches = divisor(ceil_div(call.layout.inner.size, seats.columns));
}

/// For a job that maps. Its threads hold their whole shares if those are short.
inline void hold_shares(plan& planned, const task& call) {
  const int64_t steps = ceil_div(planned.piece_length, planned.seats.lanes);
  const int slots = planned.seats.slots();
  const bool is_short = !planned.needs_finish() && call.held_bytes_of(steps) <= call.tuned.held_thread_bytes;
  if (is_short) hold(planned, call, 1, slots, steps * slots);
}

/// `call` has a flattened layout. This needs no scratch.
inline plan plan_strategy(const task& call, bool block_per_output) {
  const int threads = call.threads(block_per_output ? call.tuned.row_threads : call.tuned.shared_row_threads);
  plan planned;
  cut_lines(planned, call, 1, 1, meeting::none);
  take_seats(planned, call,
             {block_per_output ? threads : 1, 1, block_per_output ? 1 : threads, side::lanes, side::lanes});
  planned.is_far = true;
  hold_shares(planned, call);
  return planned;
}

/// `call` has a flattened or a transposed layout.
class direct_planner {
 public:
  explicit direct_planner(const task& call) : call_(call), layout_(call.layout) {
    // Neighbouring threads follow whichever direction has its elements closer together.
    const int64_t along = std::abs(layout_.reduced.step().input());
    const int64_t across = layout_.kept_step().input();
    const bool reads_along =
        layout_.lines == 1 || (along < across && (along != 0 || !call.traits.maps())) || (across == 0 && along != 0);
    reads_ = reads_along ? side::lanes : side::columns;
    sector_lines_ = floor_power_of_two(call.elements_in(sector_bytes) / greater<int64_t>(across, 1));

    sector_elements_ =
        reads_along ? floor_power_of_two(call.elements_in(sector_bytes) / greater<int64_t>(along, 1)) : sector_lines_;

    const bool writes_along = call.traits.maps() && layout_.length() > 1 &&
                              std::abs(layout_.reduced.step().output()) < std::abs(layout_.outer.step().output());
    if (layout_.inner.rank > 0) {
      writes_ = side::outers;
    } else if (call.traits.maps() && layout_.lines > 1) {
      writes_ = writes_along ? side::lanes : side::columns;
    } else {
      writes_ = reads_;
    }
  }

  [[nodiscard]] AXISFOLD_SELDOM plan make() const {
    const tuning& tuned = call_.tuned;
    const int64_t lanes = wanted_lanes();
    // Where lines are few, blocks give up the rest of their sectors so as to spread over the GPU.
    const int64_t spread = lesser(least_lines(), floor_power_of_two(2 * layout_.lines / call_.device.multiprocessors));
    plan planned = with_lanes(lesser(lanes, max_block_size / spread), 1);

    // A second launch pays where a few blocks would otherwise take many turns, or load many sectors each.
    const int64_t sectors =
        layout_.length() * planned.seats.lines() /
        lesser<int64_t>(sector_elements_, reads_ == side::lanes ? warp_size : planned.seats.lines());
    const bool is_long =
        layout_.length() / planned.seats.lanes > tuned.direct_steps / 2 || sectors > tuned.lone_block_sectors;
    // A whole wave of blocks fills the GPU, but not where each wastes most of its sectors.
    // And it takes several waves of very long threads for the last ones to matter little.
    const int64_t long_steps = int64_t{8} * tuned.direct_steps;
    const bool lasts = reads_ == writes_ && layout_.length() / planned.seats.lanes > long_steps;
    const bool fills = 2 * planned.blocks() * planned.threads > call_.resident_threads() * (lasts ? 8 : 1) &&
                       planned.seats.lines() >= lesser(least_lines(), layout_.lines) &&
                       planned.blocks() >= 2 * call_.device.multiprocessors / 3;
    if (!is_long || fills || call_.traits.folds()) return planned;
    const int64_t cut_lanes = lesser(
        lanes, greater<int64_t>(tuned.direct_threads / lesser(least_lines(), ceil_power_of_two(layout_.lines)), 1));
    const plan uncut = with_lanes(cut_lanes, 1);
    const plan cut = with_lanes(cut_lanes, count_pieces(uncut, call_, cut_lanes * long_steps, cut_lanes * 8,
                                                        tuned.resident_threads / uncut.threads));
    return cut.needs_finish() ? cut : planned;
  }

 private:
  [[nodiscard]] plan with_lanes(int64_t lanes, int64_t pieces) const {
    plan planned;
    take_seats(planned, call_, seats_with(lanes));
    // Blocks that share the sectors of a piece have to run together, which patches do.
    if (pieces > 1 && reads_ == side::columns && layout_.inner.rank == 0 && layout_.outer.is_narrow()) {
      planned.patches = divisor(std::exchange(planned.bands, 1));
    }
    cut_lines_in_memory(planned, call_, pieces, planned.seats.lanes);
    hold_shares(planned, call_);
    planned.is_far = !is_near(layout_) || planned.piece_length > int64_t{call_.traits.max_steps} * planned.seats.lanes;
    return planned;
  }

  /// A thread gets a few turns, or fewer elements where the GPU would otherwise be idle.
  [[nodiscard]] int64_t wanted_lanes() const {
    const tuning& tuned = call_.tuned;
    const int64_t length = layout_.length();
    const int64_t steps = call_.traits.folds() ? 1 : tuned.direct_steps;
    int64_t lanes = call_.traits.maps() ? ceil_power_of_two(ceil_div(length, steps)) : 1;
    if (reads_ == side::lanes || writes_ == side::lanes) {
      // Neighbouring lanes then share their sectors.
      lanes = greater(lanes, clamp(floor_power_of_two(length / steps),
                                   lesser<int64_t>(floor_power_of_two(length / 6), tuned.least_lanes),
                                   int64_t{tuned.direct_threads}));
    }
    const int64_t filling = floor_power_of_two(call_.resident_threads() / layout_.lines);
    const bool is_slow = call_.traits.maps() && call_.traits.is_slow && reads_ == side::lanes;
    const int64_t least_steps = lesser<int64_t>(steps, ceil_div(tuned.least_direct_steps, is_slow ? 2 : 1));
    const int64_t spare = lesser(filling, ceil_power_of_two(length / least_steps));
    // A second warp would save a line less than their merge costs. A slow map is worth a whole first one.
    const bool takes_one_warp = reads_ == side::lanes && filling > warp_size && spare <= int64_t{2} * warp_size &&
                                (spare > warp_size || (is_slow && 2 * length > warp_size));
    return greater<int64_t>(lanes, takes_one_warp ? warp_size : spare);
  }

  /// The lines that a block needs so as to read and write whole sectors.
  [[nodiscard]] int64_t least_lines() const {
    const int64_t written = call_.traits.maps() ? floor_power_of_two(sector_bytes / call_.traits.output_bytes) : 8;
    if (writes_ == side::outers) return sector_lines_ * written;
    return greater(reads_ == side::columns ? sector_lines_ : 1,
                   writes_ == side::columns && call_.traits.maps() ? written : 1);
  }

  [[nodiscard]] AXISFOLD_SELDOM seating seats_with(int64_t lanes) const {
    const int64_t all_lines = ceil_power_of_two(layout_.lines);
    const int64_t spread = floor_power_of_two(layout_.lines / call_.device.multiprocessors);
    const int64_t wanted =
        greater(int64_t{call_.tuned.direct_threads} * (layout_.length() <= 2 * lanes ? 2 : 1) / lanes,
                reads_ == side::columns ? int64_t{warp_size} : 1);
    const int64_t lines = lesser(all_lines, greater(least_lines(), lesser(wanted, spread)));
    const int threads = call_.threads(floor_power_of_two(lanes * lines));

    // The lines divide the threads, even those of a template argument's block size.
    int64_t block_lines = greater<int64_t>(threads / lanes, 1);
    if (lanes > warp_size || (reads_ == side::columns && lanes > 1)) {
      block_lines = lesser<int64_t>(floor_power_of_two(block_lines),
                                    (threads & -threads) / (reads_ == side::lanes ? warp_size : 1));
    }
    int64_t columns = 1;
    if (layout_.inner.rank > 0) {
      const int64_t most = lesser(ceil_power_of_two(layout_.inner.size), block_lines & -block_lines);
      while (columns < lesser(most, sector_lines_) && columns * columns < block_lines) columns *= 2;
    }
    return {threads / block_lines, columns, block_lines / columns, reads_, writes_};
  }

  const task& call_;
  const problem& layout_;
  side reads_;
  side writes_;
  int64_t sector_elements_;  ///< Those of a sector that neighbouring threads can read.
  int64_t sector_lines_;     ///< The neighbouring lines that share a sector of the input.
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
