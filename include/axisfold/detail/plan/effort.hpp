// Counts the work that a plan gives each thread. The counts mean the same in every geometry.
#pragma once

#include <axisfold/detail/plan/task.hpp>
#include <cmath>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

struct thread_effort {
  double elements = 0;
  double lines = 1;        ///< Those that it has to find.
  int merges = 0;          ///< The steps in which states are combined across threads.
  double round_trips = 1;  ///< To memory, one after another.
};

inline double turns(int64_t count, int64_t at_once) {
  return std::ceil(static_cast<double>(count) / static_cast<double>(at_once));
}

/// About how many elements of a piece of a row are outside its aligned vectors.
inline int64_t loose_elements(const plan& planned, const task& call) {
  const bool is_vectors = call.aligned_outers() && call.is_whole(call.layout.length(), vector_bytes);
  return is_vectors ? 0 : lesser(planned.piece_length, call.elements_in(vector_bytes));
}

inline thread_effort effort_of_rows(const plan& planned, const task& call) {
  const double batches = turns(call.bytes_of(planned.piece_length), int64_t{4} * vector_bytes * planned.lanes);
  const double loose = turns(loose_elements(planned, call), planned.lanes);  // Each is found, loaded and lifted alone.
  return {turns(planned.piece_length, planned.lanes), 1 + loose, floor_log2(planned.lanes),
          planned.held_vectors != 0 ? 1 : batches};
}

inline thread_effort effort_of_columns(const plan& planned, const task& call) {
  const column_shape& shape = planned.columns;
  const double steps = turns(planned.piece_length, shape.down);
  const double totals =
      turns(int64_t{shape.width} * shape.merge_lanes, shape.outer_threads) * turns(shape.down, shape.merge_lanes);
  return {steps * static_cast<double>(call.elements_in(shape.load_bytes)), totals, floor_log2(shape.merge_lanes),
          std::ceil(steps / column_depth(shape.load_bytes))};
}

inline thread_effort effort_of_tiles(const plan& planned, const task& call) {
  const tile_shape& tile = planned.tile;
  const int64_t lines = int64_t{tile.outers} * tile.width;
  const double written_slices =
      call.traits.maps() && !tile.whole_lines ? turns(lines * tile.output_slices, planned.threads) : 0;
  return {static_cast<double>(planned.piece_length) * static_cast<double>(lines) / planned.threads,
          turns(lines, planned.threads) + written_slices, tile.whole_lines ? 0 : 1 + floor_log2(tile.slices),
          turns(planned.piece_length, tile.rows)};
}

/// A job that maps does, unless each thread still holds the elements that it writes the outputs of.
inline bool reads_again(const plan& planned, const task& call) {
  const seating& seats = planned.seats;
  const int64_t held = int64_t{direct_depth(call.traits.element_bytes, call.traits.state_bytes)} * seats.lanes;
  return call.traits.maps() && (planned.piece_length > held || seats.reads != seats.writes) && !planned.needs_finish();
}

inline thread_effort effort_of_direct(const plan& planned, const task& call) {
  const seating& seats = planned.seats;
  const int depth = direct_depth(call.traits.element_bytes, call.traits.state_bytes);
  const double batches = turns(planned.piece_length, int64_t{depth} * seats.lanes) * planned.rounds;
  return {batches * depth * (call.layout.reduced.rank > 1 ? 1.5 : 1), static_cast<double>(planned.rounds),
          floor_log2(seats.lanes) + (seats.merges_in_warps() ? 0 : 4),
          batches * (reads_again(planned, call) ? 1.5 : 1)};
}

inline thread_effort effort_of(const plan& planned, const task& call) {
  if (planned.kind == geometry::columns) return effort_of_columns(planned, call);
  thread_effort work = planned.kind == geometry::rows    ? effort_of_rows(planned, call)
                       : planned.kind == geometry::tiles ? effort_of_tiles(planned, call)
                                                         : effort_of_direct(planned, call);
  const int awaited = planned.kind == geometry::tiles ? call.traits.unstaged_operands() : call.traits.loaded_operands;
  if (awaited == 0) return work;
  // The load step waits for its operands once for each batch.
  const int64_t batch = planned.kind == geometry::rows    ? call.elements_in(vector_bytes)
                        : planned.kind == geometry::tiles ? 4
                                                          : 8;
  work.round_trips += work.elements / static_cast<double>(batch) * (call.traits.maps() ? 1.5 : 1);
  return work;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
