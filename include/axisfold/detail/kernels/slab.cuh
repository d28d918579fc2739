// The kernel for short lines that aligned loads do not suit. A block copies a slab of whole lines into shared memory,
// and a thread or a team follows each line there. Outputs go back the same way.
//
//     lines of 3, one run    | 0 0 0 1 | 1 1 2 2 | 2 3 3 3 |
#pragma once

#include <axisfold/detail/kernels/merge.cuh>
#include <axisfold/detail/kernels/share.cuh>
#include <axisfold/detail/kernels/slab_copy.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// What the code for a line may take for granted. A short line leaves so few instructions that it cannot ask.
enum class line_form : std::uint8_t {
  any,
  alone,       ///< One thread follows all of it, and its indices are its positions.
  contiguous,  ///< That, and it has no other line's elements between its own.
};

/// One lane's part in following a line.
template <class Job, line_form Form>
class slab_walker {
 public:
  /// `start` leads to the line's first element, and `count` of its elements count.
  AXISFOLD_DEVICE slab_walker(const Job& job, const slab_route& start, int count, int lane)
      : job_(job), start_(start), count_(count), lane_(lane) {}

  /// Calls `visit(loaded turn, places_of, position_of)` for the lane's share. Those two take a fragment of the turn.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_turn(Visit visit) const {
    if (!takes_fragments()) {
      follow<1, 4>(lane_, lanes(), share_of(count_), visit);
    } else if constexpr (Form != line_form::alone && size > 1) {
      // Single elements of aligned lines would meet in a few banks. One lane takes the few that are left over.
      const auto fragments = static_cast<int>(static_cast<uint32_t>(count_) / size);
      follow<size, 1>(lane_ * size, lanes() * size, share_of(fragments), visit);
      if (count_ > fragments * size && lane_ == 0) {
        follow<1, lesser(size / 2, 2)>(fragments * size, 1, count_ - fragments * size, visit);
      }
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::state fold(const typename Job::op_type& op) const {
    typename Job::op_type::accumulator running(op);
    for_each_turn(
        [&](const auto& loaded, auto places_of, auto /*position_of*/) { fold_turn(running, op, loaded, places_of); });
    return merge_lanes(op, running.total(op, own_ruler(), 0), lanes());
  }

  [[nodiscard]] AXISFOLD_DEVICE int lanes() const {
    return Form != line_form::any ? 1 : 1 << job_.planned.slab.lane_shift;
  }

 private:
  static constexpr int size = Job::stored_size;

  [[nodiscard]] AXISFOLD_DEVICE ruler own_ruler() const {
    if (Form != line_form::any) return {};
    return takes_fragments() ? job_.ruler_at(start_.line, 0) : job_.ruler_at(start_.line, lane_, lanes());
  }
  [[nodiscard]] AXISFOLD_DEVICE bool takes_fragments() const {
    return Form != line_form::alone && size > 1 && job_.planned.slab.has_aligned_lines;
  }
  [[nodiscard]] AXISFOLD_DEVICE int share_of(int all) const {
    return Form != line_form::any ? all : (all + lanes() - 1 - lane_) >> job_.planned.slab.lane_shift;
  }

  template <int Size, int Depth, class Visit>
  AXISFOLD_DEVICE void follow(int position, int hop, int steps, Visit visit) const {
    slab_route mine = start_;
    mine.position = position;
    mine.hop = hop;
    if (Form == line_form::contiguous || takes_fragments()) mine.pitch = 1;
    walk_near<Depth>(job_.source.template cursor<Size>(mine), {steps}, [&](const auto& loaded, int step) {
      const auto position_of = [&](int k) { return position + (step + k) * hop; };
      visit(
          loaded, [&](int k) { return places{own_ruler(), takes_fragments() ? position_of(k) : step + k}; },
          position_of);
    });
  }

  const Job& job_;
  const slab_route& start_;
  int count_;
  int lane_;
};

/// The same for a line that is a single turn of one thread. It stays in registers, so a map need not read it again.
template <class Job, class Loaded>
struct short_line {
  Loaded loaded;

  template <class Visit>
  AXISFOLD_DEVICE void for_each_turn(Visit visit) const {
    visit(loaded, [](int k) { return places{{}, k}; }, [](int k) { return k; });
  }

  [[nodiscard]] AXISFOLD_DEVICE typename Job::state fold(const typename Job::op_type& op) const {
    return Job::op_type::lift_line(op, down_rows(loaded, 0));
  }

  AXISFOLD_DEVICE static int lanes() { return 1; }
};

/// `Length` is the line's length where that is known, and otherwise 0.
template <line_form Form, int Length, class Job>
AXISFOLD_DEVICE auto walker_for(const Job& job, const slab_route& start, [[maybe_unused]] int count,
                                [[maybe_unused]] int lane) {
  if constexpr (Length == 0) {
    return slab_walker<Job, Form>(job, start, count, lane);
  } else {
    slab_route mine = start;
    mine.hop = 1;
    const auto loaded = read_turn(job.source.template cursor<1>(mine), turn<Length>{}).computed();
    return short_line<Job, std::decay_t<decltype(loaded)>>{loaded};
  }
}

template <class Job>
class slab_block {
 public:
  AXISFOLD_DEVICE explicit slab_block(const Job& job) : job_(job), shape_(job.planned.slab) {
    const auto [slab, patch] = job.planned.patches.divide(blockIdx.x);
    const auto [further_out, along] = shape_.slabs_on_axis.divide(static_cast<uint32_t>(job.first_band + slab));
    const int on_axis = along * shape_.outers;
    first_column_ = static_cast<uint32_t>(patch * shape_.width);
    extent_ = {lesser(shape_.outers, shape_.axis_outers - on_axis),
               lesser<int>(shape_.width, static_cast<int>(job.layout.inner.size - first_column_))};
    first_outer_ = static_cast<uint32_t>(further_out) * shape_.axis_outers + on_axis;
    corner_ = line_at(0, 0);
  }

  AXISFOLD_DEVICE void run() const {
    const slab_route slab{{{}, shape_.input.row_pitch}, shape_.input.room, corner_.input()};
    await_earlier_kernels();
    job_.source.for_each_staged([&](const auto& tensor, int bytes_before) {
      slab_runs(shape_.input, job_.layout.reduced, extent_, tensor.data + slab.corner,
                slab.copy_of(tensor, bytes_before))
          .copy_in(tensor);
    });
    await_copies();
    __syncthreads();

    if (!shape_.has_lone_threads) {
      follow_in_teams(slab);
    } else if (shape_.unrolled_length != 0) {
      follow_unrolled<Job::longest_unrolled_line>(slab);
    } else {
      shape_.input.row_pitch == 1 ? follow_alone<line_form::contiguous>(slab) : follow_alone<line_form::alone>(slab);
    }

    if constexpr (Job::maps && Job::store_type::moves_vectors) {
      if (!shape_.stages_outputs) return;
      __syncthreads();
      slab_runs(shape_.output, job_.layout.reduced, extent_, job_.store.data + corner_.output(), staged_outputs())
          .copy_out();
    }
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int outer, int column) const {
    const problem& layout = job_.layout;
    return layout.inner.locate_narrow(layout.outer.locate_narrow(layout.origin, first_outer_ + outer),
                                      first_column_ + column);
  }

  AXISFOLD_DEVICE auto* staged_outputs() const {
    const int lead = misalignment_of(job_.store.data + corner_.output());
    return shared_at<typename Job::store_type::output>(shape_.output.first_byte + lead);
  }

  AXISFOLD_DEVICE auto outputs_from(int64_t offset) const {
    if constexpr (Job::store_type::moves_vectors) {
      return (shape_.stages_outputs ? staged_outputs() : job_.store.data) + offset;
    } else {
      return job_.store.data + offset;
    }
  }

  /// Gives a line the offsets that it has in shared memory, for the tensors that are staged.
  [[nodiscard]] AXISFOLD_DEVICE offsets staged(offsets line, int outer, int column) const {
    line.of[input_operand] = shape_.input.offset_of(outer, column);
    if (Job::maps && shape_.stages_outputs) line.of[output_operand] = shape_.output.offset_of(outer, column);
    return line;
  }

  template <int Length>
  AXISFOLD_DEVICE void follow_unrolled(const slab_route& slab) const {
    if (shape_.unrolled_length == Length) return follow_alone<line_form::alone, Length>(slab);
    if constexpr (Length > 1) follow_unrolled<Length - 1>(slab);
  }

  /// A thread finds its first line by division, and its others follow at even steps.
  template <line_form Form, int Length = 0>
  AXISFOLD_DEVICE void follow_alone(slab_route start) const {
    const auto [slow, fast] = shape_.side_by_side.divide(threadIdx.x);
    const bool by_outers = shape_.lies_along_outers;
    const int outer = by_outers ? fast : slow;
    const int column = by_outers ? slow : fast;
    if (slow >= shape_.hop || outer >= extent_.outers || column >= extent_.columns) return;
    const offsets first = corner_.plus(job_.layout.outer.step(), static_cast<uint32_t>(outer));
    start.line = staged(first.plus(job_.layout.inner.axes[0].stride, static_cast<uint32_t>(column)), outer, column);
    AXISFOLD_NO_UNROLL
    for (int left = (by_outers ? extent_.columns : extent_.outers) - slow; left > 0;
         left -= shape_.hop, start.line = start.line.plus(shape_.line_hop)) {
      start.line.of[index_operand] = 0;
      follow_line<Form, Length>(start, true, 0);
    }
  }

  AXISFOLD_DEVICE void follow_in_teams(slab_route start) const {
    const int shift = shape_.lane_shift;
    const int lines = (extent_.outers - 1) * shape_.width + extent_.columns;
    // The lanes of a merge cannot leave before the rest of their warp.
    AXISFOLD_NO_UNROLL
    for (int next = thread_in_block() >> shift; next < lines + (lane_in_warp() >> shift);
         next += threads_in_block() >> shift) {
      auto [outer, column] = shape_.width.divide(static_cast<uint32_t>(next));
      const bool has_line = next < lines && column < extent_.columns;
      if (!has_line) outer = column = 0;
      start.line = staged(line_at(outer, column), outer, column);
      follow_line<line_form::any>(start, has_line, thread_in_block() & ((1 << shift) - 1));
    }
  }

  /// The line's offsets in staged tensors are those in shared memory.
  template <line_form Form, int Length = 0>
  AXISFOLD_DEVICE void follow_line(const slab_route& start, bool has_line, int lane) const {
    const offsets& line = start.line;
    const int length = Length != 0 ? Length : static_cast<int>(job_.layout.length());
    const int count = Length != 0 ? Length : has_line ? static_cast<int>(job_.counted({0, length}, line).end) : 0;
    const auto walker = walker_for<Form, Length>(job_, start, count, lane);
    const auto op = job_.op.for_line(line.number());
    const auto total = walker.fold(op);
    if (!has_line || (!Job::maps && lane != 0)) return;

    if constexpr (Job::maps) {
      const auto result = job_.finish(op, total, line, count);
      const int pitch = shape_.output.row_pitch;
      const auto first = outputs_from(line.output());
      walker.for_each_turn([&](const auto& loaded, auto places_of, auto position_of) {
        map_turn(job_, result, loaded, places_of, [&](int k) { return first + int64_t{position_of(k)} * pitch; });
      });
      if (count < length) {
        fill_outputs(first + int64_t{count} * pitch, pitch, length - count, job_.store.filler(), lane, walker.lanes());
      }
    } else if (Form == line_form::any && job_.defers()) {
      job_.defer(line, 0, total);
    } else {
      job_.write(op.finish(total, count), line, [&](int64_t index) {
        slab_route again = start;
        again.position = Form != line_form::any ? index : (index - line.index()) * job_.layout.index_step;
        return read_turn(job_.source.template cursor<1>(again), turn<1>{})[0];
      });
    }
  }

  const Job& job_;
  const slab_shape& shape_;
  uint32_t first_outer_;
  uint32_t first_column_;
  slab_extent extent_;
  offsets corner_;
};

template <class Job>
__global__ void AXISFOLD_ANY_BLOCK_SIZE slab_kernel(const __grid_constant__ Job job) {
  slab_block<Job>(job).run();
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
