// Where a call's types end. A reducer compiles the kernels for a source, an operator and a store, and describes them to
// the launcher by their sizes.
#pragma once

#include <axisfold/detail/contract/validate.hpp>
#include <axisfold/detail/kernels/columns.cuh>
#include <axisfold/detail/kernels/direct.cuh>
#include <axisfold/detail/kernels/finish.cuh>
#include <axisfold/detail/kernels/rows.cuh>
#include <axisfold/detail/kernels/tiles.cuh>
#include <axisfold/detail/launch/launch.cuh>
#include <axisfold/detail/layout/simplify.hpp>
#include <axisfold/detail/operands/loading.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Whether a call names a strategy. One that does runs a single kernel, and so compiles no other. One that names
/// batch_invariant has a kernel of its own beside that.
enum class names_strategy : std::uint8_t { no, perhaps, yes, invariant };

/// Columns take the widest loads whose accumulators fit the registers.
template <class Job>
constexpr column_traits column_traits_of() {
  using element = typename Job::element;
  using op = typename Job::op_type;
  if constexpr (Job::maps || op::has_load_step || !fits_words<element>) {
    return {};
  } else {
    constexpr int word_bytes = sizeof(word_of<element>);
    constexpr int of_word = sizeof(typename column_walker<Job, word_bytes>::accumulators);
    constexpr int register_bytes = 96;  // With more for its accumulators, a thread would spill.
    // An operator this large is bound by its arithmetic. Tiles go on copying while it works.
    if (2 * of_word > register_bytes) return {};
    const auto words = static_cast<int>(floor_power_of_two(register_bytes / of_word));
    return {lesser(words * word_bytes, vector_bytes), of_word / per_word<element>, op::max_word_steps};
  }
}

template <class Job, names_strategy Strategy>
kernel_table kernels_of() {
  constexpr bool is_planned_freely = Strategy == names_strategy::no || Strategy == names_strategy::perhaps;
  kernel_table kernels{};
  kernels.clear = handle_of(clear_kernel<word_array>);
  if constexpr (!Job::source_type::folds || Strategy != names_strategy::no) {
    kernels.far_direct = handle_of(direct_kernel<far_walk, Job>);
  }
  if constexpr (is_planned_freely && fits_words<typename Job::element>) {
    kernels.tiles = handle_of(tiles_kernel<Job>);
    if constexpr (constexpr int widest = column_traits_of<Job>().widest_load; widest != 0) {
      kernels.wide_columns = handle_of(columns_kernel<Job, widest>);
      kernels.word_columns = handle_of(columns_kernel<Job, sizeof(word_of<typename Job::element>)>);
    }
    if constexpr (!Job::source_type::folds) {
      kernels.rows = handle_of(rows_kernel<Job>);
      kernels.near_direct = handle_of(direct_kernel<near_walk, Job>);
    }
  }
  if constexpr (is_planned_freely && !Job::source_type::folds) {
    kernels.finish = handle_of(finish_kernel<Job>);
  }
  if constexpr (Strategy == names_strategy::invariant && fits_words<typename Job::element>) {
    kernels.rows = handle_of(rows_kernel<Job, true>);
  }
  return kernels;
}

template <class Job>
job_traits traits_of(const Job& work) {
  using op = typename Job::op_type;
  job_traits traits;
  traits.element_bytes = sizeof(typename Job::element);
  traits.input_fits_words = fits_words<typename Job::element>;
  traits.input_misalignment = work.source.misalignment(0);
  traits.state_bytes = sizeof(typename Job::state);
  traits.accumulator_bytes = sizeof(typename op::accumulator);
  traits.columns = column_traits_of<Job>();
  traits.register_elements = Job::register_elements;
  traits.max_steps = op::max_steps;
  traits.combines_atomically = op::combines_atomically;
  traits.has_strided_results = Job::has_strided_results;
  if constexpr (op::has_load_step) work.op.step.describe(traits);
  traits.fetched_bytes = op::fetched_bytes;
  if constexpr (Job::maps) {
    traits.output_bytes = sizeof(*work.store.data);
    traits.output_fits_words = fits_words<typename Job::store_type::output>;
    traits.output_misalignment = misalignment_of(work.store.data);
    traits.result_bytes = sizeof(typename Job::result);
  }
  if constexpr (Job::source_type::folds) {
    traits.folded = {work.source.length, work.source.pitch, misalignment_of(work.source.data)};
  }
  return traits;
}

/// The files of calls/ get one of these with each call that has been checked.
template <names_strategy Strategy, bool HasTensorOutputs = false>
struct reducer : request {
  static constexpr names_strategy strategy = Strategy;

  cudaStream_t stream = nullptr;
  int64_t repeats = 1;  ///< How many of the caller's elements each of these stands for.

  /// Folds each line of `x` with `op`, and hands the results to `store`.
  template <class T, class Op, class Store>
  failure reduce(const T* x, const Op& op, const Store& store) const {
    return launch(source_of(x, input), op, store);
  }

  template <class T, class Declared, class Types, class Op, class Store>
  failure reduce(const computed<T, Declared, Types>& elements, const Op& op, const Store& store) const {
    return launch(source_of(elements, input), elements.loading_into(op, *this), store);
  }

  /// The same for any source. One that folds may get no plan, and `launched` then stays false.
  template <class Source, class Op, class Store>
  failure launch(const Source& source, const Op& op, const Store& store, bool* launched = nullptr) const {
    if ((Store::maps ? input.size() : input.lines()) == 0) return {};
    using job_type = job<Source, Op, Store, HasTensorOutputs && !Store::maps>;
    operand_strides operands(input);
    if (Store::maps || HasTensorOutputs) {
      operands.with(output_operand, outputs[0]).with(second_output_operand, outputs[1]);
    }
    const line_order order = options.lengths || Store::uses_indices ? line_order::fixed
                             : job_type::op_type::uses_indices      ? line_order::indexed
                                                                    : line_order::any;
    const problem whole = simplify(input, operands, order);
    job_type work{{}, source, op, store};
    void* spare_words = !HasTensorOutputs || has_dense_outputs() ? store.spare_words() : nullptr;
    job_traits traits = traits_of(work);
    traits.prefers_last = options.last_tie;
    AXISFOLD_TRY(
        launcher(kernels_of<job_type, Strategy>(), whole, &work, work, stream).run(traits, options, spare_words));
    if (launched != nullptr) *launched = work.planned.bands > 0;
    return {};
  }

  /// For an output that is all zeros whatever the input holds.
  failure clear(void* output, int64_t bytes) const {
    if (bytes == 0) return {};
    const kernel_handle kernel = handle_of(clear_kernel<word_array>);
    device_limits device;
    AXISFOLD_TRY(find_limits(stream, kernel, options.overlaps_launches, device));
    return launch_clear(kernel, output, bytes, device, stream);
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
    if (std::is_pointer_v<Input> && !options.lengths && !options.last_tie) {
      next.repeats = next.input.cut_repeats(keeps_indices);
    }
    return next;
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
