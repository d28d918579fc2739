// The one argument of a selection's kernels, and how it is made from a call's input.
#pragma once

#include <axisfold/detail/device/exp_sum.cuh>
#include <axisfold/detail/kernels/job.cuh>
#include <axisfold/detail/operands/computed.cuh>
#include <axisfold/detail/select/item.cuh>
#include <axisfold/detail/select/launch.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Stands for the operator of a selection that needs no sum of exponentials.
struct no_exp_sum {
  struct state {};
  struct accumulator {
    AXISFOLD_DEVICE explicit accumulator(const no_exp_sum& /*op*/) {}
    template <class Batch>
    AXISFOLD_DEVICE static void add(const no_exp_sum& /*op*/, const Batch& /*x*/, const places& /*at*/) {}
    AXISFOLD_DEVICE static state total(const no_exp_sum& /*op*/, const ruler& /*from*/, int /*slot*/) { return {}; }
  };

  AXISFOLD_DEVICE static no_exp_sum for_line(int64_t /*number*/) { return {}; }
};

/// `Task` holds the operation's own arguments.
template <class Source, class ExpSum, class Task, bool HasSegments>
struct selection_job : selection_schedule {
  using stored = stored_of<Source>;
  using format = typename Source::element;
  using key = word_of<format>;
  using real = real_of<format>;
  using exp_sum_type = ExpSum;

  static constexpr bool has_segments = HasSegments;
  static constexpr bool masks = Source::masks;
  static constexpr bool is_plain = std::is_same_v<Source, input_source<format>>;
  static constexpr bool has_exp_sum = !std::is_same_v<ExpSum, no_exp_sum>;
  /// A unit is a vector of the input, unless that would load to less than a word, or to more than two vectors.
  static constexpr auto unit_elements = static_cast<int>(
      floor_power_of_two(clamp(per_vector<stored>, greater(per_word<format>, 2), 2 * per_vector<format>)));
  static constexpr int turn_units = unit_elements > per_vector<format> ? 2 : 4;

  /// An order has its keys on top of their words.
  static constexpr int key_shift = bit_patterns<format>::top_shift;
  static constexpr key greatest_key = ~key{0} >> key_shift;

  order<format> rule;
  key least_key;  ///< An element with a lower key does not count.
  ExpSum exponentials;
  Source source;
  Task task;

  [[nodiscard]] AXISFOLD_DEVICE int64_t ordinal_of_thread() const {
    return first_line + int64_t{blockIdx.x} * planned.lines_per_block() + (thread_in_block() >> planned.lane_shift);
  }

  /// Here lines are counted in the order of memory.
  [[nodiscard]] AXISFOLD_DEVICE offsets line_at(int64_t ordinal) const { return lines.locate(origin, ordinal); }

  /// Finding it again is quicker than keeping it in registers, which would be spilled.
  [[nodiscard]] AXISFOLD_DEVICE offsets line_of_thread() const { return line_at(opaque(ordinal_of_thread())); }

  AXISFOLD_DEVICE auto exponentials_of(const offsets& line) const {
    return exponentials.for_line(HasSegments ? line.part() : line.number());
  }

  [[nodiscard]] AXISFOLD_DEVICE key key_of(format element) const {
    return rule.keys(bit_cast<bits_of<format>>(element)) & greatest_key;
  }
  [[nodiscard]] AXISFOLD_DEVICE format element_with(key some) const { return rule.element(some << key_shift); }
  [[nodiscard]] AXISFOLD_DEVICE real real_of_key(key some) const { return to_real(element_with(some)); }
  AXISFOLD_DEVICE static item<key> greatest_item() { return item<key>::at(greatest_key, 0); }

  template <class Line>
  [[nodiscard]] AXISFOLD_DEVICE bool needs_sums(const Line& line) const {
    return has_exp_sum && planned.has_sums && task.needs_sums(line);
  }

  /// The part of the scratch that has a line's summaries.
  [[nodiscard]] AXISFOLD_DEVICE key* scratch_of(int64_t ordinal) const {
    return reinterpret_cast<key*>(static_cast<unsigned char*>(scratch) + ordinal * planned.summary_bytes);
  }
};

/// `x` is a pointer to a format, or is computed as one.
template <bool HasSegments = false, class Input, class ExpSum, class Task>
auto make_selection_job(const request& call, const Input& x, const order<element_of<Input>>& rule,
                        word_of<element_of<Input>> least_key, const ExpSum& exponentials, const Task& task) {
  const auto source = source_maker(call).source_of(x);
  return selection_job<std::decay_t<decltype(source)>, ExpSum, Task, HasSegments>{{},           rule,   least_key,
                                                                                  exponentials, source, task};
}

template <class Job>
failure launch_selection(selection_kernels& kernels, Job& work, const selection_needs& needs, const request& call,
                         cudaStream_t stream) {
  selection_task sizes{needs};
  sizes.element_bytes = sizeof(typename Job::stored);
  sizes.unit_elements = Job::unit_elements;
  sizes.turn_units = Job::turn_units;
  sizes.key_bytes = sizeof(typename Job::key);
  work.source.follow(lay_out_lines(call, work, sizes));
  return launch_selection(kernels, call, sizes, &work, work, stream);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
