// Weighing a task's candidates takes a few microseconds, which is as long as a small call runs. Programs repeat their
// shapes, so each thread remembers its recent plans. Planning is a pure function, so this changes no result.
#pragma once

#include <axisfold/detail/plan/planner.hpp>
#include <initializer_list>
#include <type_traits>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

/// Everything in a task, as bytes without padding.
class task_key {
 public:
  task_key() = default;

  /// A member that is added to one of these types breaks its binding here, and so cannot be forgotten.
  explicit task_key(const task& call) {
    const auto& [layout, traits, device, tuned, strategy, block_size, has_lengths, has_spare_words, scratch] = call;
    const auto& [multiprocessors, shared_bytes, cluster_blocks, pools, bulk_copies, overlaps, bandwidth, cache] =
        device;
    const auto& [element, state, accumulator, columns, register_elements, max_steps, atomic, output, result,
                 input_words, output_words, input_misalignment, output_misalignment, folded, strided_results,
                 loaded_operands, fetched, staged, prefers_last, cursors] = traits;
    append(tuned, strategy, block_size, has_lengths, has_spare_words, scratch);
    append(multiprocessors, shared_bytes, cluster_blocks, pools, bulk_copies, overlaps, bandwidth, cache);
    append(element, state, accumulator, columns, register_elements, max_steps, atomic, output, result, input_words,
           output_words, input_misalignment, output_misalignment, folded.length, folded.pitch, folded.misalignment);
    append(strided_results, loaded_operands, fetched, staged, prefers_last, cursors, layout.origin);
    auto mixed = static_cast<uint64_t>(int64_t{element} + int64_t{16} * state + int64_t{1024} * output);
    for (const axis_span& group : layout.groups()) {
      append(group.rank);
      for (int i = 0; i < group.rank; ++i) {
        append(group.axes[i].extent, group.axes[i].stride);
        mixed = (mixed + static_cast<uint64_t>(group.axes[i].extent)) * 0x9E3779B97F4A7C15;
      }
    }
    hash_ = static_cast<uint32_t>(mixed >> 32);
  }

  [[nodiscard]] uint32_t hash() const { return hash_; }
  bool operator==(const task_key& other) const {
    return size_ == other.size_ && std::memcmp(bytes_, other.bytes_, size_) == 0;
  }

 private:
  template <class... Values>
  void append(const Values&... values) {
    static_assert((std::has_unique_object_representations_v<Values> && ...));
    ((std::memcpy(bytes_ + size_, &values, sizeof values), size_ += sizeof values), ...);
  }

  unsigned char bytes_[sizeof(task) + (max_rank + 1) * sizeof(axis)] = {};
  std::size_t size_ = 0;
  uint32_t hash_ = 0;
};

/// What make_plan() returns.
inline std::optional<plan> recall_plan(const task& call) {
  struct memory {
    task_key key;
    std::optional<plan> planned;
  };
  constexpr uint32_t remembered = 32;
  thread_local memory recent[remembered];

  const task_key key(call);
  memory& slot = recent[key.hash() % remembered];
  if (!(slot.key == key)) slot = {key, make_plan(call)};
  return slot.planned;
}

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
