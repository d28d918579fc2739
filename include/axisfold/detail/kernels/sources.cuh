// Where a kernel's elements come from. A source reads one element, or stages a tile into shared memory.
#pragma once

#include <axisfold/detail/kernels/runs.cuh>
#include <axisfold/detail/layout/domain.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// For a job whose operator needs no memory. Its odd size leaves it to the one kernel that takes any element.
struct empty_source {
  struct element {
    char unused[3];
  };
  static constexpr bool folds = false;

  AXISFOLD_DEVICE static element read(int64_t /*offset*/) { return {}; }
  AXISFOLD_DEVICE static empty_source from(int64_t /*offset*/) { return {}; }
  static int misalignment(int64_t /*byte*/) { return 0; }
};

/// The caller's tensor.
template <class T>
struct tensor_source {
  using element = T;
  static constexpr bool folds = false;

  const T* data;
  int64_t span_begin;  ///< In bytes from `data`. Nothing outside the span is read.
  int64_t span_end;

  static tensor_source of(const T* data, const domain& elements) {
    constexpr int64_t element_bytes = sizeof(T);
    return {data, elements.lowest * element_bytes, (elements.highest + 1) * element_bytes};
  }

  [[nodiscard]] AXISFOLD_DEVICE const T* address(int64_t offset) const { return data + offset; }

  [[nodiscard]] AXISFOLD_DEVICE T read(int64_t offset) const { return data[offset]; }

  /// Whether all of `count` elements are within the span.
  [[nodiscard]] AXISFOLD_DEVICE bool spans(const T* first, int count) const {
    const int64_t byte = (first - data) * int64_t{sizeof(T)};
    return byte >= span_begin && byte + count * int64_t{sizeof(T)} <= span_end;
  }

  /// A source to read from, whose offset 0 is that one.
  [[nodiscard]] AXISFOLD_DEVICE tensor_source from(int64_t offset) const { return {data + offset, 0, 0}; }

  [[nodiscard]] AXISFOLD_HOST_DEVICE int misalignment(int64_t byte) const {
    return static_cast<int>((reinterpret_cast<std::uintptr_t>(data) + static_cast<uint64_t>(byte)) % vector_bytes);
  }

  AXISFOLD_DEVICE static void prepare(const tile_shape& shape) {
    if (!shape.bulk) return;
    if (thread_in_block() < 2) bulk_barrier_init(barrier_of(thread_in_block()), shape.bulk_issuers);
    __syncthreads();
  }

  /// Starts copying a stage. `turn` counts the block's requests, of which two may be on their way.
  template <class Runs>
  AXISFOLD_DEVICE void request(const Runs& tile, const tile_shape& shape, int turn) const {
    copy(tile, shape, turn);
    if (!shape.bulk) return group_copies();
    if (bulk_issuer() < shape.bulk_issuers) bulk_barrier_arrive(barrier_of(turn));
  }

  /// Starts copying runs that are to arrive with that turn's request, which has to follow.
  template <class Runs>
  AXISFOLD_DEVICE void copy(const Runs& tile, const tile_shape& shape, int turn) const {
    if (shape.bulk) return copy_in_bulk(tile, shape.bulk_issuers, barrier_of(turn));
    tile.template for_each_unit<vector_bytes, true>([&](int to, int64_t from) {
      if (from >= span_begin && from + vector_bytes <= span_end) {
        copy_async(shared_at<void>(to), bytes() + from);
      } else {
        copy_within_span(to, from);
      }
    });
  }

  /// When this returns, the whole block can read that turn's stage.
  AXISFOLD_DEVICE static void await(const tile_shape& shape, int turn, bool next_is_requested) {
    if (shape.bulk) return bulk_barrier_wait(barrier_of(turn), turn / 2);
    next_is_requested ? await_copies<1>() : await_copies<0>();
    __syncthreads();
  }

 private:
  [[nodiscard]] AXISFOLD_DEVICE const unsigned char* bytes() const {
    return reinterpret_cast<const unsigned char*>(data);
  }

  AXISFOLD_DEVICE static uint64_t* barrier_of(int turn) { return shared_at<uint64_t>(0) + (turn & 1); }

  /// Copies an element at a time, for the two vectors that hang over the span's ends.
  AXISFOLD_DEVICE void copy_within_span(int to, int64_t from) const {
    AXISFOLD_NO_UNROLL
    for (int i = 0; i < vector_bytes; i += static_cast<int>(sizeof(T))) {
      if (from + i < span_begin || from + i >= span_end) continue;
      *shared_at<T>(to + i) = *reinterpret_cast<const T*>(bytes() + from + i);
    }
  }

  template <class Runs>
  AXISFOLD_DEVICE void copy_in_bulk(const Runs& tile, int issuers, uint64_t* barrier) const {
    const int issuer = bulk_issuer();
    if (issuer >= issuers) return;
    AXISFOLD_NO_UNROLL
    for (int run = issuer; run < tile.count; run += issuers) {
      const run_start start = tile.start_of(run);
      const int lead = start.to & (vector_bytes - 1);
      int to = start.to - lead;
      int64_t from = start.from - lead;
      int size = (lead + tile.bytes + vector_bytes - 1) & -vector_bytes;
      if (from + size > span_end) {
        size -= vector_bytes;
        copy_within_span(to + size, from + size);
        bulk_fence();
      }
      if (from < span_begin && size > 0) {
        copy_within_span(to, from);
        bulk_fence();
        to += vector_bytes;
        from += vector_bytes;
        size -= vector_bytes;
      }
      if (size > 0) bulk_copy(barrier, shared_at<void>(to), bytes() + from, size);
    }
  }
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
