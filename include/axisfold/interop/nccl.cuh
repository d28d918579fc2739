// One call for a reduced axis that is split across GPUs, through NCCL. No other header includes NCCL.
#pragma once

#include <axisfold/detail/device/require_cuda.cuh>
#include <axisfold/detail/hide_macros.hpp>
// Those two come first, to keep windows.h's macros and an unfit compiler away from what follows.
#include <nccl.h>

#include <axisfold/axisfold.cuh>
#include <thread>

namespace axisfold {

/// Runs before_gather, one ncclAllGather in place on the call's stream, and after_gather. It can be captured.
///
/// The shard has the communicator's rank and count. A failure of NCCL is a cuda_error with NCCL's text. Do not call
/// between ncclGroupStart and ncclGroupEnd, which would put the gather off until after the last step.
struct all_gather : detail::shard_option {
  all_gather(const shard& mine, ncclComm_t communicator) : shard_option(mine), communicator(communicator) {}

  ncclComm_t communicator;
};

namespace detail {
inline namespace AXISFOLD_THIS_BUILD {

inline failure check_nccl(const char* call, ncclResult_t code) {
  if (code == ncclSuccess) return {};
  return fail({"axisfold::", call, ": NCCL failed: ", ncclGetErrorString(code), ". ", ncclGetLastError(nullptr)},
              cudaErrorUnknown);
}

/// Waits until a communicator that does not block has enqueued its work. One that has failed or been aborted says so.
inline failure await_communicator(const char* call, ncclComm_t communicator) {
  for (ncclResult_t state = ncclSuccess;; std::this_thread::yield()) {
    AXISFOLD_TRY(check_nccl(call, ncclCommGetAsyncError(communicator, &state)));
    if (state != ncclInProgress) return check_nccl(call, state);
  }
}

inline failure check_gather(const char* call, const all_gather& given) {
  if (given.communicator == nullptr) {
    return misuse(call, "the communicator is null; expected one that has been neither aborted nor destroyed");
  }
  int rank = 0;
  int ranks = 0;
  AXISFOLD_TRY(await_communicator(call, given.communicator));
  AXISFOLD_TRY(check_nccl(call, ncclCommUserRank(given.communicator, &rank)));
  AXISFOLD_TRY(check_nccl(call, ncclCommCount(given.communicator, &ranks)));
  if (rank == given.mine.rank && ranks == given.mine.ranks) return {};
  return misuse(call, "the shard is rank ", given.mine.rank, " of ", given.mine.ranks,
                "; expected the communicator's rank ", rank, " of ", ranks);
}

inline failure gather_parts(const char* call, const all_gather& given, std::size_t bytes, cudaStream_t stream) {
  const void* own = static_cast<char*>(given.mine.memory) + static_cast<std::size_t>(given.mine.rank) * bytes;
  const ncclResult_t code =
      ncclAllGather(own, given.mine.memory, bytes, ncclUint8, given.communicator, for_driver(stream));
  return code == ncclInProgress ? await_communicator(call, given.communicator) : check_nccl(call, code);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace detail
}  // namespace axisfold

#include <axisfold/detail/restore_macros.hpp>
