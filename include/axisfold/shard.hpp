// The options for a reduced axis that is split across GPUs. Plain C++.
//
// A call runs twice on each rank, with the same arguments: with before_gather, and after an all-gather of the shard's
// memory, with after_gather. interop/nccl.cuh makes those three steps one call.
#pragma once

#include <axisfold/options.hpp>

namespace axisfold {

/// One rank's stretch of the reduced axis, or of the outermost of several. It may have any length, 0 too.
///
/// Indices, coordinates, targets and counts are those of the whole line. Operands, lengths and masks describe the
/// rank's own elements.
struct shard {
  /// `offset` is the index that the rank's first element has in the whole line. `memory` is on the device, is aligned
  /// to 8 bytes, and has part_bytes(lines) for each of the ranks, in their order.
  constexpr shard(detail::integer rank, detail::integer ranks, detail::integer offset, void* memory)
      : rank(rank.value), ranks(ranks.value), offset(offset.value), memory(memory) {}

  std::int64_t rank;
  std::int64_t ranks;
  std::int64_t offset;
  void* memory;
};

inline namespace AXISFOLD_THIS_VERSION {

/// The bytes that each rank adds to the all-gather, for a call with so many lines. They are opaque and hold no
/// pointers. Only the same call of the same version can read them.
constexpr std::size_t part_bytes(detail::integer lines) { return 64 * static_cast<std::size_t>(lines.value); }

}  // namespace AXISFOLD_THIS_VERSION

namespace detail {

/// The base of the options that hold a shard.
struct shard_option : option {
  constexpr explicit shard_option(const shard& mine) : mine(mine) {}

  shard mine;
};

}  // namespace detail

/// The call writes the rank's part of the shard's memory, and nothing else.
struct before_gather : detail::shard_option {
  using shard_option::shard_option;
};

/// The call merges all the parts in the order of the ranks, and then does what it would do on the whole line. Every
/// rank gets the same results for each line, and the outputs of its own elements.
struct after_gather : detail::shard_option {
  using shard_option::shard_option;
};

}  // namespace axisfold
