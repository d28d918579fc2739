// Counts what a plan has each block move through the caches. The counts mean the same in every geometry.
#pragma once

#include <axisfold/detail/plan/effort.hpp>
#include <axisfold/detail/plan/footprint.hpp>
#include <utility>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Positions along each of a problem's three groups.
struct box {
  int64_t length;
  int64_t columns;
  int64_t outers;

  [[nodiscard]] double elements() const { return static_cast<double>(length) * static_cast<double>(columns * outers); }

  /// The part that the first warp covers, if threads count through `first` and then on round the cycle of sides.
  [[nodiscard]] AXISFOLD_NO_INLINE box of_warp(side first) const {
    int64_t sides[] = {length, columns, outers};
    int64_t left = warp_size;
    for (int i = 0; i < 3; ++i) {
      int64_t& extent = sides[(static_cast<int>(first) + i) % 3];
      extent = lesser(extent, left);
      left = extent == left ? 1 : static_cast<int>(left) / static_cast<int>(extent);
    }
    return {sides[0], sides[1], sides[2]};
  }
};

AXISFOLD_NO_INLINE inline footprint footprint_of(const box& part, const problem& layout, operand walked,
                                                 int element_bytes) {
  axis_span groups[] = {layout.reduced, layout.inner, layout.outer};
  int64_t counts[] = {part.length, part.columns, part.outers};
  const auto width = [&](int i) { return std::abs(groups[i].step().of[walked]); };
  for (const int i : {0, 1, 0}) {
    if (width(i) <= width(i + 1)) continue;
    std::swap(groups[i], groups[i + 1]);
    std::swap(counts[i], counts[i + 1]);
  }
  footprint covered(walked, element_bytes);
  for (int i = 0; i < 3; ++i) covered.extend(groups[i], counts[i]);
  return covered;
}

struct block_traffic {
  double requests;       ///< Cache lines that single loads ask for.
  double sectors;        ///< Those that it reads.
  double run_bytes;      ///< The contiguous bytes among them.
  double store_sectors;  ///< Those that its stores touch, counted for each store.
  double runs = 0;       ///< Those that it copies into shared memory.
};

/// `part` is a block's elements, and `stored` those of one store of a warp, or for results their lines.
inline block_traffic count_traffic(const task& call, double requests, const box& part, const box& stored) {
  const job_traits& traits = call.traits;
  const footprint read = footprint_of(part, call.layout, input_operand, traits.element_bytes);
  const box written{traits.maps() ? stored.length : 1, stored.columns, stored.outers};
  const double stores =
      (traits.maps() ? part.elements() : static_cast<double>(part.columns * part.outers)) / written.elements();
  const footprint store = footprint_of(written, call.layout, traits.written(), traits.maps() ? traits.output_bytes : 4);
  return {requests, read.units(sector_bytes), read.run_bytes(), stores * store.units(sector_bytes)};
}

/// The cache lines that a block asks for when each warp loads `warp` of its elements at a time.
inline double requests_of(const task& call, const box& part, const box& warp) {
  return part.elements() / warp.elements() *
         footprint_of(warp, call.layout, input_operand, call.traits.element_bytes).units(cache_line_bytes);
}

inline block_traffic traffic_of_rows(const plan& planned, const task& call) {
  const box part{planned.piece_length, 1, lesser<int64_t>(planned.lines_per_block, call.layout.lines)};
  const int64_t vector = call.elements_in(vector_bytes);
  const int64_t cache_lines =
      ceil_div(planned.piece_length, vector * lesser<int64_t>(planned.lanes, cache_line_bytes / vector_bytes));
  box stored = box{planned.lanes, 1, part.outers}.of_warp(side::lanes);
  if (call.has_sector_rows() && call.has_aligned_outputs()) stored.length *= vector;
  block_traffic moved = count_traffic(
      call, static_cast<double>(part.outers * (loose_elements(planned, call) + cache_lines)), part, stored);
  // Held rows bypass the first cache, so rows that overlap are each fetched in full.
  if (planned.held_vectors != 0) {
    moved.sectors = greater(moved.sectors, part.elements() * call.traits.element_bytes / sector_bytes);
  }
  return moved;
}

inline block_traffic traffic_of_columns(const plan& planned, const task& call) {
  const column_shape& shape = planned.columns;
  const box part{planned.piece_length, shape.width, shape.outers};
  const double cache_lines =
      footprint_of(part, call.layout, input_operand, call.traits.element_bytes).units(cache_line_bytes);
  return count_traffic(call, cache_lines, part, box{1, shape.width, shape.outers}.of_warp(side::columns));
}

inline block_traffic traffic_of_tiles(const plan& planned, const task& call) {
  const tile_shape& tile = planned.tile;
  const box part{planned.piece_length, tile.width, tile.outers};
  const double runs =
      turns(planned.piece_length, tile.rows) * tile.runs_per_outer * (tile.joins_outers ? 1 : int{tile.outers});
  const box writers{tile.output_slices, tile.width, tile.outers};
  const side first = tile.order == written_by::outers                    ? side::outers
                     : tile.order == written_by::rows || tile.width == 1 ? side::lanes
                                                                         : side::columns;
  // The operands that are not staged are taken to be as spread out as the input is.
  const int loads = call.traits.unstaged_operands() * (call.traits.maps() ? 2 : 1);
  const box readers = box{tile.slices, tile.width, tile.outers}.of_warp(tile.width == 1 ? side::lanes : side::columns);
  block_traffic moved = count_traffic(call, loads == 0 ? 0 : loads * requests_of(call, part, readers), part,
                                      tile.outputs == outputs_by::storing ? writers.of_warp(first) : part);
  moved.runs = runs;
  return moved;
}

inline block_traffic traffic_of_direct(const plan& planned, const task& call) {
  const seating& seats = planned.seats;
  const box threads{seats.lanes, seats.columns, lesser<int64_t>(seats.outers, call.layout.outer.size)};
  const box part{planned.piece_length, seats.columns, threads.outers};
  const auto requests_by = [&](side first) {
    return requests_of(call, part, threads.of_warp(first)) * (1 + call.traits.loaded_operands);
  };
  const double requests = requests_by(seats.reads) + (reads_again(planned, call) ? requests_by(seats.writes) : 0);
  const block_traffic band = count_traffic(call, requests, part, threads.of_warp(seats.writes));
  return {band.requests * planned.rounds, band.sectors * planned.rounds, band.run_bytes,
          band.store_sectors * planned.rounds};
}

inline block_traffic traffic_of(const plan& planned, const task& call) {
  if (planned.kind == geometry::rows) return traffic_of_rows(planned, call);
  if (planned.kind == geometry::columns) return traffic_of_columns(planned, call);
  return planned.kind == geometry::tiles ? traffic_of_tiles(planned, call) : traffic_of_direct(planned, call);
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
