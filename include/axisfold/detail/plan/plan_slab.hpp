// Plans the geometry that copies whole lines into shared memory.
#pragma once

#include <axisfold/detail/plan/plan_pieces.hpp>
#include <optional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

class slab_planner {
 public:
  explicit slab_planner(const task& call)
      : call_(call), layout_(call.layout), traits_(call.traits), length_(call.layout.length()) {
    // Small blocks would make a single wave of a small input, in which all copy first and all compute later.
    const bool is_brief = call.input_bytes() <= 2 * call.scaled(call.tuned.quick_input_bytes);
    const bool has_instructions_to_spare = !call.has_fast_memory() && !traits_.maps();
    const int64_t usual = int64_t{call.tuned.slab_threads} * (has_instructions_to_spare ? 3 : 2) / 2;
    plan_.threads = call.threads(is_brief ? 2 * int64_t{call.tuned.slab_threads} : usual);
  }

  [[nodiscard]] AXISFOLD_SELDOM std::optional<plan> make() {
    const int64_t step = layout_.column_step();
    const int64_t row_span = (layout_.inner.size - 1) * step + 1;
    const bool is_interleaved = layout_.reduced.rank == 1 && layout_.pitch() > 0 && layout_.pitch() < step;
    const bool has_close_lines = step > 0 && is_close(step, is_interleaved ? (length_ - 1) * layout_.pitch() + 1 : 1);
    const bool has_close_rows = layout_.reduced.rank <= 1 && is_close(layout_.pitch(), row_span);
    if (!has_even_rows() || !has_close_lines || (!has_close_rows && call_.bytes_of(row_span) < sector_bytes) ||
        call_.line_bytes() > call_.tuned.largest_slab_bytes || length_ > traits_.max_steps) {
      return std::nullopt;
    }

    const bool are_rows = layout_.inner.rank == 0 && layout_.pitch() == 1;  // Those may overlap, as windows do.
    const int64_t room = are_rows ? clamp(layout_.outer.step().input(), ceil_div(length_, 4), length_) : length_ * step;
    const int64_t lines = choose_lanes(is_interleaved ? step : room);
    choose_size(lines);
    // A slab that has not all the lines of an outer position has a run in each row, unless its rows are interleaved.
    takes_rows_ = !has_close_rows || (plan_.patches > 1 && layout_.pitch() >= step);
    cut_lines_in_memory(plan_, call_, 1, 1);
    // Blocks that most of their threads sit out are no better than another kernel's.
    const bool is_busy = 2 * int64_t{shape_.outers} * shape_.width << shape_.lane_shift >= plan_.threads;
    if ((!is_busy && plan_.blocks() != 1) || !lay_out_memory()) return std::nullopt;
    choose_form();
    return plan_;
  }

 private:
  /// Whether copying `step` elements for each `wanted` wastes little: up to half, or no more than a sector.
  [[nodiscard]] bool is_close(int64_t step, int64_t wanted) const {
    return step <= 2 * wanted || step <= call_.elements_in(sector_bytes);
  }

  /// Rows may come from several axes where they are aligned alike, and only their results are wanted.
  [[nodiscard]] bool has_even_rows() const {
    bool are_even = !traits_.maps() || (layout_.reduced.rank <= 1 && layout_.parts == 1 &&
                                        std::abs(layout_.reduced.step().output()) <= INT32_MAX);
    for (int i = 0; i < layout_.reduced.rank; ++i) {
      const int64_t stride = layout_.reduced.axes[i].stride.input();
      are_even = are_even && stride >= 0 &&
                 (layout_.reduced.rank == 1 || (traits_.is_plain && call_.bytes_of(stride) % vector_bytes == 0));
    }
    return are_even;
  }

  /// Returns the lines that a slab should have. Each takes `room` elements.
  int64_t choose_lanes(int64_t room) {
    const int64_t line_bytes = room * traits_.operands.staged_bytes + (traits_.maps() ? 0 : 2);
    // A slab that is cut out of wider rows has a run in each, and those take longer to find.
    const bool is_cut = line_bytes * layout_.inner.size / 2 > call_.tuned.largest_slab_bytes;
    const int64_t slab_bytes = call_.scaled(call_.tuned.slab_bytes) * (is_cut ? 4 : 3) / 3;
    const int64_t thread_bytes = greater<int64_t>(call_.block_bytes(slab_bytes) / plan_.threads, 1);
    if (is_cut && !call_.is_quick()) plan_.threads = call_.threads(2 * int64_t{plan_.threads});
    const int64_t lanes =
        ceil_power_of_two(ceil_div(line_bytes, call_.is_quick() ? 2 * thread_bytes : call_.tuned.slab_line_bytes));
    shape_.lane_shift = floor_log2(lesser<int64_t>(lesser(lanes, length_ / 4), warp_size));
    return (plan_.threads >> shape_.lane_shift) *
           greater<int64_t>(((thread_bytes << shape_.lane_shift) + line_bytes / 3) / line_bytes, 1);
  }

  /// The outer positions of a slab that has all their lines. A block grows to the lines of one position, and its slab
  /// has to grow with it. But a position that is much of a slab, or too wide for a block, is better alone.
  [[nodiscard]] int64_t outers_for(int64_t lines) const {
    const int64_t inner = layout_.inner.size;
    const int64_t usual = lines / inner;
    if (inner > max_block_size / 2 || (usual < 3 && inner >= int64_t{3} * plan_.threads)) return 1;
    const bool grows = usual > 1 && inner > plan_.threads && shape_.lane_shift == 0;
    if (!grows || shape_.lies_along_outers || call_.is_quick()) return usual;
    const int64_t outer_bytes = length_ * inner * layout_.column_step() * traits_.operands.staged_bytes;
    const int64_t fitting = call_.tuned.largest_slab_bytes / (traits_.maps() ? 3 : 2) / outer_bytes;
    return greater(usual, lesser(lines / plan_.threads, fitting));
  }

  void choose_size(int64_t lines) {
    const int64_t inner = layout_.inner.size;
    shape_.axis_outers = static_cast<int>(layout_.outer.axes[greater(layout_.outer.rank - 1, 0)].extent);
    // A warp writes side by side, so where outputs are contiguous along the outer positions, a slab spans both ways.
    shape_.lies_along_outers =
        layout_.inner.rank > 0 && std::abs(layout_.outer.step().of[traits_.written()]) == 1 && shape_.lane_shift == 0;
    const int64_t least_outers =
        shape_.lies_along_outers ? lesser(shape_.axis_outers, length_ <= 8 ? warp_size : warp_size / 2) : 1;
    const int64_t least_width =
        call_.elements_in(shape_.lies_along_outers ? 2 * sector_bytes : call_.tuned.slab_row_bytes) /
        layout_.column_step();
    const int64_t wanted = greater<int64_t>(greater(lines / least_outers, least_width), 1);
    const int64_t granule =
        lesser<int64_t>(wanted, 4 * wanted <= inner && least_outers == 1 ? plan_.threads >> shape_.lane_shift
                                                                         : call_.elements_in(sector_bytes));
    shape_.width = divisor(inner <= 3 * wanted ? inner : round_up(ceil_div(inner, ceil_div(inner, wanted)), granule));
    plan_.patches = divisor(ceil_div(inner, shape_.width));
    shape_.outers = static_cast<int>(clamp<int64_t>(plan_.patches == 1 ? outers_for(lines) : 1, least_outers,
                                                    greater<int64_t>(shape_.axis_outers, 1)));

    const int64_t fast = shape_.lies_along_outers ? shape_.outers : shape_.width;
    if (shape_.outers > 1 && shape_.lane_shift == 0 &&
        fast <= max_block_size / 2) {  // Whole rows of lines then fill the block.
      const int64_t rows =
          clamp<int64_t>((plan_.threads + fast / 2) / fast, 1, int64_t{shape_.outers} * shape_.width / fast);
      plan_.threads = call_.threads(rows * fast);
      if (!shape_.lies_along_outers && shape_.outers < shape_.axis_outers) {
        shape_.outers -= static_cast<int>(shape_.outers % rows);
      }
    } else if (int64_t{shape_.outers} * shape_.width >= 2 * lines) {  // A slab that had to grow gets more threads.
      plan_.threads = call_.threads(plan_.threads * floor_power_of_two(int64_t{shape_.outers} * shape_.width / lines));
    }
    shape_.slabs_on_axis = divisor(ceil_div(shape_.axis_outers, shape_.outers));
    plan_.bands = layout_.outer.size / shape_.axis_outers * shape_.slabs_on_axis;
  }

  /// Returns false where the tensor's slab is too large, or its outputs would have gaps or short runs. `vector` is the
  /// elements in a vector of the narrowest tensor that shares the layout.
  bool lay_out(slab_layout& made, operand which, int64_t vector, bool may_pad) const {
    const int64_t row = layout_.reduced.step().of[which];
    const int64_t column = layout_.inner.step().of[which];
    const int64_t outer = shape_.outers == 1 ? 0 : layout_.outer.step().of[which];
    const bool is_output = which == output_operand;
    const bool is_along = layout_.reduced.has_even_steps(which, 1) && layout_.inner.has_even_steps(which, length_);
    const bool is_across = layout_.inner.has_even_steps(which, 1);
    const bool by_rows = is_output ? !is_along && (plan_.patches > 1 || row != shape_.width) : takes_rows_;
    const int64_t line_length = by_rows ? 1 : (length_ - 1) * row + 1;
    const int64_t span = line_length + (shape_.width - 1) * column;
    const bool joins = shape_.outers == 1 || (is_output ? outer == span : is_close(outer, span));
    const int64_t run = span + (joins ? (shape_.outers - 1) * outer : 0);
    const int64_t runs = (by_rows ? length_ : 1) * (joins ? 1 : shape_.outers);
    if (run > call_.device.block_shared_bytes ||
        (is_output && (!(is_along || is_across) || (runs > 1 && run < 8 * vector)))) {
      return false;
    }

    made.row_runs = divisor(by_rows ? length_ : 1);
    made.last_row = by_rows ? layout_.reduced.locate({}, length_ - 1).of[which] : 0;
    made.outer_step = joins ? 0 : outer;
    made.line_length = static_cast<int>(line_length);
    made.outer_length = joins ? static_cast<int>(outer) : 0;
    // A pitch agrees with its step modulo a vector. A spare vector keeps runs apart, and an odd count varies their
    // banks.
    const auto pitch_for = [&](int64_t elements, int64_t step) {
      return ((ceil_div(elements, vector) + 1) | 1) * vector + (step & (vector - 1));
    };
    const int64_t row_pitch = by_rows ? pitch_for(run, row) : row;
    const int64_t outer_room = by_rows ? length_ * row_pitch : run;
    const bool pads = may_pad && runs == 1 && outer >= span && outer % (4 * vector) == 0 &&
                      outer <= plan_.threads * vector && call_.alignment_of_outers(which, vector) == vector;
    const int64_t outer_pitch = joins ? outer + (pads ? vector : 0) : pitch_for(outer_room, outer);
    const int64_t room = (joins ? outer_room + (pads ? shape_.outers * vector : 0) : shape_.outers * outer_pitch) +
                         int64_t{2} * vector_bytes;
    if (room > call_.device.block_shared_bytes) return false;
    made.outer_pitch = static_cast<int>(outer_pitch);
    made.row_pitch = static_cast<int>(row_pitch);
    made.column_pitch = static_cast<int>(column);
    made.room = static_cast<int>(round_up(room, vector_bytes));

    // Finding a run costs more than a copy, so a thread takes several vectors of each.
    const int64_t wanted =
        greater(floor_power_of_two(plan_.threads / runs), clamp<int64_t>(ceil_power_of_two(run / vector) / 4, 2, 8));
    if (pads) made.padded_vectors = divisor(outer / vector);
    made.lanes = divisor(runs > 1 ? lesser<int64_t>(wanted, plan_.threads & -plan_.threads)
                                  : plan_.threads - (pads ? plan_.threads % made.padded_vectors : 0));
    made.teams = plan_.threads / made.lanes;
    made.padded_lanes = made.lanes + made.lanes / made.padded_vectors;
    return true;
  }

  bool lay_out_memory() {
    const operand_traits& operands = traits_.operands;
    const bool are_alike = operands.staged_bytes == operands.staged * operands.narrowest && operands.misalignments == 0;
    if (!lay_out(shape_.input, input_operand, vector_bytes / operands.narrowest, are_alike)) return false;
    int end = shape_.input.room * operands.staged_bytes;
    if (traits_.maps()) {
      shape_.stages_outputs = traits_.output_fits_words &&
                              lay_out(shape_.output, output_operand, vector_bytes / traits_.output_bytes, true);
      if (!shape_.stages_outputs) {
        // Threads then store their own outputs, which pays only if their neighbours' are near.
        const int64_t apart = (shape_.lies_along_outers ? layout_.outer.step() : layout_.kept_step()).output();
        if (std::abs(apart) * traits_.output_bytes > vector_bytes && call_.tuned.forced_geometry != by_slab) {
          return false;
        }
        shape_.output.row_pitch = static_cast<int>(layout_.reduced.step().output());
      }
      shape_.output.first_byte = outputs_mirror_input() ? 0 : end;
      end = greater(end, shape_.output.first_byte + shape_.output.room * traits_.output_bytes);
    }
    plan_.shared_bytes = end;
    return end <= lesser(call_.tuned.largest_slab_bytes, call_.device.block_shared_bytes);
  }

  /// Whether each output can take the place of its element in shared memory.
  [[nodiscard]] bool outputs_mirror_input() const {
    const slab_layout& in = shape_.input;
    const slab_layout& out = shape_.output;
    const auto is_whole = [&](const offsets& at) {
      return (at.input() - at.output()) % call_.elements_in(vector_bytes) == 0;
    };
    bool are_alike = traits_.output_bytes == traits_.element_bytes &&
                     traits_.output_misalignment == traits_.input_misalignment && is_whole(layout_.origin);
    for (int i = 0; i < layout_.outer.rank; ++i) are_alike = are_alike && is_whole(layout_.outer.axes[i].stride);
    return are_alike && in.outer_pitch == out.outer_pitch && in.row_pitch == out.row_pitch &&
           in.column_pitch == out.column_pitch;
  }

  void choose_form() {
    shape_.has_aligned_lines =
        length_ >= traits_.fragment_size && layout_.inner.rank == 0 && call_.has_aligned_lines(traits_.fragment_size);
    if (shape_.outers == 1) shape_.lies_along_outers = true;  // Threads then go on along the columns.
    shape_.side_by_side = divisor(shape_.lies_along_outers ? shape_.outers : int{shape_.width});
    shape_.hop = plan_.threads / shape_.side_by_side;
    shape_.has_lone_threads = shape_.lane_shift == 0 && layout_.parts == 1 && layout_.index_step == 1 &&
                              layout_.inner.rank <= 1 && shape_.hop > 0;
    // Vectors spare an aligned line its bank conflicts, but a slow map costs more than those.
    const bool takes_vectors = shape_.has_aligned_lines && !(traits_.maps() && traits_.is_slow);
    const bool unrolls =
        shape_.has_lone_threads && !call_.has_lengths && !takes_vectors && length_ <= traits_.longest_unrolled_line;
    shape_.unrolled_length = unrolls ? static_cast<int>(length_) : 0;

    const int outers = shape_.lies_along_outers ? 0 : shape_.hop;
    const int columns = shape_.hop - outers;
    shape_.line_hop = offsets{}.plus(layout_.outer.step(), outers).plus(layout_.inner.step(), columns);
    shape_.line_hop.of[input_operand] = shape_.input.offset_of(outers, columns);
    if (shape_.stages_outputs) shape_.line_hop.of[output_operand] = shape_.output.offset_of(outers, columns);
  }

  const task& call_;
  const problem& layout_;
  const job_traits& traits_;
  int64_t length_;
  bool takes_rows_ = false;
  plan plan_{slab_shape{}};
  slab_shape& shape_ = plan_.slab;
};

inline std::optional<plan> plan_slab(const task& call) { return slab_planner(call).make(); }

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
