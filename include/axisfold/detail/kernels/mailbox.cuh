// How the blocks of a cluster hand each other their states. Each sends its own to all, so none reads the memory of a
// block that may have left.
//
// Plain stores and a cluster barrier would be simpler. But that barrier's fence waits for the whole memory system,
// which costs a long softmax a tenth of its speed on an H200.
#pragma once

#include <axisfold/detail/device/batch.cuh>
#include <axisfold/detail/device/threads.cuh>
#include <axisfold/detail/plan/plan.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Its mbarrier comes first in shared memory, and then the slots. Every thread of the cluster calls open(), then
/// await_open() before any send(), and then receive().
template <class State>
class mailbox {
 public:
  AXISFOLD_DEVICE explicit mailbox(int first_byte) : mbarrier_(shared_at<uint64_t>(first_byte)) {}

  AXISFOLD_DEVICE void open() const {
    if (thread_in_block() == 0) init_mbarrier(mbarrier_);
    cluster_arrive();
  }
  AXISFOLD_DEVICE static void await_open() { cluster_wait(); }

  /// Some lanes share the work of putting one state into that slot of all the blocks.
  AXISFOLD_DEVICE void send(const State& state, int slot, int lane, int lanes, int blocks) const {
    words sent{};
    memcpy(sent.at, static_cast<const void*>(&state), sizeof(State));
    AXISFOLD_NO_UNROLL
    for (int block = lane; block < blocks; block += lanes) {
      AXISFOLD_UNROLL
      for (int i = 0; i < words::size; ++i) send_word(sent[i], slots()[slot].at + i, mbarrier_, block);
    }
  }

  /// Waits until that many slots are filled.
  AXISFOLD_DEVICE void receive(int count) const {
    if (thread_in_block() == 0) expect_bytes(mbarrier_, count * int{sizeof(words)});
    await_bytes(mbarrier_);
  }

  AXISFOLD_DEVICE State operator[](int slot) const { return *reinterpret_cast<const State*>(slots() + slot); }

 private:
  using words = plain_batch<uint32_t, ceil_div<int>(sizeof(State), 4)>;

  [[nodiscard]] AXISFOLD_DEVICE words* slots() const {
    return reinterpret_cast<words*>(reinterpret_cast<char*>(mbarrier_) + max_state_alignment);
  }

  uint64_t* mbarrier_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
