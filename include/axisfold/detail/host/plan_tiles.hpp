// Plans the geometry that passes tiles through shared memory. It takes problems with one reduced axis.
#pragma once

#include <axisfold/detail/host/plan_pieces.hpp>
#include <axisfold/detail/host/tile_memory.hpp>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

class tile_planner {
 public:
  explicit tile_planner(const task& job) : job_(job), tuned_(job.tuned), layout_(job.layout) {
    plan_.kind = geometry::tiles;
  }

  /// Tiles of about `bytes` that hold whole lines, and are at least `row_bytes` wide where the problem is. A cluster
  /// shares a softmax tile that this makes too large. Up to `loading_threads` stage a tile, even if fewer follow lines.
  std::optional<plan> short_lines(int64_t bytes, int64_t row_bytes, int64_t loading_threads = 0) {
    const int64_t most_pieces = job_.op.maps() ? job_.largest_cluster() : 1;
    if (job_.line_bytes() / most_pieces > job_.device.block_shared_bytes) return std::nullopt;
    choose_width(
        greater(even(job_.elements_in(bytes) / (layout_.length() + result_rows())), job_.elements_in(row_bytes)),
        INT32_MAX);
    cut_lines(plan_, job_, lesser(blocks_for_tile(bytes), most_pieces), 1, meeting::cluster);
    tile_.rows = static_cast<int>(plan_.piece_length);
    if (plan_.pieces == 1) choose_outers(bytes);

    const int threads = threads_for_tile(job_.bytes_of(tile_.elements()));
    assign_slices(threads);
    if (across() > plan_.threads) pack(false);
    tile_.whole_lines = tile_.slices == 1 && !tile_.packed && plan_.pieces == 1;
    tile_.in_registers = tile_.whole_lines && suits_registers();
    tile_.aligned_lines = tile_.whole_lines && !tile_.in_registers && layout_.pitch() == 1 && job_.aligned_outers();
    if (tile_.whole_lines) plan_.threads = job_.threads(clamp<int64_t>(across(), tuned_.tile_threads, threads));
    plan_.threads = greater(plan_.threads, job_.threads(lesser(tile_.elements(), loading_threads)));
    return complete();
  }

  /// Tiles that lines pass through in stages.
  std::optional<plan> long_lines() {
    // Wide rows read best, but narrower ones make enough blocks without cutting lines too finely.
    const int64_t share = job_.input_bytes() / job_.balancing_blocks();
    const int64_t wanted_bytes = floor_power_of_two(share / least_piece_rows());
    const int64_t row_bytes =
        choose_stage(clamp<int64_t>(wanted_bytes, tuned_.least_stage_row_bytes, tuned_.stage_row_bytes));

    const int64_t piece_rows = greater(lesser<int64_t>(tuned_.piece_bytes, share) / row_bytes, least_piece_rows());
    const int64_t tiles = layout_.outer.size * tile_.per_row;
    const int64_t to_fill = tiles < job_.filling_blocks() ? ceil_div(job_.balancing_blocks() / 2, tiles) : 1;
    cut_lines_in_memory(plan_, job_, greater(layout_.length() / piece_rows, to_fill), tile_.rows);
    return complete();
  }

 private:
  /// Writing a line's result takes about as long as reading another row.
  [[nodiscard]] int result_rows() const { return job_.op.maps() ? 0 : 1; }

  /// The threads that one row of the tile takes.
  [[nodiscard]] int64_t across() const { return int64_t{tile_.outers} * tile_.words; }

  /// One block takes a tile of up to twice the `wanted` bytes, or more while the blocks still fill the GPU.
  [[nodiscard]] int64_t blocks_for_tile(int64_t wanted) const {
    const int64_t bytes = job_.line_bytes() * tile_.width;
    if (bytes <= greater(2 * wanted, job_.block_bytes(tuned_.held_tile_bytes))) return 1;
    return ceil_div(bytes, job_.block_bytes(tuned_.cluster_tile_bytes));
  }

  /// Few large tiles fit a multiprocessor, so each gets more threads: its share, to the nearest power of two.
  [[nodiscard]] int threads_for_tile(int64_t bytes) const {
    const int64_t with_padding = bytes / 8 * 9;
    const int64_t nearest = floor_power_of_two(job_.filling_threads(with_padding) * 3 / 2 - 1);
    return job_.threads(greater<int64_t>(tuned_.tile_threads, nearest));
  }

  /// About that many lines, so that every thread gets as many as the next.
  [[nodiscard]] int64_t even(int64_t lines) const {
    const int threads = job_.threads(tuned_.tile_threads);
    return 2 * lines <= threads ? lines : greater<int64_t>((lines + threads / 3) / threads, 1) * threads;
  }

  /// Cutting pays where lines are long and their pieces merge atomically, or a softmax has to read them twice anyway.
  [[nodiscard]] int64_t least_piece_rows() const {
    const bool pays = job_.line_bytes() >= tuned_.cut_line_bytes && (job_.op.merges_atomically || job_.op.maps());
    return pays ? ceil_div(tuned_.piece_line_bytes, job_.op.element_bytes) : layout_.length();
  }

  /// Near `wanted`, with tiles of equal width that start on whole sectors, or on cache lines if all their rows can.
  void choose_width(int64_t wanted, int64_t most) {
    const int64_t inner = layout_.inner.size;
    wanted = clamp<int64_t>(wanted, 1, inner);
    const bool on_cache_lines =
        wanted >= job_.elements_in(2 * cache_line_bytes) && job_.is_whole(layout_.pitch(), cache_line_bytes);
    const int64_t granule = job_.elements_in(on_cache_lines ? cache_line_bytes : sector_bytes);
    const int64_t count = 2 * inner <= 3 * wanted ? 1 : ceil_div(inner, round_up(wanted, granule));
    tile_.width = divisor(lesser(lesser(inner, most), round_up(ceil_div(inner, count), granule)));
    tile_.per_row = divisor(ceil_div(inner, tile_.width));
  }

  void choose_outers(int64_t bytes) {
    const int64_t step = layout_.outer.step().input;
    const bool slabs_are_close = layout_.outer.evenly_spaced() && is_close(job_, step, slab_elements(job_, tile_));
    if (!rows_are_close(job_, tile_) || !slabs_are_close) return;
    int64_t slabs = job_.elements_in(bytes) / (step + int64_t{result_rows()} * tile_.width);
    if (tile_.width < tuned_.tile_threads) slabs = even(slabs * tile_.width) / tile_.width;
    tile_.outers = static_cast<int>(clamp<int64_t>(slabs, 1, layout_.outer.size));
  }

  /// Returns the bytes that each of the stage's rows takes.
  int64_t choose_stage(int64_t wanted_row_bytes) {
    const int64_t bytes = job_.block_bytes(lesser(tuned_.stage_bytes, job_.device.block_shared_bytes / 3));
    const int64_t lanes = may_pack() ? job_.op.across_lanes : 1;
    choose_width(job_.elements_in(lesser(wanted_row_bytes, bytes / 2)), job_.threads(max_block_size) * lanes);
    const int64_t span =
        greater<int64_t>(tile_.width, rows_are_close(job_, tile_) ? layout_.pitch() : job_.elements_in(sector_bytes));
    tile_.rows = static_cast<int>(clamp<int64_t>(job_.elements_in(bytes) / span, 1, layout_.length()));
    assign_slices(job_.threads(tuned_.stage_threads));
    // A slice reads four rows at a time.
    const int batch_rows = 4 * tile_.slices;
    if (tile_.rows > batch_rows) tile_.rows = (tile_.rows + batch_rows / 4) / batch_rows * batch_rows;
    return job_.bytes_of(span);
  }

  [[nodiscard]] bool suits_registers() const {
    return layout_.is_flat && !job_.has_lengths &&
           layout_.length() <= longest_register_line(job_.op.maps(), job_.op.element_bytes);
  }

  [[nodiscard]] bool may_pack() const {
    const int64_t lanes = job_.op.across_lanes;
    return lanes > 1 && !job_.has_lengths && layout_.length() >= tuned_.packed_elements / lanes &&
           4 * layout_.inner.size >= 3 * lanes;
  }

  void pack(bool packed) {
    tile_.packed = packed;
    tile_.words = divisor(ceil_div(int{tile_.width}, packed ? job_.op.across_lanes : 1));
  }

  /// Gives a thread to each slice of each line, about `preferred` in all.
  void assign_slices(int preferred) {
    pack(may_pack());
    const int64_t most = job_.threads(greater(preferred, max_block_size / 2));  // A larger block runs alone.
    const int64_t slices = lesser(preferred + across() / 4, most) / across();
    tile_.slices = divisor(clamp<int64_t>(slices, 1, tile_.rows / tuned_.slice_rows));
    plan_.threads = job_.threads(across() * tile_.slices);

    const int64_t merge_lanes = lesser<int64_t>(plan_.threads / tile_.outers / tile_.width, tile_.slices / 2);
    tile_.merge_lanes = divisor(lesser<int64_t>(floor_power_of_two(merge_lanes), warp_size));
  }

  std::optional<plan> complete() {
    plan_.groups = ceil_div(layout_.outer.size, tile_.outers);
    choose_copies(plan_, job_);
    const bool has_threads = tile_.whole_lines || across() <= plan_.threads;
    if (has_threads && plan_.piece_length <= job_.op.max_steps && lay_out_shared_memory(plan_, job_)) return plan_;
    return std::nullopt;
  }

  const task& job_;
  const tuning& tuned_;
  const problem& layout_;
  plan plan_;
  tile_shape& tile_ = plan_.tile;
};

/// Softmax reads its input once only if whole lines fit a block or a cluster, so it narrows the tile until they do.
/// A second read costs less than rows under two sectors, or under four where they split sectors.
inline std::optional<plan> plan_held_tiles(const task& job, int64_t bytes, int64_t row_bytes, int loading_threads = 0) {
  const bool splits = splits_sectors(job) && job.bytes_of(job.layout.inner.size) > 4 * sector_bytes;
  for (;; row_bytes /= 2) {
    const auto held = tile_planner(job).short_lines(bytes, row_bytes, loading_threads);
    const bool fits = held && (held->pieces < job.largest_cluster() || held->shared_bytes <= job.tuned.held_tile_bytes);
    if (fits || row_bytes <= 2 * sector_bytes) return held;
    if (splits && row_bytes <= 4 * sector_bytes) return std::nullopt;
  }
}

/// Wide rows split fewer sectors, but down to a point, narrower ones cost less than a cluster.
inline int64_t held_row_bytes(const task& job) {
  const tuning& tuned = job.tuned;
  const int64_t fitting = floor_power_of_two(job.block_bytes(tuned.held_tile_bytes) / job.layout.length());
  return splits_sectors(job) ? clamp<int64_t>(fitting, tuned.held_tile_row_bytes, tuned.split_tile_row_bytes)
                             : clamp<int64_t>(fitting, tuned.held_tile_row_bytes / 2, tuned.held_tile_row_bytes);
}

/// Nothing where a second read is faster.
inline std::optional<plan> plan_softmax_tiles(const task& job) {
  const auto held = plan_held_tiles(job, job.block_bytes(job.tuned.least_held_tile_bytes), held_row_bytes(job));
  if (!held) return std::nullopt;
  const bool fills = 2 * held->blocks() >= job.device.multiprocessors;
  return fills || held->shared_bytes <= job.tuned.lone_block_bytes ? held : std::nullopt;
}

/// For one result per line. Nothing where whole lines would make a tile too large or too narrow.
inline std::optional<plan> plan_folding_tiles(const task& job) {
  const tuning& tuned = job.tuned;
  int64_t row_bytes = lesser<int64_t>(job.bytes_of(job.layout.inner.size), tuned.tile_row_bytes);
  int64_t most_bytes = job.block_bytes(tuned.largest_tile_bytes);
  if (job.is_quick()) {  // Narrow tiles, or few of them, then cost less than a finishing launch.
    const bool few_lines = job.bytes_of(job.layout.lines) < job.device.multiprocessors * sector_bytes;
    const int64_t fitting = floor_power_of_two(most_bytes / job.layout.length());
    row_bytes = lesser(row_bytes, greater(fitting, few_lines ? sector_bytes : 2 * sector_bytes));
    most_bytes = tuned.largest_tile_bytes;
  }
  if (job.layout.length() > most_bytes / row_bytes) return std::nullopt;
  return tile_planner(job).short_lines(job.block_bytes(tuned.tile_bytes), row_bytes);
}

inline std::optional<plan> plan_tiles(const task& job) {
  const auto whole = job.op.maps() ? plan_softmax_tiles(job) : plan_folding_tiles(job);
  return whole ? whole : tile_planner(job).long_lines();
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
