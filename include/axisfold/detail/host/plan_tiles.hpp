// Plans the geometry that passes tiles through shared memory. It takes problems with one reduced axis.
#pragma once

#include <axisfold/detail/host/plan_pieces.hpp>
#include <optional>

namespace axisfold::detail {

class tile_planner {
 public:
  explicit tile_planner(const task& job) : job_(job), layout_(job.layout), element_bytes_(job.op.element_bytes) {
    plan_.kind = geometry::tiles;
  }

  /// Whether copying `step` elements for each `wanted` wastes little: under half, or no more than a sector.
  static bool is_close(const task& job, int64_t step, int64_t wanted) {
    return step >= wanted && (step < 2 * wanted || step <= 32 / job.op.element_bytes);
  }

  /// Tiles of about `bytes` that hold whole lines, and are at least `row_bytes` wide where the problem is. Up to
  /// `loading_threads` stage a tile, even if fewer follow its lines.
  std::optional<plan> short_lines(int64_t bytes, int64_t row_bytes, int64_t loading_threads = 0) {
    const tuning& tuned = job_.tuned;
    const int64_t most_pieces = job_.op.maps() ? job_.largest_cluster() : 1;
    if (job_.line_bytes() / most_pieces > job_.device.block_shared_bytes) return std::nullopt;
    choose_width(greater(even(bytes / (job_.line_bytes() + element_bytes_)), row_bytes / element_bytes_), INT32_MAX);
    const int64_t pieces =
        ceil_div(job_.line_bytes() * tile().width, greater(2 * bytes, job_.block_bytes(tuned.cluster_tile_bytes)));
    cut_lines(plan_, job_, lesser(pieces, most_pieces), 1, meeting::cluster);
    tile().rows = static_cast<int>(plan_.piece_length);
    if (plan_.pieces == 1) choose_outers(bytes);
    plan_.groups = ceil_div(layout_.outer.size, tile().outers);

    const int64_t elements = int64_t{tile().outers} * tile().rows * tile().width;
    const int64_t busy_threads = job_.op.maps() ? floor_power_of_two(elements / tuned.thread_elements) : 0;
    const int threads = job_.threads(greater<int64_t>(tuned.tile_threads, busy_threads));
    assign_threads(threads);
    if (across() > job_.threads(across())) pack(false);
    tile().whole_lines = tile().slices == 1 && !tile().packed && plan_.pieces == 1;
    if (tile().whole_lines) plan_.threads = job_.threads(lesser<int64_t>(threads, greater<int64_t>(across(), 128)));
    plan_.threads = greater(plan_.threads, job_.threads(lesser(elements, loading_threads)));
    if (!tile().whole_lines && across() > plan_.threads) return std::nullopt;
    return complete();
  }

  /// Tiles that lines pass through in stages.
  std::optional<plan> long_lines() {
    const tuning& tuned = job_.tuned;
    const int64_t bytes = job_.block_bytes(lesser(tuned.stage_bytes, job_.device.block_shared_bytes / 3));
    plan_.groups = layout_.outer.size;
    const int64_t lanes = may_pack() ? job_.op.across_lanes : 1;
    // Wide rows read best, but narrower ones make enough blocks without cutting lines too finely.
    const int64_t share = job_.input_bytes() / job_.balancing_blocks();
    const int64_t least_rows = job_.line_bytes() < tuned.cut_line_bytes || !job_.op.merges_atomically
                                   ? layout_.length()
                                   : ceil_div(int64_t{tuned.piece_line_bytes}, element_bytes_);
    const auto wanted_bytes =
        clamp<int64_t>(floor_power_of_two(share / least_rows), tuned.least_stage_row_bytes, tuned.stage_row_bytes);
    const bool takes_whole_rows = job_.bytes_of(layout_.inner.size) <= tuned.whole_stage_row_bytes;
    choose_width(
        lesser<int64_t>(takes_whole_rows ? tuned.whole_stage_row_bytes : wanted_bytes, bytes / 2) / element_bytes_,
        job_.threads(max_block_size) * lanes);
    const int64_t row_bytes = rows_are_close() ? greater<int64_t>(layout_.pitch(), tile().width) * element_bytes_
                                               : greater<int64_t>(tile().width * element_bytes_, 2 * vector_bytes);
    tile().rows = static_cast<int>(clamp<int64_t>(bytes / row_bytes, 1, layout_.length()));
    assign_threads(job_.threads(tuned.stage_threads));
    const int batch_rows = 4 * tile().slices;
    if (tile().rows > batch_rows) tile().rows = (tile().rows + batch_rows / 4) / batch_rows * batch_rows;

    const int64_t piece_length = greater(lesser<int64_t>(tuned.piece_bytes, share) / row_bytes, least_rows);
    const int64_t tiles = plan_.groups * tile().per_row;
    int64_t pieces = layout_.length() / piece_length;
    if (tiles < job_.filling_blocks()) {
      pieces = greater(pieces, ceil_div(job_.balancing_blocks() / 2, tiles));
    } else if (pieces < tuned.least_pieces) {
      pieces = 1;  // Two more launches would cost more than they gain.
    }
    cut_lines_in_memory(plan_, job_, pieces, tile().rows);
    return complete();
  }

 private:
  tile_shape& tile() { return plan_.tile; }
  [[nodiscard]] int64_t outer_step() const { return layout_.outer.step().input; }
  [[nodiscard]] int64_t across() const { return int64_t{plan_.tile.outers} * plan_.tile.words; }
  [[nodiscard]] int64_t slab_elements() const { return (plan_.tile.rows - 1) * layout_.pitch() + plan_.tile.width; }

  /// Whether the tile's rows are best copied as one run, gaps included.
  [[nodiscard]] bool rows_are_close() const {
    return plan_.tile.per_row == 1 && (layout_.length() == 1 || is_close(job_, layout_.pitch(), plan_.tile.width));
  }

  /// About that many lines, so that every thread gets as many as the next.
  [[nodiscard]] int64_t even(int64_t lines) const {
    const int threads = job_.threads(job_.tuned.tile_threads);
    return 3 * lines < 2 * threads + 3 ? lines : (lines + threads / 3) / threads * threads;
  }

  void choose_outers(int64_t bytes) {
    if (!rows_are_close() || !layout_.outer.evenly_spaced() || !is_close(job_, outer_step(), slab_elements())) return;
    const int64_t slabs = bytes / ((outer_step() + tile().width) * element_bytes_);
    tile().outers = static_cast<int>(clamp<int64_t>(even(slabs * tile().width) / tile().width, 1, layout_.outer.size));
  }

  /// Near `wanted`, with tiles of equal width that start on whole sectors, or on cache lines if all their rows can.
  void choose_width(int64_t wanted, int64_t most) {
    const int64_t inner = layout_.inner.size;
    wanted = clamp<int64_t>(wanted, 1, inner);
    const bool on_cache_lines = wanted * element_bytes_ >= 256 && layout_.pitch() % (128 / element_bytes_) == 0;
    const int64_t granule = (on_cache_lines ? 128 : 32) / element_bytes_;
    const int64_t count = 2 * inner <= 3 * wanted ? 1 : ceil_div(inner, round_up(wanted, granule));
    tile().width = divisor(lesser(lesser(inner, most), round_up(ceil_div(inner, count), granule)));
    tile().per_row = divisor(ceil_div(inner, tile().width));
  }

  [[nodiscard]] bool may_pack() const {
    return job_.op.across_lanes > 1 && !job_.has_lengths && layout_.length() >= job_.tuned.packed_rows &&
           4 * layout_.inner.size >= 3 * int64_t{job_.op.across_lanes};
  }

  void pack(bool packed) {
    tile().packed = packed;
    tile().words = divisor(ceil_div(int{tile().width}, packed ? job_.op.across_lanes : 1));
  }

  /// Gives a thread to each slice.
  void assign_threads(int preferred) {
    pack(may_pack());
    tile().slices = divisor(clamp<int64_t>(preferred / across(), 1, tile().rows / job_.tuned.slice_rows));
    plan_.threads = job_.threads(across() * tile().slices);

    const int64_t lines = int64_t{tile().outers} * tile().width;
    const int64_t merge_lanes = lesser<int64_t>(plan_.threads / lines, tile().slices / 2);
    tile().merge_lanes = divisor(lesser<int64_t>(floor_power_of_two(merge_lanes), warp_size));
  }

  std::optional<plan> complete() {
    if (plan_.piece_length > job_.op.max_steps) return std::nullopt;
    choose_runs();
    if (!lay_out_shared_memory()) return std::nullopt;
    return plan_;
  }

  /// The pitch in shared memory for runs of `length` that are `step` apart in the input. The two agree modulo a
  /// vector, so vectors are copied whole, and unless every run is aligned a spare vector keeps them apart.
  [[nodiscard]] int64_t padded_pitch(int64_t length, int64_t step, bool aligned) const {
    const int64_t least = length * element_bytes_ + (aligned ? 0 : vector_bytes);
    return least + ((step * element_bytes_ - least) & (vector_bytes - 1));
  }

  void choose_runs() {
    int64_t row_pitch = layout_.length() == 1 ? 0 : layout_.pitch() * element_bytes_;
    int64_t outer_pitch = tile().outers == 1 ? 0 : outer_step() * element_bytes_;
    int64_t run_elements = 0;
    if (!rows_are_close()) {
      tile().runs = runs_by::row;
      run_elements = tile().width;
      row_pitch =
          padded_pitch(run_elements, layout_.pitch(), job_.aligned_outers() && job_.is_whole_vectors(layout_.pitch()));
    } else if (tile().outers > 1 && outer_pitch % 64 == 0) {
      // Neighbouring threads would all meet in a few banks.
      tile().runs = runs_by::outer;
      run_elements = slab_elements();
      outer_pitch += vector_bytes;
    } else {
      run_elements = (tile().outers - 1) * outer_step() + slab_elements();
    }
    tile().row_pitch = static_cast<int>(row_pitch);
    tile().outer_pitch = static_cast<int>(outer_pitch);
    tile().bulk = job_.device.has_bulk_copies && run_elements * element_bytes_ >= job_.tuned.bulk_copy_bytes;
  }

  /// Whether softmax results would be stored in short runs, though the tile's are contiguous as a whole.
  [[nodiscard]] bool gathers_results() const {
    const tile_shape& shape = plan_.tile;
    const int64_t inner = layout_.inner.size;
    const bool contiguous = shape.per_row == 1 && shape.rows == layout_.length() && layout_.inner.rank <= 1 &&
                            (inner == 1 || layout_.inner.step().output == 1) &&
                            layout_.reduced.step().output == inner && layout_.outer.rank == 1 &&
                            layout_.outer.step().output == shape.rows * inner;
    return job_.op.maps() && contiguous && shape.slices * inner * job_.op.mapped_bytes < job_.tuned.direct_store_bytes;
  }

  bool lay_out_shared_memory() {
    int64_t end = vector_bytes;  // The two barriers of bulk copies come first.
    const auto take = [&](int64_t bytes, int alignment = vector_bytes) {
      const int64_t start = round_up(end, alignment);
      end = start + bytes;
      return static_cast<int>(start);
    };
    const tile_shape& shape = plan_.tile;
    const int64_t outers = shape.outers;
    if (!shape.whole_lines) {
      const int64_t followed = int64_t{plan_.threads} * (shape.packed ? job_.op.across_lanes : 1);
      tile().accumulators_at = take(followed * job_.op.accumulator_bytes);
      if (plan_.meet == meeting::cluster)
        tile().piece_totals_at = take(int64_t{plan_.pieces} * shape.width * job_.op.partial_bytes);
      tile().formulas_at = take(outers * shape.width * job_.op.formula_bytes);
    }
    // Results and input start up to a vector late, and whole vectors and words are moved at the input's end.
    if (gathers_results()) {
      tile().results_at = take(outers * shape.rows * shape.width * job_.op.mapped_bytes + vector_bytes);
    }
    const int64_t last_row = (outers - 1) * shape.outer_pitch + int64_t{shape.rows - 1} * shape.row_pitch;
    const int64_t buffer_bytes = last_row + shape.width * element_bytes_ + 2 * int64_t{vector_bytes};
    tile().input_at = take(buffer_bytes, 128);
    if (plan_.piece_length > shape.rows) tile().buffer_pitch = take(buffer_bytes, 128) - shape.input_at;
    plan_.shared_bytes = static_cast<int>(end);
    return end <= job_.device.block_shared_bytes;
  }

  const task& job_;
  const problem& layout_;
  int64_t element_bytes_;
  plan plan_;
};

/// Softmax reads its input once only if whole lines fit, so it narrows the tile until they do.
inline std::optional<plan> plan_held_tiles(const task& job, int64_t bytes, int loading_threads = 0) {
  for (int64_t row_bytes = job.tuned.held_tile_row_bytes;; row_bytes /= 2) {
    const auto held = tile_planner(job).short_lines(bytes, row_bytes, loading_threads);
    if (row_bytes <= 32 || (held && held->shared_bytes <= job.tuned.held_tile_bytes)) return held;
  }
}

inline std::optional<plan> plan_tiles(const task& job) {
  const int64_t bytes = job.block_bytes(job.op.maps() ? job.tuned.softmax_tile_bytes : job.tuned.tile_bytes);
  if (job.op.maps()) {
    const auto held = plan_held_tiles(job, bytes);
    const bool fills = held && 2 * held->blocks() >= job.device.multiprocessors;
    if (held && (fills || held->shared_bytes <= job.tuned.lone_cluster_bytes)) return held;
  } else {
    const int64_t narrowest = lesser(job.bytes_of(job.layout.inner.size), int64_t{job.tuned.tile_row_bytes});
    if (job.layout.length() <= job.block_bytes(job.tuned.largest_tile_bytes) / narrowest) {
      if (const auto whole = tile_planner(job).short_lines(bytes, narrowest)) return whole;
    }
  }
  return tile_planner(job).long_lines();
}

}  // namespace axisfold::detail
