// Plans the geometry in which threads read their elements straight from global memory. It takes any problem.
#pragma once

#include <axisfold/detail/layout/simplify.hpp>
#include <axisfold/detail/plan/plan_pieces.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Whether 31 bits count every offset, with room for the positions that a block overshoots by.
inline bool is_near(const problem& layout) {
  constexpr int64_t most_positions = 1 << 30;
  if (layout.lines > most_positions || layout.length() > most_positions || layout.length() == 0) return false;
  offsets reach = layout.origin;
  for (int64_t& furthest : reach.of) furthest = std::abs(furthest);
  for (const axis_span& group : layout.groups()) {
    for (int i = 0; i < group.rank; ++i) {
      for (int k = 0; k < max_operands; ++k) {
        reach.of[k] = lesser<int64_t>(reach.of[k], INT32_MAX) +
                      lesser<int64_t>(std::abs(group.axes[i].stride.of[k]), INT32_MAX) * (group.axes[i].extent - 1);
      }
    }
  }
  bool fits = true;
  for (const int64_t furthest : reach.of) fits = fits && furthest < INT32_MAX;
  return fits;
}

inline void take_seats(plan& planned, const task& call, const seating& seats) {
  planned.seats = seats;
  planned.threads = seats.threads();
  planned.shared_bytes = seats.shared_bytes(call.traits.state_bytes);
  planned.bands = ceil_div(call.layout.outer.size, seats.outers);
  planned.per_row = divisor(ceil_div(call.layout.inner.size, seats.columns));
}

/// `call` has a flattened layout. This needs no scratch.
inline plan plan_strategy(const task& call, bool block_per_output) {
  const int threads = call.threads(block_per_output ? call.tuned.row_threads : call.tuned.shared_row_threads);
  plan planned;
  cut_lines(planned, call, 1, 1, meeting::none);
  take_seats(planned, call,
             {block_per_output ? threads : 1, 1, block_per_output ? 1 : threads, side::lanes, side::lanes});
  return planned;
}

/// Proposes a plan for each number of lanes on a line. `call` has a flattened or a transposed layout.
class direct_planner {
 public:
  explicit direct_planner(const task& call) : call_(call), layout_(call.layout) {
    // Neighbouring threads follow whichever direction has its elements closer together.
    const int64_t along = std::abs(layout_.reduced.step().input());
    const int64_t across = layout_.innermost_kept().step().input();
    const bool reads_along =
        layout_.lines == 1 || (along < across && (along != 0 || !call.traits.maps())) || (across == 0 && along != 0);
    reads_ = reads_along ? side::lanes : side::columns;
    sector_lines_ = floor_power_of_two(call.elements_in(sector_bytes) / greater<int64_t>(across, 1));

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

  template <class Propose>
  AXISFOLD_SELDOM void propose_each(Propose propose) const {
    const bool may_walk_near = call_.traits.input_fits_words && !call_.has_lengths && is_near(layout_);
    const auto offer = [&](plan planned) {
      planned.walks_near =
          may_walk_near && planned.piece_length <= call_.traits.max_steps && planned.blocks() <= max_grid_blocks;
      // Where there are many waves of blocks with little to do, each block takes several bands.
      const int64_t waves =
          planned.blocks() / call_.device.multiprocessors * planned.threads / call_.tuned.resident_threads;
      const int64_t rounds =
          lesser(waves / 3, call_.tuned.round_steps / ceil_div(planned.piece_length, planned.seats.lanes));
      planned.rounds = planned.walks_near ? static_cast<int>(greater<int64_t>(rounds, 1)) : 1;
      planned.bands = ceil_div(planned.bands, planned.rounds);
      propose(planned);
    };
    const int64_t most_lanes = lesser<int64_t>(ceil_power_of_two(layout_.length()), max_block_size);
    for (int64_t lanes = 1; lanes <= most_lanes; lanes *= 2) {
      plan planned;
      take_seats(planned, call_, seats_with(lanes));
      cut_lines(planned, call_, 1, 1, meeting::none);
      offer(planned);
      if (planned.seats.lanes < lanes) break;

      const int64_t steps = layout_.length() / planned.seats.lanes;
      const int64_t filling = ceil_div(int64_t{call_.device.multiprocessors} * call_.tuned.resident_threads,
                                       planned.threads * lesser(planned.blocks(), max_grid_blocks));
      const int64_t wanted = lesser(steps / call_.tuned.direct_steps,
                                    steps / filling > int64_t{16} * call_.tuned.direct_steps ? 4 * filling : filling);
      if (wanted < 2) continue;
      cut_lines_in_memory(planned, call_, greater(wanted, ceil_div(layout_.length(), call_.traits.max_steps / 2)),
                          planned.seats.lanes);
      if (planned.pieces > 1) offer(planned);
    }
  }

 private:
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
        greater(call_.tuned.direct_threads / lanes, reads_ == side::columns ? int64_t{warp_size} : 1);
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
  int64_t sector_lines_;  ///< The neighbouring lines that share a sector of the input.
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
