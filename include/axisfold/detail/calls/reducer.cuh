// Where a call's types end. A reducer compiles the kernels for a source, an operator and a store, and describes them to
// the launcher by their sizes.
#pragma once

#include <axisfold/detail/contract/validate.hpp>
#include <axisfold/detail/device/masked.cuh>
#include <axisfold/detail/kernels/columns.cuh>
#include <axisfold/detail/kernels/direct.cuh>
#include <axisfold/detail/kernels/finish.cuh>
#include <axisfold/detail/kernels/rows.cuh>
#include <axisfold/detail/kernels/segments.cuh>
#include <axisfold/detail/kernels/slab.cuh>
#include <axisfold/detail/launch/launch.cuh>
#include <axisfold/detail/launch/launch_segments.cuh>
#include <axisfold/detail/layout/simplify.hpp>
#include <axisfold/detail/operands/computed.cuh>
#include <axisfold/detail/operands/shard_parts.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Whether a call names a strategy. One that does runs a single kernel, and so compiles no other. One that names
/// batch_invariant has a kernel of its own beside that.
enum class names_strategy : std::uint8_t { no, perhaps, yes, invariant };

/// What a call's options make of its lines. Each has kernels of its own, and a call compiles only those.
enum class line_kind : std::uint8_t { whole, segment, before_gather, after_gather };

template <class Job>
constexpr column_traits column_traits_of() {
  using registers = column_registers<Job>;
  if constexpr (fits_words<typename Job::stored> && registers::are_worthwhile) {
    using op = typename Job::op_type;
    return {registers::lines, sizeof(typename column_walker<Job>::accumulators),
            registers::takes_words ? op::max_word_steps : op::max_steps, registers::max_threads};
  } else {
    return {};
  }
}

template <class Job, names_strategy Strategy>
kernel_table kernels_of() {
  constexpr bool is_planned_freely = Strategy == names_strategy::no || Strategy == names_strategy::perhaps;
  constexpr bool moves_vectors = fits_words<typename Job::stored>;
  constexpr bool folds = is_folded<typename Job::source_type>;
  kernel_table kernels{};
  auto& [rows, columns, slab, direct] = kernels.of_geometry;
  kernels.clear = handle_of(clear_kernel<word_array>);
  if constexpr (!folds || Strategy != names_strategy::no) kernels.far_direct = handle_of(direct_kernel<Job, false>);
  if constexpr (Strategy == names_strategy::invariant && moves_vectors) rows = handle_of(rows_kernel<Job, true>);
  if constexpr (is_planned_freely) {
    direct = handle_of(direct_kernel<Job, true>);
    if constexpr (moves_vectors) rows = handle_of(rows_kernel<Job>);
    if constexpr (column_traits_of<Job>().lines != 0) columns = handle_of(columns_kernel<Job>);
    if constexpr (moves_vectors && !folds) slab = handle_of(slab_kernel<Job>);
    if constexpr (!folds) kernels.finish = handle_of(finish_kernel<Job>);
  }
  return kernels;
}

template <class Job>
job_traits traits_of(const Job& work, const operand_traits& operands) {
  job_traits traits;
  traits.element_bytes = sizeof(typename Job::stored);
  traits.state_bytes = sizeof(typename Job::state);
  traits.columns = column_traits_of<Job>();
  traits.max_steps = Job::op_type::max_steps;
  traits.combines_atomically = Job::op_type::combines_atomically;
  traits.held_bytes = Job::holds ? sizeof(typename Job::element) : 0;
  traits.fragment_size = Job::fragment_size;
  traits.longest_unrolled_line = Job::longest_unrolled_line;
  traits.read_bytes = Job::source_type::read_bytes;
  traits.operands = operands;
  traits.is_plain = Job::is_plain;
  traits.is_slow = Job::is_slow;
  traits.masks = Job::source_type::masks;
  traits.input_fits_words = fits_words<typename Job::stored>;
  traits.output_fits_words = Job::store_type::moves_vectors;
  traits.input_misalignment = misalignment_of(work.source.input().data);
  traits.has_strided_results = Job::has_strided_results;
  if constexpr (Job::maps) {
    traits.output_bytes = Job::store_type::output_bytes;
    if constexpr (std::is_pointer_v<decltype(work.store.data)>) {
      traits.output_misalignment = misalignment_of(work.store.data);
    }
    traits.has_extras = Job::store_type::has_extras;
    traits.result_bytes = sizeof(typename Job::result);
  }
  if constexpr (is_folded<typename Job::source_type>) traits.folded = {work.source.length, work.source.pitch};
  return traits;
}

template <class Input>
using real_store_for = real_store<typename elements_of<Input>::declared>;

/// The files of calls/ get one of these with each call that has been checked.
template <names_strategy Strategy, line_kind Lines, bool HasTensorOutputs>
struct reducer : request {
  static constexpr names_strategy strategy = Strategy;
  static constexpr bool has_segments = Lines == line_kind::segment;

  /// For a store that finds the places of its outputs by itself.
  using with_dense_outputs = reducer<Strategy, Lines, false>;
  template <class Source, class Op, class Store>
  using job_of = job<Source, Op, Store, HasTensorOutputs && !Store::maps>;

  cudaStream_t stream = nullptr;
  int64_t repeats = 1;  ///< How many of the caller's elements each of these stands for.

  /// Folds each line of `x` with `op`, and hands the results to `store`.
  template <class Input, class Op, class Store>
  failure reduce(const Input& x, const Op& op, const Store& store) const {
    if constexpr (Lines == line_kind::before_gather) {
      return with_whole_lines<false>().reduce(x, leave_parts(op), part_store<Op>(own_shard(), lines()));
    } else if constexpr (Lines == line_kind::after_gather && Store::maps) {
      return with_whole_lines<false>().reduce(x, gathered(op, own_shard(), lines()), store);
    } else if constexpr (Lines == line_kind::after_gather) {
      const char* const no_elements = nullptr;
      return with_whole_lines<HasTensorOutputs>().without_elements().reduce(no_elements,
                                                                            gathered(op, own_shard(), lines()), store);
    } else {
      source_maker maker(*this);
      const auto source = maker.source_of(x);
      // Where all of a segment has the least key, only a masked operator knows that the first is not at index 0.
      if constexpr (decltype(source)::masks || (has_segments && Op::uses_indices)) {
        return launch_for_lines(source, maker.operands(), with_mask(op), store);
      } else {
        return launch_for_lines(source, maker.operands(), op, store);
      }
    }
  }

  /// The same for any source. One that folds may get no plan, and `launched` then stays false.
  template <class Source, class Op, class Store>
  failure launch(const Source& source, const operand_traits& read, const Op& op, const Store& store,
                 bool* launched = nullptr) const {
    if ((Store::maps ? input.size() : input.lines()) == 0) return {};
    using job_type = job_of<Source, Op, Store>;
    operand_strides operands = strides_for(Store::maps);
    operands.seams = read.seams;
    const bool uses_indices = job_type::op_type::uses_indices || !(job_type::is_plain || is_folded<Source>);
    const line_order order = options.lengths || Store::uses_indices ? line_order::fixed
                             : uses_indices                         ? line_order::indexed
                                                                    : line_order::any;
    const problem whole = simplify(input, operands, order);
    job_type work{{}, source, op, store};
    void* spare_words = !HasTensorOutputs || has_dense_outputs() ? store.spare_words() : nullptr;
    job_traits traits = traits_of(work, read);
    traits.prefers_last = options.last_tie;
    launcher kernels(kernels_of<job_type, Strategy>(), whole, &work, work, stream);
    AXISFOLD_TRY(kernels.prepare(traits, options, spare_words));
    if (launched != nullptr) *launched = work.planned.bands > 0;
    work.source.follow(work.layout);
    return kernels.run(traits);
  }

  template <class Source, class Op, class Store>
  failure launch_for_lines(const Source& source, [[maybe_unused]] const operand_traits& read, const Op& op,
                           const Store& store) const {
    if constexpr (has_segments) return launch_by_segments(source, op, store);
    if constexpr (!has_segments) return launch(source, read, op, store);
  }

  template <class Source, class Op, class Store>
  failure launch_by_segments(const Source& source, const Op& op, const Store& store) const {
    if (Store::maps ? input.size() == 0 && (!Store::has_line_outputs || lines() == 0) : lines() == 0) return {};
    using job_type = job_of<Source, Op, Store>;
    job_type work{{}, source, op, store};
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the call's type says that it has them.
    const segment_shape shape = lay_out_segments(input, strides_for(Store::maps), *options.segments, Store::maps, work);
    work.source.follow(work.layout);
    segment_kernels kernels{};
    kernels.segments = handle_of(segments_kernel<job_type>);
    kernels.crossing_segments = handle_of(crossing_segments_kernel<job_type>);
    kernels.state_bytes = sizeof(typename job_type::state);
    if constexpr (Store::maps) kernels.crossing_outputs = handle_of(crossing_outputs_kernel<job_type>);
    return launch_segments(kernels, shape, options, &work, work, stream);
  }

  [[nodiscard]] operand_strides strides_for(bool maps) const {
    operand_strides operands(input);
    if (maps || HasTensorOutputs) operands.with(output_operand, outputs[0]).with(second_output_operand, outputs[1]);
    return operands;
  }

  /// For an output that is all zeros whatever the input holds.
  failure clear(void* output, int64_t bytes) const {
    if (bytes == 0) return {};
    const kernel_handle kernel = handle_of(clear_kernel<word_array>);
    device_limits device;
    AXISFOLD_TRY(find_limits(stream, kernel, options.overlaps_launches, device));
    return launch_clear(kernel, output, bytes, device, stream);
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the call's type says that it has one.
  [[nodiscard]] const shard& own_shard() const { return *options.shard; }

  template <bool HasTensors>
  [[nodiscard]] reducer<Strategy, line_kind::whole, HasTensors> with_whole_lines() const {
    return {*this, stream};
  }

  /// For results that follow from no element. They take only one kernel, with a thread for each.
  [[nodiscard]] reducer<names_strategy::yes, Lines, HasTensorOutputs> without_elements() const {
    reducer<names_strategy::yes, Lines, HasTensorOutputs> empty{*this, stream};
    empty.options.strategy = strategy_kind::thread_per_output;
    empty.options.chosen = nullptr;
    empty.input.extents[input.first_reduced_axis()] = 0;
    empty.input = empty.input.dense();
    return empty;
  }

  /// For a call that takes several reductions.
  [[nodiscard]] reducer over(const domain& other) const {
    reducer next = *this;
    next.input = other;
    return next;
  }

  /// Reads an element once where a line repeats it along a broadcast axis. It is for a call with one result for each
  /// line, which then has to allow for `repeats`. The copy that stays is the first, so it would not win a last tie.
  template <class Input>
  [[nodiscard]] reducer without_repeats(const Input& /*x*/, bool keeps_indices = false) const {
    reducer next = *this;
    if (std::is_pointer_v<Input> && !options.lengths && !options.segments && !options.shard && !options.last_tie) {
      next.repeats = next.input.cut_repeats(keeps_indices);
    }
    return next;
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
