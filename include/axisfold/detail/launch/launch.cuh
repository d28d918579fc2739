// The one way from a problem to the GPU: plan, find scratch, launch. It knows sizes and kernel addresses, and no types.
#pragma once

#include <axisfold/detail/launch/call_scratch.cuh>
#include <axisfold/detail/launch/runtime.cuh>
#include <axisfold/detail/plan/planner.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The kernels that were compiled for one job. The planner asks for none that is missing.
struct kernel_table {
  kernel_handle of_geometry[4];
  kernel_handle far_direct;
  kernel_handle finish;
  kernel_handle clear;
};

struct word_array {
  uint32_t* words;
  int64_t count;
};

/// `memory` and `bytes` are multiples of 4.
inline failure launch_clear(const kernel_handle& clear, void* memory, int64_t bytes, const device_limits& device,
                            cudaStream_t stream) {
  word_array array{static_cast<uint32_t*>(memory), bytes / int64_t{sizeof(uint32_t)}};
  const int64_t vectors = ceil_div(misalignment_of(memory) + bytes, vector_bytes);
  const int threads = max_block_size / 2;
  return launch(clear, &array, {ceil_div(vectors, threads), threads}, device, stream);
}

class launcher {
 public:
  /// `argument` is the whole job that the kernels take, and `timetable` is its untyped part.
  launcher(const kernel_table& kernels, const problem& whole, void* argument, schedule& timetable, cudaStream_t stream)
      : kernels_(kernels), whole_(whole), argument_(argument), timetable_(timetable), stream_(stream) {}

  /// Fills in the timetable. It gets no bands where the planner finds no plan, which only happens to a source that
  /// folds. `spare_words` is an output that may hold the atomic words, or null.
  failure prepare(const job_traits& traits, const controls& options, void* spare_words) {
    AXISFOLD_TRY(find_limits(stream_, kernels_.clear, options.overlaps_launches, device_));
    task call{whole_,
              traits,
              device_,
              options.tuned != nullptr ? *options.tuned : tuning{},
              options.is_batch_invariant && options.strategy == strategy_kind::fastest ? strategy_kind::batch_invariant
                                                                                       : options.strategy,
              options.block_size,
              options.lengths.has_value(),
              spare_words != nullptr};
    call_scratch& scratch = scratch_.emplace(options, device_, stream_);
    std::optional<plan> planned;
    AXISFOLD_TRY(scratch.provide([&](int64_t most_bytes) {
      call.scratch_bytes = most_bytes;
      planned = make_plan(call);
      return planned ? planned->scratch_bytes : 0;
    }));
    if (!planned) return {};
    timetable_.planned = *planned;
    timetable_.scratch = planned->scratch_bytes > 0 ? scratch.memory() : spare_words;
    timetable_.lengths = line_lengths(options.lengths);
    timetable_.layout = arranged(whole_, *planned, traits);
    if (options.chosen != nullptr) *options.chosen = timetable_.planned;
    return {};
  }

  failure run(const job_traits& traits) {
    const plan& planned = timetable_.planned;
    if (!planned.needs_finish()) return launch_geometry();
    if (planned.meet == meeting::atomics) {
      AXISFOLD_TRY(
          launch_clear(kernels_.clear, timetable_.scratch, whole_.lines * int64_t{sizeof(uint64_t)}, device_, stream_));
    }
    AXISFOLD_TRY(launch_geometry());
    const seating& seats = planned.finishing;
    timetable_.layout = flattened(whole_);
    AXISFOLD_TRY(launch(kernels_.finish, argument_,
                        {ceil_div(whole_.lines, seats.outers), seats.threads(), seats.shared_bytes(traits.state_bytes)},
                        device_, stream_));
    if (!traits.maps()) return {};
    timetable_.has_totals = true;
    timetable_.layout = arranged(whole_, planned, traits);
    return launch_geometry();
  }

 private:
  failure launch_geometry() {
    const plan& planned = timetable_.planned;
    const kernel_handle kernel =
        planned.is_far ? kernels_.far_direct : kernels_.of_geometry[static_cast<int>(planned.kind)];
    const int64_t bands_per_grid = max_grid_blocks / planned.blocks_per_band();
    for (timetable_.first_band = 0; timetable_.first_band < planned.bands; timetable_.first_band += bands_per_grid) {
      const int64_t bands = lesser(bands_per_grid, planned.bands - timetable_.first_band);
      const launch_shape shape{bands * planned.blocks_per_band(), planned.threads, planned.shared_bytes,
                               planned.meet == meeting::cluster ? int{planned.pieces} : 1};
      AXISFOLD_TRY(launch(kernel, argument_, shape, device_, stream_));
    }
    return {};
  }

  kernel_table kernels_;
  const problem& whole_;
  void* argument_;
  schedule& timetable_;
  cudaStream_t stream_;
  device_limits device_;
  std::optional<call_scratch> scratch_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
