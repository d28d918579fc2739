// The kernels for segments. Each thread takes an equal share of a column's path, and stores the segments that lie
// within it. What is left is a *head*, which ends a segment that earlier threads began, and a *tail*, which later ones
// continue.
//
//     3 threads     x x | x x x | x x x x x x x |
//                   0 0 0 0 0 1 1 1 1 1 2 2 2 2 2      Thread 1 has a head and a tail.
//
// A scan of the tails brings each head its segment's total. A block's own head and tail go to scratch for a second
// launch, and a job that maps stores their outputs in a third.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>
#include <axisfold/detail/kernels/segment_path.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// What the blocks leave in scratch. Each takes one piece of the path.
template <class State>
class piece_ends {
 public:
  AXISFOLD_DEVICE explicit piece_ends(const schedule& job) : job_(job) {}

  [[nodiscard]] AXISFOLD_DEVICE int64_t& first_segment(int64_t piece) const {
    return static_cast<int64_t*>(job_.scratch)[piece];
  }
  /// Where the job maps, the second launch puts the whole segment's total here.
  [[nodiscard]] AXISFOLD_DEVICE State& head(int64_t piece, int64_t column) const { return partial(2 * piece, column); }
  [[nodiscard]] AXISFOLD_DEVICE State& tail(int64_t piece, int64_t column) const {
    return partial(2 * piece + 1, column);
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE State& partial(int64_t row, int64_t column) const {
    const int numbers = round_up<int>(job_.planned.pieces, max_state_alignment / int{sizeof(int64_t)});
    return reinterpret_cast<State*>(&first_segment(numbers))[row * job_.layout.lines + column];
  }

  const schedule& job_;
};

/// Where a thread is. Those past the last column have an empty share, but stay for the barriers.
struct segment_seat {
  int64_t piece;
  int row;  ///< Among the block's threads on its column.
  int64_t ordinal;
  bool has_column;
  offsets column;

  AXISFOLD_DEVICE explicit segment_seat(const schedule& job) {
    const int shift = job.planned.segments.across_shift;
    const division of_block = job.planned.pieces.divide(blockIdx.x);
    piece = of_block.remainder;
    row = thread_in_block() >> shift;
    ordinal = (job.first_band + of_block.quotient) << shift | (thread_in_block() - (row << shift));
    has_column = ordinal < job.layout.lines;
    column = job.layout.outer.locate(job.layout.origin, has_column ? ordinal : 0);
  }
};

/// The part of a segment that a thread has. Its total is set only for one of the caller's.
template <class State>
struct segment_part {
  int64_t number = 0;
  segment positions = {0, 0};
  State total = zeros<State>();
};

template <class Job>
class segment_walker {
 public:
  using state = typename Job::state;
  using op_type = typename Job::op_type;

  AXISFOLD_DEVICE explicit segment_walker(const Job& job)
      : job_(job), shape_(job.planned.segments), seat_(job), path_(job) {}

  /// Stores the segments that are all the thread's own, and keeps its head and its tail.
  AXISFOLD_DEVICE void walk_share() {
    const int64_t first = lesser(block_start() + seat_.row * shape_.steps, path_.steps());
    const int64_t stop = opaque(lesser(first + shape_.steps, path_.steps()));
    if (!seat_.has_column) return;
    const int64_t number = path_.segment_at(first);
    if (starts_piece()) leave_start(number);
    tail_.number = number;
    tail_.positions = {first - number, first - number};
    if (number == 0) pass_outside(path_.end_of(0), stop);

    // A round counts in 32 bits, and no further than an accumulator can. Fragments may hang over its ends.
    constexpr int round_steps = op_type::max_steps / 2;
    bool is_continued = path_.is_callers(number) && first - number > path_.end_of(number - 1);
    AXISFOLD_NO_UNROLL
    for (bool is_first = true; path_.is_callers(tail_.number) && (is_first || next_step() < stop); is_first = false) {
      walk_round(static_cast<int>(lesser<int64_t>(stop - next_step(), round_steps)), !is_first, is_continued);
    }
    if (tail_.number > path_.count()) pass_outside(path_.length(), stop);
  }

  /// Gives each tail the total of its segment so far in the block, and leaves it in shared memory.
  AXISFOLD_DEVICE void scan_tails() {
    numbers()[thread_in_block()] = tail_.number;
    totals()[thread_in_block()] = tail_.total;
    __syncthreads();
    AXISFOLD_NO_UNROLL
    for (int distance = across(); distance < segment_threads; distance *= 2) {
      const int earlier = thread_in_block() - distance;
      const bool continues = earlier >= 0 && numbers()[earlier] == tail_.number && path_.is_callers(tail_.number);
      if (continues) tail_.total = line_of(tail_.number).op().combine(totals()[earlier], tail_.total);
      if (!any_in_block(continues)) break;
      totals()[thread_in_block()] = tail_.total;
      __syncthreads();
    }
  }

  /// Stores the segments that several of the block's threads share, and leaves those of other blocks in scratch.
  AXISFOLD_DEVICE void store_shared() {
    const piece_ends<state> ends(job_);
    const bool has_head = path_.is_callers(head_.number);
    const int earlier = thread_in_block() - across();
    if (has_head && earlier >= 0 && numbers()[earlier] == head_.number) {
      head_.total = line_of(head_.number).op().combine(totals()[earlier], head_.total);
    }
    if (job_.planned.pieces > 1 && seat_.has_column) {
      if (has_head && !is_within_block(head_.number)) ends.head(seat_.piece, seat_.ordinal) = head_.total;
      if (seat_.row == shape_.down() - 1) ends.tail(seat_.piece, seat_.ordinal) = tail_.total;
    }

    if constexpr (Job::maps) {  // A tail gets its total from the head that ends its segment.
      __syncthreads();
      if (has_head) totals()[thread_in_block()] = head_.total;
      __syncthreads();
    }
    AXISFOLD_NO_UNROLL
    for (int left = Job::maps ? 2 : 1; left > 0; --left) {
      if (path_.is_callers(head_.number) && is_within_block(head_.number)) {
        const segment whole = path_.positions_of(head_.number);
        if (Job::maps && left == 1) {
          if (head_.positions.begin == head_.positions.end) return;
          const auto row = static_cast<int>((whole.end + head_.number - block_start()) / shape_.steps);
          head_.total = totals()[thread_in_block() + (row - seat_.row) * across()];
        }
        line_of(head_.number).store(head_.total, whole.end - whole.begin, head_.positions);
      }
      head_ = tail_;
    }
  }

 private:
  using stored = typename Job::stored;

  /// A thread loads one fragment at a time, so that is as large as the registers allow.
  static constexpr int size = greater(Job::fragment_size, fits_words<stored>&& Job::loaded_bytes <= 8 ? 8 : 1);

  /// Takes so many steps, a fragment at a time, so the threads of a warp load together wherever their segments end.
  /// With `has_total`, the tail has one from an earlier round. With `is_continued`, an earlier thread began it.
  AXISFOLD_DEVICE void walk_round(int steps, bool has_total, bool& is_continued) {
    int next = lead_of(tail_.positions.end);
    const ruler from{tail_.positions.end - next, 1};
    int stop = next + steps;  // The end of a segment takes a step too, and so brings this nearer.
    const auto bounded = [&](int64_t position) {
      return static_cast<int>(lesser<int64_t>(position - from.first_index, stop));
    };
    const int last = bounded(path_.length());
    const auto find_end = [&] { return bounded(greater(path_.end_of(tail_.number), tail_.positions.end)); };
    int end = find_end();
    typename op_type::accumulator running(line_of(tail_.number).op());

    // The loop has one way out, where the threads of a warp meet again. With more, they would stay apart.
    int bound = INT32_MAX;
    AXISFOLD_NO_UNROLL
    for (int first = 0; first < bound; first = opaque(first + size)) {
      const auto kept_until = [&](int limit) {
        return low_bits(lesser(limit - first, size)) & ~low_bits(next - first);
      };
      const auto read_until = [&](int limit) {
        return line_of(tail_.number).template read<size>(from.index(first), kept_until(limit));
      };
      // Computed elements may depend on their segment, so each segment reads its own.
      auto x = Job::is_plain ? read_until(lesser(last, stop)) : zeros<decltype(read_until(0))>();
      AXISFOLD_NO_UNROLL
      for (;; --stop, has_total = is_continued = false) {
        const segment_line<Job> line = line_of(tail_.number);
        if constexpr (!Job::is_plain) x = read_until(end);
        accumulate(running, line.op(), as_masked(x, kept_until(end)), {from, first});
        if (end > first + size) break;

        const state total = running.total(line.op(), from, 0);
        tail_.total = has_total ? line.op().combine(tail_.total, total) : total;
        tail_.positions.end = from.index(end);
        bound = 0;
        if (end == stop) break;
        if (is_continued) {
          head_ = tail_;
        } else {
          line.store(tail_.total, tail_.positions.end - tail_.positions.begin, tail_.positions);
        }
        tail_.positions.begin = tail_.positions.end;
        if (++tail_.number > path_.count()) break;
        bound = INT32_MAX;
        next = end;
        end = lesser(find_end(), stop - 1);
        running = typename op_type::accumulator(line_of(tail_.number).op());
      }
    }
  }

  /// How far a position is into its vector. That may not start before the column, since no index is negative.
  [[nodiscard]] AXISFOLD_DEVICE int lead_of(int64_t position) const {
    if (!fits_words<stored> || job_.layout.pitch() != 1) return 0;
    const stored* element = job_.source.input().data + seat_.column.input() + position;
    const auto lead = static_cast<int>(misalignment_of(element) / sizeof(stored) % size);
    return lead <= position ? lead : 0;
  }

  [[nodiscard]] AXISFOLD_DEVICE int64_t next_step() const { return tail_.positions.end + tail_.number; }
  [[nodiscard]] AXISFOLD_DEVICE int across() const { return 1 << shape_.across_shift; }
  [[nodiscard]] AXISFOLD_DEVICE int64_t block_start() const { return seat_.piece * shape_.block_steps(); }
  [[nodiscard]] AXISFOLD_DEVICE bool starts_piece() const { return seat_.row == 0 && job_.planned.pieces > 1; }
  [[nodiscard]] AXISFOLD_DEVICE segment_line<Job> line_of(int64_t number) const { return {job_, seat_.column, number}; }

  AXISFOLD_DEVICE static int64_t* numbers() { return shared_at<int64_t>(0); }
  AXISFOLD_DEVICE static state* totals() { return shared_at<state>(segment_threads * int{sizeof(int64_t)}); }

  [[nodiscard]] AXISFOLD_DEVICE bool is_within_block(int64_t number) const {
    const segment whole = path_.positions_of(number);
    return whole.begin + number >= block_start() && whole.end + number < block_start() + shape_.block_steps();
  }

  /// The head gets a state even where no thread has one, since falling offsets could make a later launch read it.
  AXISFOLD_DEVICE void leave_start(int64_t number) const {
    const piece_ends<state> ends(job_);
    if (seat_.ordinal == 0) ends.first_segment(seat_.piece) = number;
    if (path_.is_callers(number)) ends.head(seat_.piece, seat_.ordinal) = line_of(number).op().identity();
  }

  /// Goes past the elements outside all segments, which run up to `end`, unless the share stops among them.
  AXISFOLD_DEVICE void pass_outside(int64_t end, int64_t stop) {
    const int64_t begin = tail_.positions.end;
    end = lesser(greater(end, begin), stop - tail_.number);
    if constexpr (Job::maps) {
      const int64_t pitch = job_.layout.reduced.step().output();
      fill_outputs(job_.store.data + seat_.column.output() + begin * pitch, pitch, end - begin, job_.store.filler(), 0,
                   1);
    }
    tail_.positions = {end, end};
    if (next_step() < stop) ++tail_.number;
  }

  const Job& job_;
  const segment_shape& shape_;
  segment_seat seat_;
  segment_path path_;
  segment_part<state> head_;
  segment_part<state> tail_;
};

template <class Job>
__global__ void __launch_bounds__(segment_threads, max_block_size / segment_threads)
    segments_kernel(const __grid_constant__ Job job) {
  segment_walker<Job> walker(job);
  await_earlier_kernels();
  walker.walk_share();
  walker.scan_tails();
  walker.store_shared();
}

/// A warp for each piece and column merges the segment that earlier pieces began and that this one ends, if there is
/// one.
template <class Job>
__global__ void __launch_bounds__(segment_threads) crossing_segments_kernel(const __grid_constant__ Job job) {
  const division of_warp = job.planned.pieces.divide(static_cast<uint32_t>(thread_in_grid() / warp_size));
  const int64_t ordinal = of_warp.quotient;
  const int64_t piece = of_warp.remainder;
  const int64_t block_steps = job.planned.segments.block_steps();
  const segment_path path(job);
  const piece_ends<typename Job::state> ends(job);
  await_earlier_kernels();
  if (ordinal >= job.layout.lines) return;
  const int64_t number = ends.first_segment(piece);
  if (!path.is_callers(number)) return;
  const segment whole = path.positions_of(number);
  if (whole.begin + number >= piece * block_steps || whole.end + number >= (piece + 1) * block_steps) return;

  const segment_line<Job> line(job, job.layout.outer.locate(job.layout.origin, ordinal), number);
  auto total = line.op().identity();
  if (lane_in_warp() == 0) total = ends.head(piece, ordinal);
  using state = typename Job::state;
  constexpr int depth = sizeof(state) <= vector_bytes ? 8 : 4;
  AXISFOLD_NO_UNROLL
  for (int64_t first = (whole.begin + number) / block_steps + lane_in_warp(); first < piece;
       first += int64_t{depth} * warp_size) {
    // One segment may have thousands of tails, so several are loaded at once.
    const auto earlier = [&](int k) { return first + int64_t{k} * warp_size; };
    const auto tails =
        plain_batch<state, depth>::of([&](int k) { return ends.tail(lesser(earlier(k), piece), ordinal); });
    const auto numbers =
        plain_batch<int64_t, depth>::of([&](int k) { return ends.first_segment(lesser(earlier(k) + 1, piece)); });
    AXISFOLD_UNROLL
    for (int k = 0; k < depth; ++k) {
      // With falling offsets, a tail may belong to another segment.
      if (earlier(k) < piece && numbers[k] == number) total = line.op().combine(total, tails[k]);
    }
  }
  total = merge_lanes(line.op(), total, warp_size);
  if (lane_in_warp() != 0) return;
  if constexpr (Job::maps) ends.head(piece, ordinal) = total;
  if constexpr (!Job::maps) line.store(total, whole.end - whole.begin, whole);
}

/// Each block stores its outputs of the segments at the two ends of its piece, if other pieces have some of those too.
template <class Job>
__global__ void __launch_bounds__(segment_threads) crossing_outputs_kernel(const __grid_constant__ Job job) {
  const segment_shape& shape = job.planned.segments;
  const segment_seat seat(job);
  const segment_path path(job);
  const piece_ends<typename Job::state> ends(job);
  await_earlier_kernels();
  if (!seat.has_column) return;
  const int64_t start = seat.piece * shape.block_steps();
  AXISFOLD_NO_UNROLL
  for (int64_t side = seat.piece; side < lesser<int64_t>(seat.piece + 2, job.planned.pieces); ++side) {
    const int64_t number = ends.first_segment(side);
    if (!path.is_callers(number) || (side > seat.piece && number == ends.first_segment(seat.piece))) continue;
    const segment whole = path.positions_of(number);
    const int64_t last_piece = (whole.end + number) / shape.block_steps();
    if (whole.begin + number >= last_piece * shape.block_steps() || ends.first_segment(last_piece) != number) continue;
    const segment part{greater(whole.begin, start - number) + seat.row,
                       lesser(whole.end, start + shape.block_steps() - number)};
    if (part.begin >= part.end) continue;
    segment_line<Job>(job, seat.column, number)
        .store(ends.head(last_piece, seat.ordinal), whole.end - whole.begin, part, shape.down());
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
