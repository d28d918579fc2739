// Plans the geometry that passes tiles through shared memory.
#pragma once

#include <axisfold/detail/plan/plan_pieces.hpp>
#include <axisfold/detail/plan/tile_memory.hpp>
#include <cmath>
#include <cstdlib>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

class tile_planner {
 public:
  explicit tile_planner(const task& call) : call_(call), tuned_(call.tuned), layout_(call.layout) {
    plan_.kind = geometry::tiles;
    const operand written = call.traits.written();
    if (layout_.outer.rank > 0 && std::abs(layout_.outer.step().of[written]) == 1 &&
        (layout_.inner.rank > 0 || call.traits.maps())) {
      tile_.order = written_by::outers;
    } else if (call.traits.maps() && layout_.inner.rank > 0 && std::abs(layout_.reduced.step().output()) == 1) {
      tile_.order = written_by::rows;
    }
  }

  /// Tiles of about `bytes` that hold whole lines, and are at least `row_bytes` wide where the problem is. A cluster
  /// shares a tile that this makes too large, if the job maps.
  AXISFOLD_SELDOM std::optional<plan> short_lines(int64_t bytes, int64_t row_bytes) {
    const int64_t most_pieces = call_.traits.maps() ? call_.largest_cluster() : 1;
    if (call_.line_bytes() / most_pieces > call_.device.block_shared_bytes) return std::nullopt;
    const int64_t least_outers = tile_.order == written_by::outers ? lesser(outer_extent(), written_run()) : 1;
    const int64_t fitting = elements_within(bytes) / (line_elements() + result_rows());
    choose_width(greater(least_outers == 1 ? even(fitting) : fitting / least_outers, columns_in(row_bytes)), INT32_MAX);
    if (layout_.parts > 1) {
      cut_lines_in_memory(plan_, call_, 1, 1);
    } else {
      cut_lines(plan_, call_, lesser(blocks_for_tile(bytes), most_pieces), 1, meeting::cluster);
    }
    tile_.rows = static_cast<int>(plan_.piece_length);
    if (plan_.pieces == 1) choose_outers(bytes, least_outers);
    if (room_for(tile_.elements()) > call_.device.block_shared_bytes) return std::nullopt;

    const int threads = threads_for_tile(room_for(tile_.elements()));
    assign_slices(threads);
    tile_.whole_lines = tile_.slices == 1 && plan_.pieces == 1 && layout_.is_in_order();
    // Long lines that are contiguous in the output are better written by a warp each than gathered.
    if (tile_.order == written_by::rows && tile_.rows >= warp_size && across() <= plan_.threads) {
      tile_.whole_lines = false;
    }
    tile_.in_registers = tile_.whole_lines && suits_registers();
    tile_.aligned_lines = tile_.whole_lines && !tile_.in_registers && layout_.pitch() == 1 && layout_.inner.rank == 0 &&
                          call_.aligned_outers();
    if (tile_.whole_lines) plan_.threads = call_.threads(clamp<int64_t>(across(), tile_threads(), threads));
    // Folding is most of the work, and it can use threads that then have no line to follow.
    if (call_.traits.folds()) {
      plan_.threads = greater(plan_.threads, call_.threads(lesser<int64_t>(tile_.elements(), tile_threads())));
    }
    return complete();
  }

  /// Tiles that lines pass through in stages.
  AXISFOLD_SELDOM std::optional<plan> long_lines() {
    // Wide rows read best, but narrower ones make enough blocks without cutting lines too finely.
    const int64_t share = call_.input_bytes() / call_.balancing_blocks();
    const int64_t wanted_bytes = floor_power_of_two(share / lesser(worthwhile_rows(call_), layout_.length()));
    const int64_t row_bytes = choose_stage(clamp<int64_t>(call_.input_part(wanted_bytes), tuned_.least_stage_row_bytes,
                                                          call_.input_part(tuned_.stage_row_bytes)));
    const int64_t shared_bytes = 2 * call_.with_operands(row_bytes) * tile_.rows +
                                 int64_t{plan_.threads} * call_.traits.accumulator_bytes + int64_t{2} * kib;
    const int64_t resident =
        lesser<int64_t>(call_.device.block_shared_bytes / shared_bytes, tuned_.resident_threads / plan_.threads);
    plan_.bands = layout_.outer.size;
    const int64_t rows = lesser(call_.scaled(tuned_.piece_bytes), share) / row_bytes;
    // A wave is so few blocks that the last ones would leave memory idle. Where a merge is cheap, more pieces help.
    const bool cuts_further = plan_.blocks() < call_.filling_blocks() && is_cheap_to_cut();
    const int64_t least = cuts_further ? ceil_div(call_.balancing_blocks() / 2, plan_.blocks()) : 1;
    cut_lines_in_memory(plan_, call_, greater(count_pieces(plan_, call_, rows, tile_.rows, resident), least),
                        tile_.rows);
    return complete();
  }

 private:
  [[nodiscard]] int tile_threads() const { return call_.traits.folds() ? tuned_.fused_threads : tuned_.tile_threads; }

  /// The shared memory for so many elements of each operand, and the other way round.
  [[nodiscard]] int64_t room_for(int64_t elements) const { return call_.with_operands(call_.bytes_of(elements)); }
  [[nodiscard]] int64_t elements_within(int64_t bytes) const { return call_.elements_in(call_.input_part(bytes)); }

  [[nodiscard]] bool is_cheap_to_cut() const { return atomics_work(call_) || call_.traits.maps(); }

  /// The elements of shared memory that a line takes, with the gaps that are copied along.
  [[nodiscard]] int64_t line_elements() const {
    return is_interleaved() ? layout_.column_step() : layout_.length() * layout_.column_step();
  }
  [[nodiscard]] bool is_interleaved() const { return layout_.pitch() > 0 && layout_.pitch() < layout_.column_step(); }
  [[nodiscard]] int64_t columns_in(int64_t bytes) const {
    return greater<int64_t>(call_.elements_in(bytes) / layout_.column_step(), 1);
  }

  [[nodiscard]] int64_t outer_extent() const { return layout_.outer.axes[greater(layout_.outer.rank - 1, 0)].extent; }
  /// The lines that a warp had best write side by side.
  [[nodiscard]] int64_t written_run() const { return call_.line_bytes() > 256 ? warp_size / 2 : warp_size; }

  /// Where each element stands for a folded line, a block takes fewer of them.
  [[nodiscard]] int64_t cluster_tile_bytes() const {
    if (!call_.traits.folds()) return tuned_.cluster_tile_bytes;
    return clamp<int64_t>(tuned_.fused_block_bytes / call_.traits.folded.length, tuned_.fused_cluster_bytes,
                          tuned_.cluster_tile_bytes);
  }

  /// Writing a line's result takes about as long as reading another row.
  [[nodiscard]] int result_rows() const { return call_.traits.maps() ? 0 : 1; }

  /// The threads that one row of the tile takes.
  [[nodiscard]] int64_t across() const { return int64_t{tile_.outers} * tile_.width; }

  /// One block takes a tile of up to twice the `wanted` bytes, or more while the blocks still fill the GPU.
  [[nodiscard]] int64_t blocks_for_tile(int64_t wanted) const {
    const int64_t bytes = room_for(line_elements()) * tile_.width;
    if (bytes <= greater(2 * wanted, call_.block_bytes(tuned_.held_tile_bytes))) return 1;
    return ceil_div(bytes, call_.block_bytes(cluster_tile_bytes()));
  }

  /// Few large tiles fit a multiprocessor, so each gets more threads: its share, to the nearest power of two.
  [[nodiscard]] int threads_for_tile(int64_t bytes) const {
    const int64_t with_padding = bytes / 8 * 9;
    const int64_t nearest = floor_power_of_two(call_.filling_threads(with_padding) * 3 / 2 - 1);
    return call_.threads(greater<int64_t>(tile_threads(), nearest));
  }

  /// About that many lines, so that every thread gets as many as the next.
  [[nodiscard]] int64_t even(int64_t lines) const {
    const int threads = call_.threads(tile_threads());
    return 2 * lines <= threads ? lines : greater<int64_t>((lines + threads / 3) / threads, 1) * threads;
  }

  /// Near `wanted`, with tiles of equal width that start on whole sectors, or on cache lines if all their rows can.
  void choose_width(int64_t wanted, int64_t most) {
    const int64_t inner = layout_.inner.size;
    wanted = clamp<int64_t>(wanted, 1, inner);
    const bool on_cache_lines =
        wanted >= call_.elements_in(2 * cache_line_bytes) && call_.is_whole(layout_.pitch(), cache_line_bytes);
    const int64_t granule = columns_in(on_cache_lines ? cache_line_bytes : sector_bytes);
    const int64_t count = 2 * inner <= 3 * wanted ? 1 : ceil_div(inner, round_up(wanted, granule));
    tile_.width = divisor(lesser(lesser(inner, most), round_up(ceil_div(inner, count), granule)));
    plan_.per_row = divisor(ceil_div(inner, tile_.width));
  }

  AXISFOLD_SELDOM void choose_outers(int64_t bytes, int64_t least) {
    const int64_t step = layout_.outer.step().input();
    const bool joins_rows = rows_are_close(call_, tile_);
    const int64_t slab = slab_elements(call_, tile_);
    const int64_t copied =
        (outers_are_close(call_, slab) ? greater(step, slab) : slab + call_.elements_in(vector_bytes)) *
        (joins_rows ? 1 : tile_.rows);
    int64_t slabs = elements_within(bytes) / (copied + int64_t{result_rows()} * tile_.width);
    if (tile_.width < tile_threads()) slabs = even(slabs * tile_.width) / tile_.width;
    // A tile of several slabs that are far apart costs more to copy, so it has to be worth it.
    if (!joins_rows && slabs < 3 && least == 1) return;
    slabs = greater(slabs, least);

    const bool keeps_to_axis =
        layout_.outer.rank > 1 && (!layout_.outer.evenly_spaced() || outer_extent() >= 2 * slabs);
    const int64_t extent = keeps_to_axis ? outer_extent() : layout_.outer.size;
    tile_.outers = divisor(clamp<int64_t>(
        keeps_to_axis ? ceil_div(extent, ceil_div(extent, greater<int64_t>(slabs, 1))) : slabs, 1, extent));
    if (!keeps_to_axis || tile_.outers == 1) return;
    tile_.outer_run = static_cast<int>(extent);
    tile_.bands_per_run = divisor(ceil_div(extent, tile_.outers));
  }

  /// Returns the bytes that each of the stage's rows takes.
  AXISFOLD_SELDOM int64_t choose_stage(int64_t wanted_row_bytes) {
    // A few lines that leave partials are cut into long pieces, which larger stages read faster.
    const bool has_long_pieces =
        !is_cheap_to_cut() && call_.bytes_of(layout_.lines) < call_.filling_blocks() * tuned_.least_stage_row_bytes;
    // A load step waits for the cache, which takes many blocks at once to hide.
    const int preferred = call_.traits.unstaged_operands() > 0 && call_.traits.element_bytes > 1
                              ? ceil_div(tuned_.stage_bytes, 8) * 3
                          : has_long_pieces ? tuned_.stage_bytes / 2 * 3
                                            : tuned_.stage_bytes;
    const int64_t bytes = call_.block_bytes(call_.input_part(lesser(preferred, call_.device.block_shared_bytes / 3)));
    choose_width(columns_in(lesser(wanted_row_bytes, bytes / 2)), call_.threads(max_block_size));
    const int64_t span = greater<int64_t>(
        row_elements(call_, tile_), rows_are_close(call_, tile_) ? layout_.pitch() : call_.elements_in(sector_bytes));
    tile_.rows = static_cast<int>(clamp<int64_t>(call_.elements_in(bytes) / span, 1, layout_.length()));
    assign_slices(call_.threads(tuned_.stage_threads));
    // A slice reads four rows at a time.
    const int batch_rows = 4 * tile_.slices;
    if (tile_.rows > batch_rows) tile_.rows = (tile_.rows + batch_rows / 4) / batch_rows * batch_rows;
    return call_.bytes_of(span);
  }

  [[nodiscard]] bool is_flat() const {
    return layout_.inner.rank <= 1 && (layout_.outer.rank <= 1 || tile_.outers == 1 || tile_.outer_run != 0);
  }

  [[nodiscard]] bool suits_registers() const {
    const int64_t numbers_spanned = (tile_.outers - 1) * std::abs(layout_.outer.step().number()) +
                                    (tile_.width - 1) * std::abs(layout_.inner.step().number());
    return is_flat() && !call_.has_lengths && layout_.length() <= call_.traits.register_elements &&
           numbers_spanned <= INT32_MAX;
  }

  /// Gives a thread to each slice of each line, about `preferred` in all.
  void assign_slices(int preferred) {
    const int64_t most = call_.threads(greater(preferred, max_block_size / 2));  // A larger block runs alone.
    const int64_t slices = lesser(preferred + across() / 4, most) / across();
    tile_.slices = divisor(clamp<int64_t>(slices, 1, tile_.rows / tuned_.slice_rows));
    plan_.threads = call_.threads(across() * tile_.slices);

    const int64_t merge_lanes = lesser<int64_t>(plan_.threads / tile_.outers / tile_.width, tile_.slices / 2);
    tile_.merge_lanes = divisor(lesser<int64_t>(floor_power_of_two(merge_lanes), warp_size));
  }

  /// Where a line's outputs are contiguous, a store should cover a sector, and each thread should have several to make.
  [[nodiscard]] int64_t writers_of_a_line() const {
    const int64_t wanted = greater<int64_t>(tile_.rows / tuned_.slice_rows, sector_bytes / call_.traits.output_bytes);
    return floor_power_of_two(lesser<int64_t>(wanted, lesser(tile_.rows / 2, warp_size)));
  }

  AXISFOLD_SELDOM std::optional<plan> complete() {
    plan_.bands = tile_.outer_run == 0 ? ceil_div(layout_.outer.size, tile_.outers)
                                       : layout_.outer.size / tile_.outer_run * tile_.bands_per_run;
    tile_.is_flat = is_flat();
    tile_.outer_step = layout_.outer.step();
    const bool by_rows = tile_.order == written_by::rows && !tile_.whole_lines;
    tile_.output_slices = by_rows ? divisor(writers_of_a_line()) : tile_.slices;
    choose_copies(plan_, call_);
    const bool has_threads = tile_.whole_lines || across() <= plan_.threads;
    if (has_threads && plan_.piece_length <= call_.traits.max_steps && lay_out_shared_memory(plan_, call_)) {
      return plan_;
    }
    return std::nullopt;
  }

  const task& call_;
  const tuning& tuned_;
  const problem& layout_;
  plan plan_;
  tile_shape& tile_ = plan_.tile;
};

/// A job that maps reads its input once only if whole lines fit a block or a cluster, so it narrows the tile until they
/// do. A second read costs less than rows under two sectors, or under four where they split sectors.
AXISFOLD_SELDOM inline std::optional<plan> plan_held_tiles(const task& call, int64_t bytes, int64_t row_bytes) {
  const bool splits = splits_sectors(call) && call.bytes_of(call.layout.inner.size) > 4 * sector_bytes;
  for (;; row_bytes /= 2) {
    const auto held = tile_planner(call).short_lines(bytes, row_bytes);
    const bool fits =
        held && (held->pieces < call.largest_cluster() || held->shared_bytes <= call.tuned.held_tile_bytes);
    if (fits || row_bytes <= 2 * sector_bytes) return held;
    if (splits && row_bytes <= 4 * sector_bytes) return std::nullopt;
  }
}

/// Wide rows split fewer sectors, but down to a point, narrower ones cost less than a cluster.
inline int64_t held_row_bytes(const task& call) {
  const tuning& tuned = call.tuned;
  const int64_t fitting =
      floor_power_of_two(call.input_part(call.block_bytes(tuned.held_tile_bytes)) / call.layout.length());
  return splits_sectors(call) ? clamp<int64_t>(fitting, tuned.held_tile_row_bytes, tuned.split_tile_row_bytes)
                              : clamp<int64_t>(fitting, tuned.held_tile_row_bytes / 2, tuned.held_tile_row_bytes);
}

/// Gives no plan where a second read is faster.
inline std::optional<plan> plan_mapping_tiles(const task& call) {
  const auto held = plan_held_tiles(call, call.block_bytes(call.tuned.least_held_tile_bytes), held_row_bytes(call));
  if (!held) return std::nullopt;
  const bool fills = 2 * held->blocks() >= call.device.multiprocessors;
  return fills || held->shared_bytes <= call.tuned.lone_block_bytes ? held : std::nullopt;
}

/// For one output a line. Gives no plan where whole lines would make a tile too large or too narrow.
inline std::optional<plan> plan_reducing_tiles(const task& call) {
  const tuning& tuned = call.tuned;
  int64_t row_bytes = lesser<int64_t>(call.bytes_of(call.layout.inner.size),
                                      greater<int64_t>(call.input_part(tuned.tile_row_bytes), 1));
  int64_t most_bytes = call.block_bytes(tuned.largest_tile_bytes);
  if (call.is_quick()) {  // Narrow tiles, or few of them, then cost less than a finishing launch.
    const bool few_lines = call.bytes_of(call.layout.lines) < call.device.multiprocessors * sector_bytes;
    const int64_t fitting = floor_power_of_two(call.input_part(most_bytes) / call.layout.length());
    row_bytes = lesser(row_bytes, greater(fitting, few_lines ? sector_bytes : 2 * sector_bytes));
    most_bytes = tuned.largest_tile_bytes;
  }
  if (call.layout.length() > call.input_part(most_bytes) / row_bytes) return std::nullopt;
  // Narrow elements leave fewer instructions for a block's start too, and each staged operand makes that longer.
  const double growth = call.haste() * (call.traits.staged.count > 0 ? 2 : call.traits.element_bytes <= 2 ? 1.25 : 1);
  return tile_planner(call).short_lines(call.block_bytes(std::llround(tuned.tile_bytes * growth)), row_bytes);
}

/// For a transposed layout. A tile then spans two kept axes, so that it reads along one and writes along the other.
inline std::optional<plan> plan_transposing_tiles(const task& call) {
  const auto planned =
      tile_planner(call).short_lines(call.block_bytes(call.tuned.least_held_tile_bytes), 2 * sector_bytes);
  return planned && planned->shared_bytes <= call.tuned.held_tile_bytes ? planned : std::nullopt;
}

AXISFOLD_SELDOM inline std::optional<plan> plan_tiles(const task& call) {
  const auto whole = call.traits.maps() ? plan_mapping_tiles(call) : plan_reducing_tiles(call);
  return whole ? whole : tile_planner(call).long_lines();
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
