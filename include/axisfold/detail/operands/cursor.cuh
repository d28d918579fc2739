// A cursor gives a thread its fragments, which are evenly spaced along a line. A source makes one from a route:
//
//     auto cursor = source.cursor<Size>(route);
//     auto loaded = cursor.read(turn);   Starts all the loads of a turn, and waits for none.
//     loaded(k, kept);                   The k-th fragment. Only the elements in `kept` go to a caller's function.
//     cursor.advance(steps);
//
// One that `has_slow_loads` reads misaligned or strided operands too, which takes many registers. Where
// `cursor.is_quick(steps)` says that it has none of those, its turns may leave that code out.
#pragma once

#include <axisfold/detail/device/fragment.cuh>
#include <axisfold/detail/layout/problem.hpp>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// A route through one tensor, in its elements.
struct course {
  int64_t first;
  int64_t hop;      ///< From one fragment to the next.
  int64_t spacing;  ///< Within a fragment.
  int positions;    ///< The hop where the spacing is 1 and along the line, which takes fewer registers.
  bool is_across;

  /// How far the k-th fragment of a turn is from its first. One that the turn lacks is in the place of the first.
  template <class Turn>
  [[nodiscard]] AXISFOLD_DEVICE int64_t ahead(const Turn& wanted, int k) const {
    if (!wanted.has(k)) return 0;
    return wanted.step(k) * (Turn::is_quick && !is_across ? positions : hop);
  }
};

/// Where one thread's fragments are.
struct route {
  offsets line;
  int64_t pitch = 0;     ///< The input's stride along the line.
  int64_t position = 0;  ///< Of the first fragment.
  int hop = 0;           ///< The positions from one fragment to the next.

  // A fragment has consecutive positions, or else one position of the neighbouring lines from `column` on.
  bool is_across = false;
  int column = 0;
  uint32_t kept = ~0U;        ///< The elements that count. The others hang over an end of the row or segment,
  bool leaves_input = false;  ///< and at the first step or the last, perhaps over an end of the input.

  /// For a tensor in which the line starts at `origin`, and that has those strides along and across lines.
  [[nodiscard]] AXISFOLD_DEVICE course through(int64_t origin, int64_t along, int64_t across) const {
    return {origin + position * along + column * across, hop * along, is_across ? across : along, hop, is_across};
  }
  [[nodiscard]] AXISFOLD_DEVICE course through_input() const { return through(line.input(), pitch, 1); }
};

/// The fragments whose loads are in flight together. A partial turn has only `count` of them, and at least one.
/// Only such a turn may reach past an end of the input.
template <int Depth, bool Partial = false, bool Quick = false>
struct turn {
  static constexpr int depth = Depth;
  static constexpr bool is_partial = Partial;
  static constexpr bool is_quick = Quick;
  int count = Depth;

  [[nodiscard]] AXISFOLD_DEVICE bool has(int k) const { return !Partial || k == 0 || k < count; }
  /// How many steps the k-th fragment is ahead of the cursor.
  AXISFOLD_DEVICE static int step(int k) { return k; }
};

/// What a cursor has loaded, where nothing is left to compute.
template <class Fragments>
struct ready {
  Fragments fragments;

  AXISFOLD_DEVICE auto operator()(int k, uint32_t /*kept*/) const { return fragments[k]; }
};

/// That of `fragment(0)`, `fragment(1)` and so on, for a turn.
template <class Turn, class Fragment>
AXISFOLD_DEVICE auto ready_for(const Turn& /*wanted*/, Fragment fragment) {
  using fragments = plain_batch<decltype(fragment(0)), Turn::depth>;
  return ready<fragments>{fragments::of(fragment)};
}

/// `Depth` fragments of `Size` elements. Those that have to be computed are, each time that they are asked for.
template <int Size, int Depth, class Loaded>
struct loaded_turn {
  static constexpr int size = Size;
  static constexpr int depth = Depth;
  Loaded loaded;
  uint32_t kept;

  AXISFOLD_DEVICE auto operator[](int k) const { return loaded(k, kept); }

  AXISFOLD_DEVICE auto only(int k) const {
    const auto fragment = ready_for(turn<1>{}, [&](int /*k*/) { return (*this)[k]; });
    return loaded_turn<Size, 1, std::decay_t<decltype(fragment)>>{fragment, kept};
  }

  /// The same turn, which also calls `see(fragment, k)` for each one that is asked for.
  template <class See>
  AXISFOLD_DEVICE auto passed_to(See see) const {
    const auto seen = [this, see](int k, uint32_t /*kept*/) {
      const auto x = (*this)[k];
      see(x, k);
      return x;
    };
    return loaded_turn<Size, Depth, std::decay_t<decltype(seen)>>{seen, kept};
  }

  /// The same turn, computed once and for all.
  AXISFOLD_DEVICE auto computed() const {
    const auto fragments = ready_for(turn<Depth>{}, [&](int k) { return (*this)[k]; });
    return loaded_turn<Size, Depth, std::decay_t<decltype(fragments)>>{fragments, kept};
  }
};

template <class Cursor, class Turn>
AXISFOLD_DEVICE auto read_turn(const Cursor& cursor, const Turn& wanted, uint32_t kept = ~0U) {
  return loaded_turn<Cursor::size, Turn::depth, decltype(cursor.read(wanted))>{cursor.read(wanted), kept};
}

/// Reads the element at `position` in a line, as a fragment of one.
template <class Source>
AXISFOLD_DEVICE auto read_one(const Source& source, const offsets& line, int64_t pitch = 0, int64_t position = 0) {
  return read_turn(source.template cursor<1>(route{line, pitch, position}), turn<1>{})[0];
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
