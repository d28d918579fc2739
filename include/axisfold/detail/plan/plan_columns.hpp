// Plans the geometry for a strided axis whose neighbouring lines are contiguous.
#pragma once

#include <axisfold/detail/plan/plan_pieces.hpp>
#include <numeric>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

class column_planner {
 public:
  static bool suits(const task& call) {
    const problem& layout = call.layout;
    const bool has_outputs_across = !call.traits.maps() || layout.inner.has_even_steps(output_operand, 1);
    return call.traits.columns.lines != 0 && layout.reduced.rank == 1 && !call.has_lengths && layout.pitch() != 0 &&
           layout.inner.rank > 0 && layout.column_step() <= (skips_gaps(call) ? 4 : 1) &&
           (layout.inner.rank == 1 || call.traits.is_plain) && has_outputs_across;
  }

  /// The task suits it.
  explicit column_planner(const task& call)
      : call_(call),
        tuned_(call.tuned),
        length_(call.layout.length()),
        spacing_(call.layout.column_step()),
        inner_((call.layout.inner.size - 1) * spacing_ + 1),
        lines_(call.traits.columns.lines),
        period_(lines_ / std::gcd(lines_, call.layout.pitch())),
        spare_(lines_ - std::gcd(call.layout.pitch(), call.alignment_of_outers(input_operand, lines_))),
        // Where a word's accumulator sees a tie, it keeps the row that came first.
        runs_backwards_(call.traits.prefers_last != (call.layout.index_step < 0)) {
    const int64_t pitch = call.layout.pitch();
    const bool are_close = pitch == inner_ ? !call.traits.maps() || call.layout.reduced.step().output() == inner_
                                           : pitch > inner_ && pitch <= 2 * inner_ && skips_gaps(call);
    joins_ = are_close && call.traits.is_plain && !runs_backwards_ && spare_ != 0 &&
             covering(pitch * period_) <= call.threads(call.traits.maps() ? most_threads() : tuned_.column_threads);
    if (joins_) inner_ = pitch;
  }

  /// Whether each load is within its row.
  [[nodiscard]] bool is_aligned() const { return spare_ == 0 && inner_ % lines_ == 0; }

  /// Whether narrow rows leave little of a load unused. Bytes, and a plain fold, are slower still when read singly.
  [[nodiscard]] bool fills_loads() const {
    return is_aligned() || joins_ || skips_gaps(call_) || call_.traits.element_bytes == 1;
  }

  /// The fewest threads that go down a line. Each then has the same misalignment in all its rows.
  [[nodiscard]] int64_t least_down() const { return period_; }

  /// A job that maps holds its lines where it can.
  [[nodiscard]] std::optional<plan> make() const {
    const auto once = call_.traits.held_bytes != 0 && call_.layout.parts == 1 ? held() : std::nullopt;
    return once && !is_better_streamed(*once, call_) ? once : streamed();
  }

  /// Each piece is read once for each launch.
  [[nodiscard]] AXISFOLD_SELDOM std::optional<plan> streamed() const {
    const bool merges_nothing = has_lines_for_all();
    const int64_t down = merges_nothing ? 1 : threads_down();
    // Neighbouring patches both read the sectors between them where rows are misaligned, so those are wider. A row
    // that would make only two stays whole.
    const int64_t usual = least_width() * (spare_ == 0 || call_.is_quick() ? 1 : 2);
    const int64_t width = inner_ <= 2 * usual && !call_.is_quick() ? inner_ + spare_ : usual;
    const int64_t threads =
        greater(threads_for(down, least_width()), lesser<int64_t>(threads_for(down, width), most_threads()));
    auto planned = with_threads(down, merges_nothing ? warp_size : greater<int64_t>(tuned_.column_threads, threads));
    if (!planned) return std::nullopt;
    const int64_t rows = down * call_.elements_in(tuned_.column_thread_bytes) / lines_ / (call_.traits.maps() ? 2 : 1);
    // A small input would lose more by a finishing launch than by idle multiprocessors.
    const bool stays_whole =
        call_.is_quick() && length_ <= rows && 2 * planned->blocks() >= call_.device.multiprocessors;
    const int resident = lesser(tuned_.resident_threads, call_.traits.columns.max_threads) / planned->threads;
    const int64_t pieces =
        stays_whole ? 1 : count_pieces(*planned, call_, rows, down * tuned_.least_column_steps, resident);
    const int64_t most_rows = lesser<int64_t>(1 << 29, down * call_.traits.columns.max_steps);
    cut_lines_in_memory(*planned, call_, greater(pieces, ceil_div(length_, most_rows)), down * 4);
    lay_out_merge(*planned);
    const bool can_count =
        planned->piece_length <= 1 << 30 && ceil_div(planned->piece_length, down) <= call_.traits.columns.max_steps;
    const bool fits = planned->shared_bytes <= call_.device.block_shared_bytes;
    return can_count && fits ? planned : std::nullopt;
  }

  /// For a job that maps. A block or a cluster holds whole lines, in patches that narrow as the lines grow.
  [[nodiscard]] AXISFOLD_SELDOM std::optional<plan> held() const {
    const bool folds = call_.traits.folds();
    const auto bytes_of = [&](int64_t elements) {
      return call_.held_bytes_of(elements) * (folds ? call_.traits.folded.length : 1);
    };
    const int64_t piece_bytes = folds ? tuned_.fused_block_bytes : tuned_.held_patch_bytes;
    const int64_t share = call_.block_bytes(piece_bytes);
    // Sectors that are written in parts are slow, and wide rows have few of those.
    const bool splits_sectors =
        !folds && call_.layout.reduced.step().output() * call_.traits.output_bytes % sector_bytes != 0;
    const int64_t narrowest = call_.elements_in(splits_sectors ? tuned_.split_row_bytes : tuned_.held_row_bytes);
    int64_t width = lesser(inner_, clamp(floor_power_of_two(share / bytes_of(length_)), greater(narrowest, lines_),
                                         call_.elements_in(tuned_.column_row_bytes)));
    if (joins_) width = inner_;
    // The largest clusters wait longest for their slowest block, so narrower patches come first.
    const int64_t cluster =
        lesser<int64_t>(call_.largest_cluster(), folds ? max_cluster_blocks : portable_cluster_blocks);
    // But narrow patches that split sectors cost more than a second read, unless that has wide operands.
    const bool would_reread = splits_sectors && call_.traits.operands.staged_bytes <= 2 * call_.traits.output_bytes;
    const int64_t least_sectors = would_reread ? 8 : splits_sectors ? 4 : 2;
    while (!joins_ && call_.bytes_of(width) > least_sectors * sector_bytes &&
           bytes_of(length_) > cluster * piece_bytes / width) {
      width = ceil_div(width, 2);
    }
    const int64_t most_pieces = would_reread && width < inner_ ? cluster : 2 * call_.largest_cluster();
    if (bytes_of(length_) > most_pieces * piece_bytes / width) return std::nullopt;

    const int64_t bytes = bytes_of(length_) * width;
    // Misaligned rows make a thread's start and its merge longer, so their blocks take more.
    const int64_t most_bytes = spare_ == 0 ? share : call_.block_bytes(piece_bytes * 7 / 4);
    const int64_t pieces = bytes <= 2 * share ? 1 : lesser(ceil_div(bytes, most_bytes), call_.largest_cluster());
    const int64_t rows = ceil_div(length_, pieces);
    const int64_t steps = greater<int64_t>(tuned_.held_thread_bytes / bytes_of(lines_), 1);
    const int64_t filling = lesser(rows, tuned_.column_threads * lines_ / (inner_ * call_.layout.outer.size));
    const int64_t wanted = folds ? quickest_down(rows, width, pieces) : greater(ceil_div(rows, steps), filling);
    const int64_t down = whole_periods(lesser(wanted + period_ - 1, most_down(most_threads(), width)));
    auto planned = with_threads(
        down, greater<int64_t>(threads_for(down, width), pieces == 1 ? tuned_.column_threads : 1), pieces > 1);
    if (!planned) return std::nullopt;
    cut_lines(*planned, call_, pieces, down, meeting::cluster);
    lay_out_merge(*planned);
    const int64_t held_steps = ceil_div(planned->piece_length, down);
    return hold(*planned, call_, static_cast<int>(lines_), planned->threads, held_steps * planned->threads)
               ? planned
               : std::nullopt;
  }

 private:
  static bool skips_gaps(const task& call) { return call.traits.is_plain && !call.traits.maps(); }

  /// A multiprocessor has room for two such blocks.
  [[nodiscard]] int most_threads() const {
    return lesser(tuned_.most_column_threads, call_.traits.columns.max_threads / 2);
  }

  /// A small input is bound by latency, so it gains more from further blocks than from long runs.
  [[nodiscard]] int64_t least_width() const { return ceil_div(tuned_.least_across, call_.is_quick() ? 4 : 1) * lines_; }

  /// The loads for that many contiguous elements.
  [[nodiscard]] int64_t covering(int64_t elements) const { return ceil_div(elements + spare_, lines_); }

  [[nodiscard]] int64_t whole_periods(int64_t rows) const { return greater<int64_t>(rows / period_, 1) * period_; }

  /// The threads for a patch that is up to `width` wide, and the other way round.
  [[nodiscard]] int64_t threads_for(int64_t down, int64_t width) const {
    return joins_ ? covering(down * inner_) : down * lesser(covering(inner_), ceil_div(width, lines_));
  }
  [[nodiscard]] int64_t most_down(int threads, int64_t width) const {
    return joins_ ? (call_.threads(threads) * lines_ - spare_) / inner_
                  : call_.threads(threads) / threads_for(1, width);
  }

  /// Whether threads that each follow whole lines would more than fill the GPU. Their warps share nothing, and as
  /// blocks of their own they end closer together.
  [[nodiscard]] bool has_lines_for_all() const {
    const bool has_few_turns = length_ >= tuned_.column_steps && length_ / 8 < tuned_.column_steps &&
                               length_ <= call_.traits.columns.max_steps;
    return has_few_turns && spare_ == 0 && !call_.traits.maps() && inner_ >= warp_size * lines_ &&
           2 * call_.layout.lines / lines_ >= 3 * call_.resident_threads();
  }

  /// Threads go down the lines once a row is wide enough, unless that leaves each a few steps. More of them do where
  /// the GPU would otherwise be idle.
  [[nodiscard]] int64_t threads_down() const {
    const int64_t wide = greater<int64_t>(call_.elements_in(tuned_.column_row_bytes), 1);
    const int64_t usual = lesser(most_down(tuned_.column_threads, wide), length_ / tuned_.column_steps);
    const int64_t walks = call_.layout.outer.size * inner_ * greater<int64_t>(length_ / worthwhile_rows(call_), 1);
    const int64_t filling = ceil_power_of_two(
        ceil_div(int64_t{call_.device.multiprocessors} * tuned_.column_filling_threads * lines_, walks));
    const int64_t most =
        lesser(most_down(joins_ ? tuned_.column_threads : most_threads(), least_width()),
               length_ / (call_.is_quick() || joins_ ? tuned_.least_column_steps : tuned_.column_steps));
    const int64_t down = greater(usual, lesser(filling, most));
    const bool has_close_bits = call_.traits.operands.has_bit_mask && inner_ >= warp_size;
    return whole_periods(has_close_bits ? lesser<int64_t>(down, most_bit_hop) : down);
  }

  /// Each step of a fused call takes long, so the count is best that leaves the fewest of them, over all waves.
  [[nodiscard]] int64_t quickest_down(int64_t rows, int64_t width, int64_t pieces) const {
    const int64_t patches = call_.layout.outer.size * ceil_div(inner_, width) * pieces;
    // A block takes the room of this many threads, by its shared memory alone.
    const int64_t least_threads = call_.filling_threads(call_.held_bytes_of(rows * width));
    const auto steps_with = [&](int64_t down) {
      const int64_t threads = greater<int64_t>(call_.threads(threads_for(down, width)), least_threads);
      const int64_t wave = call_.device.multiprocessors * greater<int64_t>(tuned_.resident_threads / threads, 1);
      return ceil_div(patches, wave) * ceil_div(rows, down);
    };
    // Clusters of small blocks do not fill the waves that are counted here, so theirs are larger if they have the rows.
    const int64_t usual = most_down(tuned_.column_threads, width);
    int64_t best = clamp<int64_t>(pieces > 1 ? clamp(rows / 4, usual, 2 * usual) : usual, 1, rows);
    for (int64_t down = best + 1; down <= lesser(rows, most_down(most_threads(), width)); ++down) {
      if (steps_with(down) < steps_with(best)) best = down;
    }
    return best;
  }

  /// Makes the patch as wide as about that many threads can be. Those that are left take further outer positions.
  [[nodiscard]] std::optional<plan> with_threads(int64_t down, int64_t wanted, bool has_one_outer = false) const {
    const int threads = call_.threads(wanted);
    const int64_t all = call_.layout.inner.size;
    const int64_t most_span = joins_ ? inner_ : threads / down * lines_ - spare_;
    const int64_t widest = inner_ <= most_span ? all : most_span / spacing_ / lines_ * lines_;
    if (widest <= 0 || threads > call_.traits.columns.max_threads) return std::nullopt;
    // Patches have equal widths, and start on cache lines if all their rows can.
    const bool on_cache_lines = spare_ == 0 && widest >= call_.elements_in(2 * cache_line_bytes);
    const int64_t width = lesser(widest, round_up(ceil_div(all, ceil_div(all, widest)),
                                                  on_cache_lines ? call_.elements_in(cache_line_bytes) : lines_));

    plan planned{column_shape{}};
    planned.runs_backwards = runs_backwards_;
    planned.patches = divisor(ceil_div(all, width));
    column_shape& shape = planned.columns;
    shape.width = static_cast<int>(width);
    shape.down = divisor(down);
    shape.spacing = divisor(spacing_);
    shape.has_gaps = inner_ != all;
    shape.hangs_over = !is_aligned() || shape.has_gaps;
    shape.run_rows = joins_ ? int{shape.down} : 1;
    shape.across = divisor(covering(joins_ ? down * inner_ : (width - 1) * spacing_ + 1));
    shape.run_pitch =
        joins_ ? 0 : static_cast<int>((runs_backwards_ ? -call_.layout.pitch() : call_.layout.pitch()) & (lines_ - 1));
    shape.row_room = divisor(joins_ ? inner_ : shape.across * lines_);

    const int busy = shape.across * shape.down / shape.run_rows;
    shape.outers = has_one_outer ? 1 : static_cast<int>(clamp<int64_t>(threads / busy, 1, call_.layout.outer.size));
    planned.threads = call_.threads(int64_t{busy} * shape.outers);
    planned.bands = ceil_div(call_.layout.outer.size, shape.outers);
    shape.outer_threads = divisor(shape.outers == 1 ? planned.threads : busy);
    const int64_t merge_lanes = lesser<int64_t>(lesser<int64_t>(planned.threads / width, down), warp_size);
    shape.merge_lanes = divisor(shape.outers == 1 ? floor_power_of_two(merge_lanes) : 1);
    shape.merged_lines = shape.outer_threads / shape.merge_lanes;
    return planned;
  }

  void lay_out_merge(plan& planned) const {
    column_shape& shape = planned.columns;
    const job_traits& traits = call_.traits;
    shape.has_lone_threads =
        shape.down == 1 && spacing_ == 1 && !planned.needs_finish() && call_.layout.inner.rank == 1;
    shape.line_hop = offsets{}.plus(call_.layout.inner.step(), shape.outer_threads);
    shape.results_at = round_up(planned.threads * traits.columns.accumulator_bytes, max_state_alignment);
    shape.pieces_at =
        round_up(shape.results_at + shape.outers * shape.width * traits.result_bytes, max_state_alignment);
    planned.shared_bytes =
        shape.pieces_at +
        (planned.meet == meeting::cluster ? mailbox_bytes(planned.pieces * shape.width, traits.state_bytes) : 0);
  }

  const task& call_;
  const tuning& tuned_;
  int64_t length_;
  int64_t spacing_;
  int64_t inner_;   ///< The elements that a row spans.
  int64_t lines_;   ///< In each load.
  int64_t period_;  ///< Rows that are a multiple of this apart are misaligned alike.
  int64_t spare_;   ///< The most elements that a row's first load has before its first line.
  bool runs_backwards_;
  bool joins_;
};

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
