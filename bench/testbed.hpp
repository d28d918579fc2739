// One workload's memory on the GPU, and the method by which anything is checked and timed on it.
#pragma once

#include <functional>

#include "harness/gpu.hpp"
#include "kernels.hpp"
#include "typed_calls.hpp"

namespace bench {

/// Each tensor starts that far after the one before. An operand follows its input.
inline int64_t padded(int64_t bytes) { return axisfold::detail::round_up(bytes, 256); }

/// Some way to compute a workload.
struct contender {
  std::function<void(const harness::operands&, cudaStream_t)> enqueue;
  /// Brings its results into axisfold's form for the check. Not timed.
  std::function<void(const harness::operands&)> convert = {};
  bool writes_line_outputs = true;
};

class testbed {
 public:
  /// Throws if the workload does not fit in memory. Any earlier testbed loses its memory to this one.
  testbed(const workload& work, harness::stream_owner stream);

  /// The workload's call, with its lengths and a workspace.
  [[nodiscard]] const harness::call& what() const { return what_; }
  [[nodiscard]] int64_t bytes_moved() const { return read_bytes_ + written_bytes_; }
  [[nodiscard]] harness::operands operands(int64_t copy = 0) const;
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }

  /// axisfold itself, with the options in `what` and the workload's operands.
  void run(const harness::call& what, const harness::operands& memory, cudaStream_t stream) const;
  [[nodiscard]] contender library_call(const harness::call& what) const;

  /// Throws unless the contender's whole output is right.
  void check(const contender& it) const;
  /// Checks it, and returns the median time of a call, in seconds.
  double check_and_time(const contender& it);
  /// The same from a few calls, which may find their input in the cache. Calls that are not captured include the host.
  [[nodiscard]] double time_briefly(const contender& it, bool captured) const;
  double floor_seconds();

 private:
  [[nodiscard]] harness::operands expected() const {
    return {operands().x, operands(copies_).values, operands(copies_).indices};
  }
  void reset_outputs(const harness::operands& memory) const;
  void compute_expected();
  void check_sample_on_host(double position) const;
  [[nodiscard]] double time(const contender& it) const;
  [[nodiscard]] double time(const contender& it, int64_t calls, bool captured, bool flushes = false) const;

  harness::call what_;
  operand_form form_;
  bool is_one_of_many_;
  int64_t operand_at_;   ///< In bytes from the start of the input.
  int64_t span_bytes_;   ///< Of the input and the operand.
  int64_t value_bytes_;  ///< With the gaps of a pitch.
  int64_t index_bytes_;
  int64_t read_bytes_;  ///< Those of the sectors that the view touches.
  int64_t written_bytes_;
  int64_t copies_;
  unsigned char* inputs_;
  unsigned char* outputs_;
  std::optional<harness::device_array<int64_t>> lengths_;
  std::optional<harness::device_array<int>> offsets_;
  std::optional<line_inputs> line_inputs_;
  harness::stream_owner stream_;
  double floor_seconds_ = 0;
};

}  // namespace bench
