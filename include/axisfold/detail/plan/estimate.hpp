// Estimates how long a plan takes. It only has to rank the plans of one task.
#pragma once

#include <axisfold/detail/plan/traffic.hpp>
#include <cmath>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// These were fitted to the times of all the candidates for random calls, as docs/tuning.md describes.
namespace cost {

/// The instructions of a thread.
struct instructions {
  double start;
  double element;
  double line;
};
inline constexpr instructions rows{98, 2.7, 13};
inline constexpr instructions columns{300, 0.5, 45};
inline constexpr instructions slices{110, 3.8, 200};
inline constexpr instructions whole_lines{210, 5.4, 47};
inline constexpr instructions register_lines{100, 8.3, 19};
inline constexpr instructions near_walk{3.4, 8.7, 110};
inline constexpr instructions far_walk{110, 20, 0};
inline constexpr double direct_operand = 4;  ///< For each element, where threads read straight from global memory.
inline constexpr double line_through_axes = 24;
inline constexpr double merged_word = 2.5;

// A factor on an element's instructions.
inline constexpr double mapped = 2;

// Nanoseconds.
inline constexpr double launch = 510;
inline constexpr double block_start = 0.94;         ///< The whole GPU starts one block after another.
inline constexpr double issued_instruction = 0.21;  ///< A warp's, where there are others to run,
inline constexpr double awaited_instruction = 5.2;  ///< and where there are not.
inline constexpr double round_trip = 250;
inline constexpr double staging = 720;
inline constexpr double cluster = 1000;
inline constexpr double cache_line_request = 0.27;
inline constexpr double run_request = 2.9;
inline constexpr double read_sector = 0.0092;
inline constexpr double stored_sector = 0.013;
inline constexpr double finishing_launch = 1700;
inline constexpr double finishing_step = 200;
inline constexpr double partial_byte = 0.0016;
inline constexpr double clearing_launch = 2400;
inline constexpr double contended_atomic = 1.4;

// Factors on times.
inline constexpr double memory = 0.64;         ///< On that of the bytes at memory's peak.
inline constexpr double second_launch = 1.2;   ///< Where a job maps in a launch of its own.
inline constexpr double waiting_slices = 1.3;  ///< Where the slices of a tile wait for an operand that is not staged.
inline constexpr double preferred = 0.9;       ///< For the first vector plans, which tuning.hpp was made for.

/// What memory loses on each separate run.
inline constexpr double run_start_bytes = 28;
/// A second read finds half of its input in the cache when this share of the cache has been read since.
inline constexpr double cache = 0.088;

}  // namespace cost

inline const cost::instructions& instructions_of(const plan& planned) {
  if (planned.kind == geometry::rows) return cost::rows;
  if (planned.kind == geometry::columns) return cost::columns;
  if (planned.kind == geometry::direct) return planned.walks_near ? cost::near_walk : cost::far_walk;
  return planned.tile.in_registers ? cost::register_lines : planned.tile.whole_lines ? cost::whole_lines : cost::slices;
}

inline double thread_instructions(const plan& planned, const task& call, const thread_effort& work) {
  const cost::instructions& each = instructions_of(planned);
  const double loading = planned.kind == geometry::direct ? cost::direct_operand * call.traits.loaded_operands : 0;
  const double element = (each.element + loading) * (call.traits.maps() ? cost::mapped : 1);
  const double line = each.line + (call.layout.is_flat ? 0 : cost::line_through_axes);
  return each.start + work.elements * element + work.lines * line +
         work.merges * cost::merged_word * (1 + call.traits.state_bytes / 4.0);
}

/// The launches around the geometry's.
inline double meeting_time(const plan& planned, const task& call) {
  if (!planned.needs_finish()) return 0;
  if (planned.meet == meeting::atomics) {
    return cost::finishing_launch + cost::clearing_launch +
           cost::contended_atomic * static_cast<double>(call.layout.parts * planned.pieces);
  }
  return cost::finishing_launch + cost::partial_byte * static_cast<double>(planned.scratch_bytes) +
         cost::finishing_step * planned.partials / planned.finishing.lanes;
}

/// Several limits bound a kernel, and they overlap only in part. So their times add up as squares.
class estimator {
 public:
  explicit estimator(const task& call) {
    const problem& layout = call.layout;
    const box all{layout.length(), layout.inner.size, layout.outer.size};
    touched_bytes_ =
        footprint_of(all, layout, input_operand, call.traits.element_bytes).units(sector_bytes) * sector_bytes;
    written_bytes_ =
        call.traits.maps() ? all.elements() * call.traits.output_bytes : 4 * static_cast<double>(layout.lines);
  }

  /// In nanoseconds. Planning is part of a call's time, so a plan that cannot be under `to_beat` gets a rough figure.
  [[nodiscard]] AXISFOLD_SELDOM double time(const plan& planned, const task& call, double to_beat = INFINITY) const {
    const auto total = [&](double squares) {
      const double passes = planned.needs_finish() && call.traits.maps() ? cost::second_launch : 1;
      const bool waits =
          planned.kind == geometry::tiles && !planned.tile.whole_lines && call.traits.unstaged_operands() > 0;
      return (cost::launch + passes * std::sqrt(squares) + meeting_time(planned, call)) *
             (waits ? cost::waiting_slices : 1);
    };
    const auto blocks = static_cast<double>(planned.blocks());
    const double share = turns(planned.blocks(), call.device.multiprocessors);
    const double computing = computing_squares(planned, call, share) + square(blocks * cost::block_start);
    if (const double least = total(computing + square(memory_time(planned, call, INFINITY))); least >= to_beat) {
      return least;
    }

    const block_traffic moved = traffic_of(planned, call);
    const double requesting = share * (moved.requests * cost::cache_line_request + moved.runs * cost::run_request);
    return total(computing + square(memory_time(planned, call, moved.run_bytes)) + square(requesting) +
                 square(blocks * moved.sectors * cost::read_sector) +
                 square(blocks * moved.store_sectors * cost::stored_sector));
  }

 private:
  static double square(double time) { return time * time; }

  /// The turns that the blocks take on the GPU.
  static double waves_of(const plan& planned, const task& call) {
    const int resident = lesser(call.tuned.resident_threads / planned.threads,
                                call.device.block_shared_bytes / (planned.shared_bytes + reserved_shared_bytes));
    return greater(1.0, turns(planned.blocks(), call.device.multiprocessors) / greater(resident, 1));
  }

  /// The share of the input that a second read has to fetch from memory again.
  [[nodiscard]] double refetched(const plan& planned, const task& call) const {
    const bool in_another_launch = call.traits.maps() && planned.needs_finish();
    if (!in_another_launch && !(planned.kind == geometry::direct && reads_again(planned, call))) return 0;
    const double bytes_between = touched_bytes_ / (in_another_launch ? 1 : waves_of(planned, call));
    return bytes_between / (bytes_between + cost::cache * call.device.cache_bytes);
  }

  /// `share` is the blocks of the busiest multiprocessor.
  AXISFOLD_SELDOM static double computing_squares(const plan& planned, const task& call, double share) {
    const thread_effort work = effort_of(planned, call);
    const double instructions = thread_instructions(planned, call, work);
    const bool stages = planned.kind == geometry::tiles || planned.held_vectors != 0;
    const double block_time = work.round_trips * cost::round_trip + instructions * cost::awaited_instruction +
                              (stages ? cost::staging : 0) + (planned.meet == meeting::cluster ? cost::cluster : 0);
    return square(share * planned.threads / warp_size * instructions * cost::issued_instruction) +
           square(waves_of(planned, call) * block_time);
  }

  [[nodiscard]] double memory_time(const plan& planned, const task& call, double run_bytes) const {
    const double read = touched_bytes_ * (1 + refetched(planned, call)) *
                        (1 + cost::run_start_bytes / greater<double>(run_bytes, sector_bytes));
    return (read + written_bytes_) * cost::memory / call.device.bytes_per_nanosecond;
  }

  double touched_bytes_;
  double written_bytes_;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
