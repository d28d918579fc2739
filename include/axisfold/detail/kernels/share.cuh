// A thread's share of a line: how it is read, once or twice, and how its outputs are written.
//
// A job that maps needs each element again when the line's result is known. So its fragments wait in shared memory.
// A share that does not fit there is read twice.
#pragma once

#include <axisfold/detail/kernels/job.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A cursor over held elements. They were put there in fragments of `Whole`, each with a word for its mask.
template <class Job, int Size, int Whole = Size>
class held_cursor {
 public:
  static constexpr int size = Size;

  /// `first` and `hop` count elements.
  AXISFOLD_DEVICE held_cursor(const held_shape& shape, int first, int hop)
      : shape_(shape),
        next_(shared_at<element>(shape.elements_at) + first),
        place_(static_cast<uint32_t>(first)),
        hop_(hop) {}

  AXISFOLD_DEVICE void advance(int steps) {
    next_ += steps * hop_;
    place_ += static_cast<uint32_t>(steps * hop_);
  }

  template <class Turn>
  AXISFOLD_DEVICE auto read(const Turn& wanted) const {
    return ready_for(wanted, [&](int k) {
      const uint32_t place = place_ + static_cast<uint32_t>(k * hop_);
      const auto elements =
          bit_cast<batch<element, Size>>(parts::of([&](int i) { return load_batch<part_size>(address_of(k, i)); }));
      if constexpr (Job::source_type::masks) {
        return as_masked(elements, kept_at(place) >> (Size == Whole ? 0 : place % Whole));
      }
      if constexpr (!Job::source_type::masks) return elements;
    });
  }

  template <class Cursor>
  AXISFOLD_DEVICE void copy_from(const Cursor& from, int count) const {
    from.copy_to(next_, hop_, count);
  }

  template <class Fragment>
  AXISFOLD_DEVICE void put(int step, const Fragment& x) const {
    const auto elements = bit_cast<parts>(as_masked(x).elements);
    AXISFOLD_UNROLL
    for (int i = 0; i < parts::size; ++i) store_batch(address_of(step, i), elements[i]);
    if constexpr (is_masked<Fragment>) {
      kept_at(place_ + static_cast<uint32_t>(step * hop_)) = static_cast<std::uint16_t>(x.kept);
    }
  }

 private:
  using element = typename Job::element;
  static constexpr bool has_pairs = Whole * int{sizeof(element)} == 2 * vector_bytes;
  static constexpr int part_size = has_pairs ? lesser(Size, Whole / 2) : Size;
  using parts = plain_batch<batch<element, part_size>, Size / part_size>;

  /// Where fragments are two vectors, a warp's access to one of those would use half of the banks. So all the first
  /// vectors come before all the second ones.
  [[nodiscard]] AXISFOLD_DEVICE element* address_of(int step, int part) const {
    if constexpr (has_pairs) {
      const uint32_t half = static_cast<uint32_t>(shape_.kept_at - shape_.elements_at) / (2 * vector_bytes);
      const uint32_t place = place_ + static_cast<uint32_t>(step * hop_);
      const uint32_t within = Size == Whole ? part * part_size : place % Whole;
      auto* vector = shared_at<vector_of<uint32_t>>(shape_.elements_at) + (place / Whole + within / (Whole / 2) * half);
      return reinterpret_cast<element*>(vector) + within % (Whole / 2);
    } else {
      return next_ + step * hop_;
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE std::uint16_t& kept_at(uint32_t place) const {
    return shared_at<std::uint16_t>(shape_.kept_at)[place / Whole];
  }

  const held_shape& shape_;
  element* next_;
  uint32_t place_;
  int hop_;
};

/// `make_cursor()` starts a read of the share. A turn from its slots has `HeldDepth` fragments, and any other `Depth`.
template <int HeldDepth, int Depth, bool Singly, class Job, class MakeCursor, class Slots, class Step>
struct share {
  const Job& job;
  MakeCursor make_cursor;
  step_range<Step> steps;
  Slots slots;
  uint32_t kept;  ///< The elements whose lines exist.

  /// Starts what needs no registers. This comes before any other load, so that it never waits for one.
  AXISFOLD_DEVICE void start() const {
    if constexpr (may_be_copied) {
      if (is_copied()) slots.copy_from(make_cursor(), steps.count);
    }
  }

  /// Calls `visit(loaded turn, its first step)` as it reads the started share, and holds it if the plan says so.
  template <class Visit>
  AXISFOLD_DEVICE void read(Visit visit) const {
    if constexpr (may_be_copied) {
      if (is_copied()) {
        await_copies();
        return read_slots(visit);
      }
    }
    if (std::is_empty_v<typename Job::state> && !is_held()) return;  // There is nothing to find out.
    constexpr int slow_depth = Job::maps || Depth < 8 ? 2 : 4;
    walk<Depth, Singly, slow_depth>(make_cursor(), steps, kept, [&](const auto& loaded, Step step) {
      if constexpr (Job::holds) {
        // Each fragment is held as the visitor asks for it, since a whole computed turn would not fit the registers.
        visit(loaded.passed_to([&](const auto& x, int k) {
          if (is_held()) slots.put(static_cast<int>(step) + k, x);
        }),
              step);
      } else {
        visit(loaded, step);
      }
    });
  }

  template <class Visit>
  AXISFOLD_DEVICE void read_again(Visit visit) const {
    if constexpr (Job::holds) {
      if (is_held()) return read_slots(visit);
    }
    // A fused call always holds its elements, but for a named strategy, whose steps are wide.
    if constexpr (!is_folded<typename Job::source_type> || sizeof(Step) == 8) {
      walk<lesser(Depth, Job::store_type::most_in_turn), Singly>(make_cursor(), steps, kept, visit);
    }
  }

 private:
  using cursor = decltype(std::declval<const MakeCursor&>()());
  static constexpr bool may_be_copied = Job::holds && is_tensor_cursor<cursor>;

  [[nodiscard]] AXISFOLD_DEVICE bool is_held() const { return job.planned.held.hop != 0; }
  [[nodiscard]] AXISFOLD_DEVICE bool is_copied() const { return is_held() && make_cursor().can_copy(); }

  template <class Visit>
  AXISFOLD_DEVICE void read_slots(Visit visit) const {
    walk_near<HeldDepth>(slots, {static_cast<int>(steps.count), static_cast<int>(steps.end_whole)}, visit);
  }
};

template <int HeldDepth, int Depth, bool Singly = false, class Job, class MakeCursor, class Slots, class Step>
AXISFOLD_DEVICE share<HeldDepth, Depth, Singly, Job, MakeCursor, Slots, Step> share_of(
    const Job& job, MakeCursor make_cursor, const step_range<Step>& steps, const Slots& slots, uint32_t kept = ~0U) {
  return {job, make_cursor, steps, slots, kept};
}

/// Adds a turn of one line. `places_of(k)` are the places of its k-th fragment.
template <class Accumulator, class Op, class Loaded, class PlacesOf>
AXISFOLD_DEVICE void fold_turn(Accumulator& running, const Op& op, const Loaded& loaded, PlacesOf places_of) {
  for_each_fragment(loaded, [&](const auto& x, int k) { accumulate(running, op, x, places_of(k)); });
}

/// Stores the outputs of a turn of one line. Those of its k-th fragment go to `address_of(k)`.
template <class Job, class Loaded, class PlacesOf, class AddressOf>
AXISFOLD_DEVICE void map_turn(const Job& job, const typename Job::result& result, const Loaded& loaded,
                              PlacesOf places_of, AddressOf address_of) {
  for_each_fragment(loaded, [&](const auto& x, int k) {
    const auto outputs = job.map(result, x, places_of(k));
    if constexpr (Loaded::size > 1) {
      store_batch(address_of(k), outputs);
    } else {
      AXISFOLD_UNROLL
      for (int i = 0; i < outputs.size; ++i) *address_of(k + i) = outputs[i];
    }
  });
}

/// Writes a lane's share of the outputs of elements that lengths cut off, in whole vectors where they are contiguous.
template <class Pointer, class Output, class Count>
AXISFOLD_DEVICE void fill_outputs(Pointer first, int64_t step, Count count, Output filler, int lane, int lanes) {
  int body_begin = 0;   // NOLINT(misc-const-correctness): they change for most types.
  int body_length = 0;  // NOLINT(misc-const-correctness)
  if constexpr (std::is_pointer_v<Pointer> && fits_words<Output> && std::is_same_v<Count, int>) {
    const aligned_split<Output> parts(first, step == 1 ? count : 0);
    const auto fillers = vector_of<Output>::of([&](int /*i*/) { return filler; });
    AXISFOLD_NO_UNROLL
    for (int v = lane; v < parts.batches; v += lanes) store_batch(first + parts.head + v * fillers.size, fillers);
    body_begin = parts.head;
    body_length = parts.batches * fillers.size;
  }
  AXISFOLD_NO_UNROLL
  for (Count i = lane; i < count - body_length; i += lanes) {
    first[(i < body_begin ? i : i + body_length) * step] = filler;
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
