// The kernel for a strided axis whose neighbouring lines are contiguous. A thread loads a few neighbours at once,
// straight into its registers, and follows them down the rows.
//
//     row 0    | 0 0 0 0 | 1 1 1 1 | 2 2 2 2 |      Three threads lie across, and two down.
//     row 1  | 3 3 3 3 | 4 4 4 4 | 5 5 5 5 |        Loads are aligned, so they may hang over a row's ends. The plan
//     row 2    | 0 0 0 0 | 1 1 1 1 | 2 2 2 2 |      chooses the count down so that all the rows of one thread are
//     row 3  | 3 3 3 3 | 4 4 4 4 | 5 5 5 5 |        misaligned alike. The thread then keeps its lines.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The lines of a block at one outer position, and the piece of them that it takes.
template <class Job>
struct column_patch {
  int64_t outer;
  int64_t first_column;
  int lines;  ///< It is 0 past the last outer position.
  int piece;
  int64_t first_row;
  int rows;
  const typename Job::element* start;

  AXISFOLD_DEVICE column_patch(const Job& job, int outer_in_block) {
    const plan& planned = job.planned;
    const auto [rest, across] = planned.per_row.divide(blockIdx.x);
    const auto [band, in_band] = planned.pieces.divide(static_cast<uint32_t>(rest));
    outer = (job.first_band + band) * planned.columns.outers + outer_in_block;
    first_column = int64_t{across} * planned.columns.width;
    lines = static_cast<int>(lesser<int64_t>(planned.columns.width, job.layout.inner.size - first_column));
    if (outer_in_block >= planned.columns.outers || outer >= job.layout.outer.size) outer = lines = 0;
    piece = in_band;
    first_row = job.piece_at(piece).begin;
    rows = static_cast<int>(job.piece_at(piece).end - first_row);
    const int64_t of_outer = job.layout.outer.template locate<true>(outer).input();
    start = job.source.address(job.layout.origin.input() + of_outer + first_row * job.layout.pitch() + first_column);
  }

  /// This is worked out where it is needed, so that it takes no registers while the lines are read.
  [[nodiscard]] AXISFOLD_DEVICE offsets first_line(const problem& layout) const {
    return layout.origin.plus(layout.outer.locate<true>(opaque(outer))).plus(layout.inner.axes[0].stride, first_column);
  }
};

/// What one thread does with its patch. A *step* is one of its own rows, which are `down` apart.
template <class Job, int LoadBytes>
class column_walker {
 public:
  using op_type = typename Job::op_type;
  using element = typename Job::element;

  /// An operator may have an accumulator that follows all the lines of a word at once.
  static constexpr bool takes_words = !std::is_void_v<typename op_type::word_accumulator>;
  static constexpr int lines = LoadBytes / int{sizeof(element)};
  static constexpr int lines_each = takes_words ? per_word<element> : 1;
  using accumulator =
      std::conditional_t<takes_words, typename op_type::word_accumulator, typename op_type::accumulator>;
  using accumulators = plain_batch<accumulator, lines / lines_each>;

  AXISFOLD_DEVICE column_walker(const Job& job, const column_patch<Job>& patch)
      : job_(job), shape_(job.planned.columns), patch_(patch) {}

  /// The elements between the start of a row's first load and its first line.
  [[nodiscard]] AXISFOLD_DEVICE int lead_of(int row) const {
    const auto first =
        static_cast<uint32_t>(reinterpret_cast<std::uintptr_t>(patch_.start)) / uint32_t{sizeof(element)};
    return static_cast<int>((first + static_cast<uint32_t>(row) * static_cast<uint32_t>(job_.layout.pitch())) % lines);
  }

  /// Folds the rows `row`, `row + down` and so on, of the lines from `column` on. Where loads hang over the start of
  /// their rows, `column` is below 0.
  [[nodiscard]] AXISFOLD_DEVICE accumulators fold(int column, int row) const {
    const offsets first_line = takes_words ? offsets{} : patch_.first_line(job_.layout);
    const auto line_of = [&](int i) {
      return first_line.plus(job_.layout.inner.axes[0].stride, clamp(column + i, 0, patch_.lines - 1));
    };
    await_earlier_kernels();
    const auto ops = plain_batch<op_type, accumulators::size>::of(
        [&](int i) -> op_type { return job_.op.for_line(line_of(i).number()); });
    auto running = accumulators::of([&](int i) { return accumulator(ops[i]); });

    walk(column, row, [&](const auto& loaded, int step) {
      constexpr int count = std::decay_t<decltype(loaded)>::size;
      AXISFOLD_UNROLL
      for (int i = 0; i < accumulators::size; ++i) {
        if constexpr (takes_words) {
          const auto words = plain_batch<word_of<element>, count>::of([&](int k) { return loaded[k].words[i]; });
          running.at[i].add(ops[i], words, {{}, step});
        } else if (column + i >= 0 && column + i < patch_.lines) {  // A caller's operator must see no other memory.
          running.at[i].add(ops[i], batch<element, count>::of([&](int k) { return loaded[k][i]; }),
                            {job_.ruler_at(line_of(i), patch_.first_row), row + step * shape_.down, shape_.down});
        }
      }
    });
    return running;
  }

  /// What the threads that started in that row found for a line. `all` has the accumulators of the patch's threads.
  [[nodiscard]] AXISFOLD_DEVICE typename Job::state total_of(const op_type& op, const accumulator* all,
                                                             const offsets& line, int column, int row) const {
    const auto place = static_cast<uint32_t>(row * shape_.across * lines + lead_of(row) + column);
    ruler from = job_.ruler_at(line, patch_.first_row);
    if (takes_words) from = {0, from.index(row), from.index_step * shape_.down};  // Those count their own steps.
    return all[place / lines_each].total(op, from, static_cast<int>(place % lines_each));
  }

 private:
  using load = word_batch<element, lines>;
  static constexpr int depth = column_depth(LoadBytes);

  /// Calls `visit(loads, step)` for all the thread's rows in order, `depth` at a time. What is left over is loaded at
  /// once and visited singly. A load that would leave the input is put together from single elements.
  template <class Visit>
  AXISFOLD_DEVICE void walk(int column, int row, Visit visit) const {
    const int64_t hop = shape_.hop_bytes;
    const int steps = shape_.down.divide(static_cast<uint32_t>(patch_.rows - row + shape_.down - 1)).quotient;
    const auto* next = reinterpret_cast<const unsigned char*>(patch_.start + row * job_.layout.pitch() + column);
    const auto elements_at = [&](int64_t byte) { return reinterpret_cast<const element*>(next + byte); };
    const auto load_next = [&] {
      const load loaded = load_once(reinterpret_cast<const load*>(next));
      next += hop;
      return loaded;
    };
    // Only a thread's first load or its last can hang over an end of the input.
    int first_whole = 0;
    int end_whole = steps;
    if (shape_.hangs_over) {
      first_whole += job_.source.spans(elements_at(0), lines) ? 0 : 1;
      end_whole -= job_.source.spans(elements_at((steps - 1) * hop), lines) ? 0 : 1;
    }

    AXISFOLD_NO_UNROLL
    for (int step = 0; step < steps;) {
      AXISFOLD_NO_UNROLL
      for (const int end = step < first_whole ? 0 : end_whole; step + depth <= end; step += depth) {
        visit(plain_batch<load, depth>::of([&](int /*k*/) { return load_next(); }), step);
      }
      if (step == steps) break;

      const bool is_whole = step >= first_whole && step < end_whole;
      if (const int again = step + depth - end_whole; takes_words && is_whole && step - again >= first_whole) {
        // A word accumulator is not changed by a row that it has seen, so the last batch may overlap the one before.
        step -= again;
        next -= again * hop;
        continue;
      }
      const int end = is_whole ? end_whole : step + 1;
      auto rest =
          plain_batch<load, depth - 1>::of([&](int k) { return is_whole && step + k < end ? load_next() : load{}; });
      if (!is_whole) {
        const element* first = elements_at(0);
        rest.at[0] = load::of([&](int i) { return job_.source.spans(first + i, 1) ? first[i] : zeros<element>(); });
        next += hop;
      }
      AXISFOLD_NO_UNROLL
      for (; step < end; ++step) visit(plain_batch<load, 1>{{rest.pop_front()}}, step);
    }
  }

  const Job& job_;
  const column_shape& shape_;
  const column_patch<Job>& patch_;
};

template <class Job, int LoadBytes>
__global__ void AXISFOLD_ANY_BLOCK_SIZE columns_kernel(const __grid_constant__ Job job) {
  using walker_type = column_walker<Job, LoadBytes>;
  const column_shape& shape = job.planned.columns;
  const auto [outer, member] = shape.outer_threads.divide(threadIdx.x);
  const column_patch<Job> patch(job, outer);
  const walker_type walker(job, patch);
  const int down = lesser<int>(shape.down, patch.rows);

  auto* of_threads = shared_at<typename walker_type::accumulators>(0) + (thread_in_block() - member);
  const auto [row, across] = shape.across.divide(static_cast<uint32_t>(member));
  const int first_column = across * walker_type::lines - walker.lead_of(row);
  if (row < down && first_column < patch.lines && patch.lines > 0) of_threads[member] = walker.fold(first_column, row);
  await_earlier_kernels();
  __syncthreads();

  // Neighbouring threads now take neighbouring lines, so that they write side by side.
  const auto [first, lane] = shape.merge_lanes.divide(static_cast<uint32_t>(member));
  const offsets first_line = patch.first_line(job.layout);
  // The lanes of a merge cannot leave before the rest of their warp.
  const int end = patch.lines + (shape.merge_lanes == 1 ? 0 : first);
  AXISFOLD_NO_UNROLL
  for (int wanted = first; wanted < end; wanted += shape.merged_lines) {
    const int column = lesser(wanted, patch.lines - 1);
    const offsets line = first_line.plus(job.layout.inner.axes[0].stride, static_cast<uint32_t>(column));
    const auto op = job.op.for_line(line.number());
    auto total = walker.total_of(op, of_threads->at, line, column, lesser(lane, down - 1));
    if (down > 1) {
      if (lane >= down) total = op.identity();
      AXISFOLD_NO_UNROLL
      for (int next = lane + shape.merge_lanes; next < down; next += shape.merge_lanes) {
        total = op.combine(total, walker.total_of(op, of_threads->at, line, column, next));
      }
      total = merge_lanes(op, total, shape.merge_lanes);
    }
    if (lane != 0 || wanted != column) continue;
    job.defers() ? job.defer(line, patch.piece, total) : job.write(job.finish(op, total, line), line);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
