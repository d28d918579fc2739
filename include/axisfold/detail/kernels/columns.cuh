// The kernel for a strided axis whose neighbouring lines are contiguous. A thread loads a few neighbours at once, and
// follows them down the rows.
//
//     row 0    | 0 0 0 0 | 1 1 1 1 | 2 2 2 2 |      Three threads lie across, and two down.
//     row 1  | 3 3 3 3 | 4 4 4 4 | 5 5 5 5 |        Loads are aligned, so they may hang over a row's ends. The plan
//     row 2    | 0 0 0 0 | 1 1 1 1 | 2 2 2 2 |      chooses the count down so that all the rows of one thread are
//     row 3  | 3 3 3 3 | 4 4 4 4 | 5 5 5 5 |        misaligned alike. The thread then keeps its lines.
//
//     rows 0 to 3   | 0 0 0 | 0 1 1 | 1 1 2 | 2 2 2 |      Narrow rows without gaps are joined into one run.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>
#include <axisfold/detail/kernels/share.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// What one thread of the columns kernel keeps in its registers.
template <class Job>
struct column_registers {
  using op_type = typename Job::op_type;

  /// An operator may have an accumulator that follows all the lines of a word at once.
  static constexpr bool takes_words = !std::is_void_v<typename op_type::word_accumulator>;
  static constexpr int slots = takes_words ? per_word<typename Job::element> : 1;
  using accumulator =
      std::conditional_t<takes_words, typename op_type::word_accumulator, typename op_type::accumulator>;

  static constexpr int bytes_for_a_line = greater<int>(sizeof(accumulator) / slots + (Job::has_line_operators ? 8 : 0),
                                                       Job::maps ? sizeof(typename Job::result) : 0);
  /// With more than this for its lines, a thread would spill.
  static constexpr int lines =
      lesser(lesser(Job::stored_size, takes_words ? 16 : greater<int>(4, 8 / sizeof(typename Job::stored))),
             static_cast<int>(floor_power_of_two(96 / bytes_for_a_line)));
  /// With 64 registers, a job that maps several operands would spill in its loops. This bound gives it 80.
  static constexpr int max_threads =
      Job::maps && !Job::is_plain && !is_folded<typename Job::source_type> ? 768 : max_block_size;
  /// A slow fold is quicker in the direct kernel, where the few elements of a turn are all of one line.
  static constexpr bool are_worthwhile =
      lines >= greater(slots, 2) && lines * sizeof(typename Job::stored) >= 4 && (Job::maps || !Job::is_slow);
};

/// The lines of a block at one outer position, and the piece of them that it takes.
template <class Job>
class column_patch {
 public:
  static constexpr int size = column_registers<Job>::lines;

  AXISFOLD_DEVICE explicit column_patch(const Job& job) : job_(job) { locate(job.block_number(), threadIdx.x); }

  AXISFOLD_DEVICE void locate(uint32_t block_number, uint32_t thread) {
    const Job& job = job_;
    const column_shape& shape = job.planned.columns;
    const block_place block = job.place_of_block(block_number);
    const division seat = shape.outer_threads.divide(thread);
    outer_in_block = seat.quotient;
    member = seat.remainder;
    const uint32_t outer = static_cast<uint32_t>(block.band) * shape.outers + outer_in_block;
    const bool has_outer = outer_in_block < shape.outers && outer < static_cast<uint32_t>(job.layout.outer.size);
    outer_ = job.layout.outer.locate_narrow(job.layout.origin, has_outer ? outer : 0);
    first_column_ = static_cast<uint32_t>(block.patch * shape.width);
    lines = has_outer ? lesser(shape.width, static_cast<int>(job.layout.inner.size - first_column_)) : 0;
    piece = block.piece;
    first_row = job.piece_at(piece).begin;
    rows = static_cast<int>(job.piece_at(piece).end - first_row);
    first_offset = outer_.input() + int64_t{first_column_} * shape.spacing;
    const auto* start = job.source.input().data + first_offset + first_row * job.layout.pitch();
    first_element_ = static_cast<uint32_t>(reinterpret_cast<std::uintptr_t>(start) / sizeof(*start));
  }

  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int column) const {
    return job_.layout.inner.locate_narrow(outer_, first_column_ + static_cast<uint32_t>(column));
  }

  /// The elements between the start of a run's first load and its first line.
  [[nodiscard]] AXISFOLD_DEVICE int lead_of(int run) const {
    return static_cast<int>((first_element_ + static_cast<uint32_t>(run * job_.planned.columns.run_pitch)) % size);
  }

  /// For a thread that starts in that row.
  [[nodiscard]] AXISFOLD_DEVICE ruler ruler_of(const offsets& line, int row) const {
    return job_.ruler_at(line, first_row + row, job_.planned.columns.down);
  }

  int outer_in_block;
  int member;  ///< Which of the patch's threads this is.
  int lines;   ///< It is 0 past the last outer position.
  int piece;
  int64_t first_row;
  int rows;
  int64_t first_offset;  ///< Of its first line, in the input.

 private:
  const Job& job_;
  offsets outer_;
  uint32_t first_column_;
  uint32_t first_element_;  ///< The low bits of its address, counted in elements.
};

/// What one thread does with its patch. A step takes it `down` rows further.
template <class Job>
class column_walker {
 public:
  using registers = column_registers<Job>;
  static constexpr int size = registers::lines;
  using accumulators = plain_batch<typename registers::accumulator, size / registers::slots>;

  AXISFOLD_DEVICE column_walker(const Job& job, const column_patch<Job>& patch)
      : job_(job), shape_(job.planned.columns), patch_(patch) {
    const auto [run, across] = shape_.across.divide(static_cast<uint32_t>(patch.member));
    run_ = run;
    first_ = across * size - patch.lead_of(run);
    const int rows_left = lesser<int>(patch.rows, shape_.down) - run * shape_.run_rows;
    const int extent =
        (lesser(rows_left, shape_.run_rows) - 1) * shape_.row_room + (patch.lines - 1) * shape_.spacing + 1;
    kept_ = rows_left <= 0 || patch.lines == 0 ? 0 : low_bits(lesser(extent - first_, size)) & ~low_bits(-first_);
    if (Job::is_plain && !Job::maps && !registers::takes_words && shape_.has_gaps) skip_gaps();

    const auto [whole, extra] = shape_.down.divide(static_cast<uint32_t>(patch.rows));
    const int in_extra_step = (extra - run) * shape_.row_room - first_;
    const bool has_extra_step = extra > run && in_extra_step > 0;
    steps_ = {whole + (has_extra_step ? 1 : 0), whole};
    last_lines_ = has_extra_step ? lesser(in_extra_step, size) : size;
    if (shape_.hangs_over && has_lines()) avoid_input_ends();
  }

  [[nodiscard]] AXISFOLD_DEVICE bool has_lines() const { return kept_ != 0; }

  [[nodiscard]] AXISFOLD_DEVICE accumulators fold() const {
    own_share<held_depth>().start();
    const auto ops = plain_batch<typename Job::op_type, accumulators::size>::of(
        [&](int i) -> typename Job::op_type { return job_.op.for_line(line_of(i).number()); });
    const auto rulers = rulers_of();
    auto running = accumulators::of([&](int i) { return typename registers::accumulator(ops[i]); });

    own_share<held_depth>().read([&](const auto& loaded, int step) {
      const auto rows = loaded.computed();
      const uint32_t kept = kept_in<std::decay_t<decltype(rows)>::depth>(step);
      AXISFOLD_UNROLL
      for (int i = 0; i < accumulators::size; ++i) {
        const auto x = down_rows<registers::slots>(rows, i);
        if constexpr (!registers::takes_words) {
          // A caller's operator must see no other memory. To the others, which have padding, any element is harmless.
          constexpr bool takes_any = Job::op_type::has_padding && std::decay_t<decltype(rows)>::depth > 1;
          if (takes_any || (kept >> i & 1) != 0) accumulate(running.at[i], ops[i], x, {rulers[i], step});
        } else if (kept != kept_) {
          accumulate(running.at[i], ops[i], as_masked(x, kept >> i * registers::slots), {{}, step});
        } else {
          running.at[i].add(ops[i], x, {{}, step});
        }
      }
    });
    return running;
  }

  /// `of_lines` has the results of the patch's lines.
  AXISFOLD_DEVICE void map(const typename Job::result* of_lines) const {
    using outputs = batch<typename Job::store_type::output, size>;
    const auto results =
        plain_batch<typename Job::result, size>::of([&](int i) { return of_lines[place_of(i).remainder]; });
    const auto rulers = rulers_of();
    const int64_t pitch = job_.layout.reduced.axes[0].stride.output();
    auto next = job_.store.data + patch_.line_at(0).output() + (patch_.first_row + run_) * pitch + first_;
    const int64_t hop = shape_.down * pitch;
    const bool stores_whole = kept_ == low_bits(size) && is_aligned<size>(next) && is_aligned<size>(next + hop);

    own_share<1>().read_again([&](const auto& loaded, int step) {
      AXISFOLD_UNROLL
      for (int k = 0; k < loaded.depth; ++k, next += hop) {
        const uint32_t kept = kept_in<std::decay_t<decltype(loaded)>::depth>(step);
        const auto x = as_masked(loaded[k], Job::store_type::takes_any ? ~0U : kept);
        const auto made = outputs::of([&](int i) {
          if (!x.keeps(i)) return job_.store.filler();
          return job_.store.map(results[i], batch_of_one(x.elements[i]), {rulers[i], step + k})[0];
        });
        if (stores_whole && kept == kept_) {
          store_batch(next, made);
          continue;
        }
        AXISFOLD_UNROLL
        for (int i = 0; i < size; ++i) {
          if ((kept >> i & 1) != 0) next[i] = made[i];
        }
      }
    });
  }

 private:
  static constexpr int depth = static_cast<int>(floor_power_of_two(Job::template depth<size>));
  static constexpr int held_depth = is_folded<typename Job::source_type> ? 1 : lesser(depth, 4);

  [[nodiscard]] AXISFOLD_DEVICE bool keeps(int i) const { return (kept_ >> i & 1) != 0; }

  /// The row within the run, and the place within that row, of the thread's i-th element. One that hangs over gets
  /// those of another.
  [[nodiscard]] AXISFOLD_DEVICE division place_of(int i) const {
    return shape_.row_room.divide(static_cast<uint32_t>(keeps(i) ? first_ + i : 0));
  }

  [[nodiscard]] AXISFOLD_DEVICE offsets line_of(int i) const {
    return registers::takes_words
               ? offsets{}
               : patch_.line_at(shape_.spacing.divide(static_cast<uint32_t>(place_of(i).remainder)).quotient);
  }

  AXISFOLD_DEVICE auto rulers_of() const {
    return plain_batch<ruler, size>::of(
        [&](int i) { return patch_.ruler_of(line_of(i), run_ + place_of(i).quotient); });
  }

  /// In joined rows, the last step may end within the thread's fragment. It is then in a turn of its own.
  template <int Depth>
  [[nodiscard]] AXISFOLD_DEVICE uint32_t kept_in(int step) const {
    return Depth == 1 && Job::is_plain && step + 1 == steps_.count ? kept_ & low_bits(last_lines_) : kept_;
  }

  AXISFOLD_DEVICE void skip_gaps() {
    AXISFOLD_UNROLL
    for (int i = 0; i < size; ++i) {
      const auto [column, past_it] = shape_.spacing.divide(static_cast<uint32_t>(place_of(i).remainder));
      if (past_it != 0 || column >= patch_.lines) kept_ &= ~(1U << i);
    }
  }

  /// Only a thread's first load or its last can hang over an end of the input.
  AXISFOLD_DEVICE void avoid_input_ends() {
    const auto& input = job_.source.input();
    const course path = route_at({{patch_.first_offset}}).through_input();
    if (!input.has(input.data + path.first, size)) steps_.first_whole = 1;
    leaves_input_ = !input.has(input.data + path.first + (steps_.count - 1) * path.hop, size);
    if (leaves_input_) steps_.end_whole = steps_.count - 1;
    leaves_input_ |= steps_.first_whole != 0;
  }

  [[nodiscard]] AXISFOLD_DEVICE route route_at(const offsets& first_line) const {
    return {first_line, job_.layout.pitch(), patch_.first_row + run_, shape_.down, true, first_, kept_, leaves_input_};
  }

  template <int HeldDepth>
  AXISFOLD_DEVICE auto own_share() const {
    const offsets first_line = Job::is_plain ? offsets{{patch_.first_offset}} : patch_.line_at(0);
    const auto make_cursor = [this, first_line] { return job_.source.template cursor<size>(route_at(first_line)); };
    return share_of<HeldDepth, depth>(
        job_, make_cursor, steps_,
        held_cursor<Job, size>(job_.planned.held, thread_in_block() * size, threads_in_block() * size), kept_);
  }

  const Job& job_;
  const column_shape& shape_;
  const column_patch<Job>& patch_;
  int run_;    ///< Which is also its first row.
  int first_;  ///< Where the thread's fragment starts in its run. It is below 0 where it hangs over the start.
  uint32_t kept_;
  step_range<> steps_{0};
  int last_lines_;
  bool leaves_input_ = false;
};

/// Calls `use(column, line, its operator, its total, lane)` for each line of a patch, from the accumulators of the
/// patch's threads. Neighbouring threads take neighbouring lines, so that they write side by side.
template <class Job, class Accumulator, class Use>
AXISFOLD_DEVICE void merge_columns(const Job& job, const column_patch<Job>& patch, const Accumulator* all, Use use) {
  constexpr int slots = column_registers<Job>::slots;
  const column_shape& shape = job.planned.columns;
  const auto total_of = [&](const auto& op, const offsets& line, int column, int row) {
    const auto place = static_cast<uint32_t>(row * shape.row_room + patch.lead_of(row) + column * shape.spacing);
    return all[place / slots].total(op, patch.ruler_of(line, row), static_cast<int>(place % slots));
  };
  const int down = lesser<int>(shape.down, patch.rows);
  const auto [first, lane] = shape.merge_lanes.divide(static_cast<uint32_t>(patch.member));
  // The lanes of a merge cannot leave before the rest of their warp.
  const int end = patch.lines + (shape.merge_lanes == 1 ? 0 : first);
  AXISFOLD_NO_UNROLL
  for (int wanted = first; wanted < end; wanted += shape.merged_lines) {
    const int column = lesser(wanted, patch.lines - 1);
    const offsets line = patch.line_at(column);
    const auto op = job.op.for_line(line.number());
    auto total = op.identity();
    if (job.only_maps()) {
      total = job.total_of(line);
    } else {
      if (lane < down) total = total_of(op, line, column, lane);
      AXISFOLD_NO_UNROLL
      for (int row = lane + shape.merge_lanes; row < down; row += shape.merge_lanes) {
        total = op.combine(total, total_of(op, line, column, row));
      }
      total = merge_lanes(op, total, shape.merge_lanes);
    }
    if (wanted == column) use(column, line, op, total, lane);
  }
}

/// The same where a single thread has followed each whole line. Short lines spend much of their time here.
template <class Job, class Accumulator>
AXISFOLD_DEVICE void write_columns(const Job& job, const column_patch<Job>& patch, const Accumulator* all) {
  constexpr int slots = column_registers<Job>::slots;
  const int threads = job.planned.columns.outer_threads;
  offsets line = patch.line_at(patch.member);
  const ruler from = job.ruler_at(line, 0);
  const int end = patch.lead_of(0) + patch.lines;
  AXISFOLD_NO_UNROLL
  for (int place = patch.lead_of(0) + patch.member; place < end;
       place += threads, line = line.plus(job.planned.columns.line_hop)) {
    const auto op = job.op.for_line(line.number());
    const auto total = all[static_cast<uint32_t>(place) / slots].total(op, from, place & (slots - 1));
    job.write(op.finish(total, job.layout.whole_length), line);
  }
}

template <class Job>
__global__ void __launch_bounds__(column_registers<Job>::max_threads, 1)
    columns_kernel(const __grid_constant__ Job job) {
  using state = typename Job::state;
  const column_shape& shape = job.planned.columns;
  const bool clustered = Job::maps && job.planned.meet == meeting::cluster;
  const mailbox<state> of_pieces(shape.pieces_at);
  if (clustered) of_pieces.open();
  auto* of_block = shared_at<typename column_walker<Job>::accumulators>(0);
  column_patch<Job> patch(job);
  const column_walker<Job> reader(job, patch);
  await_earlier_kernels();
  if (reader.has_lines() && !job.only_maps()) of_block[thread_in_block()] = reader.fold();
  if (Job::relocates) patch.locate(opaque(job.block_number()), opaque(threadIdx.x));
  const auto* of_threads = of_block + (thread_in_block() - patch.member);
  __syncthreads();

  if constexpr (!Job::maps) {
    if (shape.has_lone_threads) return write_columns(job, patch, of_threads->at);
  }
  auto* results = shared_at<typename Job::result>(shape.results_at) + patch.outer_in_block * shape.width;
  if (clustered) of_pieces.await_open();
  merge_columns(
      job, patch, of_threads->at, [&](int column, const offsets& line, const auto& op, const state& total, int lane) {
        if (clustered) {
          return of_pieces.send(total, patch.piece * shape.width + column, lane, shape.merge_lanes, job.planned.pieces);
        }
        if (lane != 0) return;
        if (job.defers()) return job.defer(line, patch.piece, total);
        if constexpr (Job::maps) results[column] = job.finish(op, total, line, job.layout.whole_length);
        if constexpr (!Job::maps) job.write(op.finish(total, job.layout.whole_length), line);
      });

  if constexpr (Job::maps) {
    if (job.defers()) return;
    if (clustered) {
      of_pieces.receive(job.planned.pieces * patch.lines);
      AXISFOLD_NO_UNROLL
      for (int column = patch.member; column < patch.lines; column += shape.outer_threads) {
        const offsets line = patch.line_at(column);
        const auto op = job.op.for_line(line.number());
        state total = of_pieces[column];
        for (int piece = 1; piece < job.planned.pieces; ++piece) {
          total = op.combine(total, of_pieces[piece * shape.width + column]);
        }
        results[column] = job.finish(op, total, line, job.layout.whole_length);
      }
    }
    __syncthreads();
    const column_walker<Job> writer = Job::relocates ? column_walker<Job>(job, patch) : reader;
    if (writer.has_lines()) writer.map(results);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
