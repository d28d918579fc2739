// The reference's shards. Each loop first sums up its own elements, and this turns that into the whole line's summary.
#pragma once

#include <axisfold/detail/reference/lines.hpp>
#include <cstring>
#include <functional>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_VERSION {

namespace loops {

/// Before the gather, this leaves `own` at byte `First` of the line's part. After it, this merges all the ranks'.
template <std::size_t First = 0, class Summary, class Merge>
Summary over_ranks(const request& call, int64_t number, Summary own, Merge merge) {
  static_assert(First + sizeof(Summary) <= part_bytes(1));
  const auto& mine = call.options.shard;
  if (!mine) return own;
  const auto place_of = [&](int64_t rank) {
    return static_cast<char*>(mine->memory) + part_bytes(rank * call.lines() + number) + First;
  };
  if (call.options.is_before_gather) {
    std::memcpy(place_of(mine->rank), static_cast<const void*>(&own), sizeof own);
    return own;
  }
  Summary whole = own;
  for (int64_t rank = 0; rank < mine->ranks; ++rank) {
    std::memcpy(static_cast<void*>(&own), place_of(rank), sizeof own);
    whole = rank == 0 ? own : merge(whole, own);
  }
  return whole;
}

/// The same for a summary that adds up.
template <std::size_t First = 0, class Number>
Number over_ranks(const request& call, int64_t number, Number own) {
  return over_ranks<First>(call, number, own, std::plus<>{});
}

}  // namespace loops

}  // namespace AXISFOLD_THIS_VERSION
}  // namespace axisfold::detail
