// The one way from a simplified problem to the GPU: plan, find scratch, launch.
#pragma once

#include <cuda_fp8.h>

#include <axisfold/detail/host/planner.hpp>
#include <axisfold/detail/host/simplify.hpp>
#include <axisfold/detail/host/validate.hpp>
#include <axisfold/detail/kernels/finish.cuh>
#include <axisfold/detail/kernels/general.cuh>
#include <axisfold/detail/kernels/rows.cuh>
#include <axisfold/detail/kernels/tiles.cuh>
#include <axisfold/detail/platform/runtime.cuh>
#include <axisfold/detail/platform/scratch.cuh>
#include <memory>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Which kernels a reduction may launch. Only those are compiled.
enum class kernel_set : std::uint8_t { all, general, tiles };

template <class... Options>
inline constexpr kernel_set kernels_for = names_strategy<Options...> ? kernel_set::general : kernel_set::all;

template <class T>
plain_source<bits_of<T>> source_of(const T* x, const tensor& input) {
  constexpr int64_t element_bytes = sizeof(T);
  return {reinterpret_cast<const bits_of<T>*>(x), input.lowest * element_bytes, (input.highest + 1) * element_bytes};
}

template <class Op, class Sink>
operation describe([[maybe_unused]] const Sink& sink) {
  operation it;
  it.element_bytes = sizeof(typename Op::format);
  it.partial_bytes = sizeof(typename Op::partial);
  it.accumulator_bytes = sizeof(typename Op::template across<1>);
  it.across_lanes = Op::across_lanes;
  it.max_steps = Op::max_steps;
  it.merges_atomically = Op::merges_atomically;
  if constexpr (Op::merges_atomically) it.has_spare_words = sink.spare_words() != nullptr;
  if constexpr (Sink::maps) {
    it.mapped_bytes = sizeof(typename Sink::output_bits);
    it.formula_bytes = sizeof(typename Sink::formula);
  }
  return it;
}

/// The part of a caller's workspace that can hold partials.
inline workspace usable_part(workspace given) {
  if (std::align(vector_bytes, 1, given.memory, given.bytes) == nullptr) return {nullptr, 0};
  return {given.memory, lesser(given.bytes, workspace_bytes())};
}

template <kernel_set Kernels, class Source, class Op, class Sink>
class reduction {
 public:
  reduction(const Source& source, const Op& op, const Sink& sink, const problem& layout, const settings& options,
            cudaStream_t stream)
      : job_{{}, source, op, sink, nullptr, false, false, nullptr, 0, layout},
        task_{job_.layout, describe<Op>(sink), limits_of(stream, clear_kernel<uint64_t>),
              options.tuned != nullptr ? *options.tuned : tuning{}},
        options_(options),
        stream_(stream) {
    if (options.lengths) {
      job_.lengths = options.lengths->per_line;
      job_.wide_lengths = options.lengths->element_bytes == sizeof(int64_t);
    }
    task_.strategy = options.strategy;
    task_.block_size = options.block_size;
    task_.has_lengths = options.lengths.has_value();
    task_.aligned_origin = source.misalignment(layout.origin.input * task_.op.element_bytes) == 0;
    if constexpr (Sink::maps) {
      const bool aligns_alike = misalignment_of(sink.output) == source.misalignment(0);
      task_.output_mirrors_input = aligns_alike && task_.op.mapped_bytes == task_.op.element_bytes &&
                                   layout.origin.input == 0 && layout.outer.has_equal_strides() &&
                                   layout.reduced.has_equal_strides() && layout.inner.has_equal_strides();
    }
    const std::size_t pool_bytes = task_.device.has_pools ? workspace_bytes() : 0;
    task_.scratch_bytes = static_cast<int64_t>(options.workspace ? usable_part(*options.workspace).bytes : pool_bytes);
  }
  reduction(const reduction&) = delete;
  reduction& operator=(const reduction&) = delete;

  [[nodiscard]] const task& description() const { return task_; }

  void run() {
    const plan best = make_plan(task_);
    if (options_.workspace) job_.scratch = usable_part(*options_.workspace).memory;
    if (options_.workspace || best.scratch_bytes == 0) return run(best);

    const pooled_scratch pooled(best.scratch_bytes, stream_);
    job_.scratch = pooled.memory();
    if (job_.scratch != nullptr) return run(best);
    task_.scratch_bytes = 0;  // The device is out of memory, and every problem has a slower plan that needs none.
    run(make_plan(task_));
  }

  void run(const plan& planned) {
    job_.planned = planned;
    if (options_.chosen != nullptr) *options_.chosen = planned;
    if constexpr (Kernels == kernel_set::all) {
      if (planned.needs_finish()) return run_in_pieces();
    }
    launch_geometry();
  }

 private:
  using job_type = job<Source, Op, Sink>;

  void run_in_pieces() {
    const plan& planned = job_.planned;
    const int64_t lines = job_.layout.lines;
    if constexpr (Op::merges_atomically) {
      if (planned.scratch_bytes == 0) job_.scratch = job_.sink.spare_words();
    }

    if (planned.meet == meeting::atomics) {
      launch(clear_kernel<uint64_t>, {static_cast<uint64_t*>(job_.scratch), lines},
             {ceil_div(lines, max_block_size), max_block_size}, task_.device, stream_);
    }
    launch_geometry();
    const launch_shape finishing{ceil_div(lines, planned.finish_threads / planned.finish_lanes), planned.finish_threads,
                                 merge_shared_bytes(task_.op.partial_bytes)};
    launch(finish_kernel<job_type>, job_, finishing, task_.device, stream_);
    if constexpr (Sink::maps) {
      job_.has_totals = true;
      launch_geometry();
    }
  }

  [[nodiscard]] auto geometry_kernel() const -> void (*)(job_type) {
    if constexpr (Kernels == kernel_set::tiles) {
      return tiles_kernel<job_type, 1>;
    } else if constexpr (Kernels == kernel_set::general) {
      return lines_kernel<general_walker, job_type>;
    } else {
      const plan& planned = job_.planned;
      if (planned.kind == geometry::rows) return lines_kernel<row_walker, job_type>;
      if (planned.kind == geometry::general) return lines_kernel<general_walker, job_type>;
      return planned.tile.packed ? tiles_kernel<job_type, Op::across_lanes> : tiles_kernel<job_type, 1>;
    }
  }

  void launch_geometry() {
    const plan& planned = job_.planned;
    const int64_t groups_per_grid = max_grid_blocks / planned.blocks_per_group();
    for (job_.first_group = 0; job_.first_group < planned.groups; job_.first_group += groups_per_grid) {
      const int64_t groups = lesser(groups_per_grid, planned.groups - job_.first_group);
      const launch_shape shape{groups * planned.blocks_per_group(), planned.threads, planned.shared_bytes,
                               planned.meet == meeting::cluster ? int{planned.pieces} : 1};
      launch(geometry_kernel(), job_, shape, task_.device, stream_);
    }
  }

  job_type job_;
  task task_;
  const settings& options_;
  cudaStream_t stream_;
};

/// Folds every line of `input` with `op` and hands the totals to `sink`. `indexed` says that it returns an index.
template <kernel_set Kernels, class Source, class Op, class Sink>
void reduce(const Source& source, const Op& op, const Sink& sink, const tensor& input, bool indexed,
            const settings& options, cudaStream_t stream) {
  if ((Sink::maps ? input.size() : input.lines()) == 0) return;
  const problem layout = simplify(input, {indexed || options.lengths.has_value(), Sink::maps});
  reduction<Kernels, Source, Op, Sink>(source, op, sink, layout, options, stream).run();
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
