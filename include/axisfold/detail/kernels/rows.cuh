// The kernel for contiguous lines. Each piece of a line gets a group of threads, and is a body of aligned vectors
// between the loose elements at its two ends.
#pragma once

#include <axisfold/detail/kernels/merge.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// One thread's place in the work.
struct assignment {
  offsets line;
  segment piece;
  segment counted;
  int lane;
  int lanes;
  int group;  ///< Which of the block's groups the thread is in.
};

/// With `Invariant`, vectors are counted from the piece's first element, and are gathered where that leaves them
/// misaligned. A thread's share and its order are then the same wherever the line lies.
template <class Job, bool Invariant>
class row_walker {
 public:
  using op_type = typename Job::op_type;
  using element = typename Job::element;
  using vector = vector_of<element>;

  AXISFOLD_DEVICE row_walker(const Job& job, const assignment& mine)
      : job_(job),
        mine_(mine),
        start_(job.source.address(mine.line.input() + mine.piece.begin)),
        parts_(Invariant ? nullptr : start_, static_cast<int>(mine.counted.end - mine.counted.begin)) {}

  [[nodiscard]] AXISFOLD_DEVICE typename Job::state fold(const op_type& op) const {
    // This load comes first, so that it arrives together with the body.
    const bits first_loose = mine_.lane < parts_.loose ? loose_bits(mine_.lane) : bits{};
    if (is_held()) {
      AXISFOLD_NO_UNROLL
      for (int v = mine_.lane; v < parts_.vectors; v += mine_.lanes) {
        is_misaligned() ? void(held()[v] = gathered<vector>(v)) : copy_async(held() + v, streamed() + v);
      }
      group_copies();
      await_copies<0>();
      __syncwarp();  // map() may read vectors that other lanes copied.
    }

    vector_accumulator_of<op_type> running(op);
    for_each_unit<vector>(op, [&](const auto& stored, const places& at) { running.add(op, stored, at); });
    auto total = running.total(op, body_ruler(), 0);

    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < parts_.loose; i += mine_.lanes) {
      const auto stored = bit_cast<element>(i == mine_.lane ? first_loose : loose_bits(i));
      const places at{body_ruler(), parts_.loose_index(i) - parts_.head};
      total = op.combine(total, op.lift(stored, at.index(0)));
    }
    return total;
  }

  AXISFOLD_DEVICE void map(const op_type& op, const typename Job::result& result) const {
    const int64_t step = job_.layout.reduced.axes[0].stride.output();
    auto* output = job_.store.data + mine_.line.output() + mine_.piece.begin * step;
    auto* body = output + parts_.head * step;

    // A thread stores at most a vector at a time, so that a warp's store fills its sectors.
    using stored_output = typename Job::store_type::output;
    using unit = word_batch<element, clamp(per_vector<stored_output>, per_word<element>, vector::size)>;
    using outputs = batch<stored_output, unit::size>;
    if (step == 1 && reinterpret_cast<std::uintptr_t>(body) % alignof(outputs) == 0) {
      for_each_unit<unit>(op, [&](const auto& stored, const places& at) {
        store_batch(body + at.first, job_.map(result, stored, at));
      });
    } else {
      const auto* elements = reinterpret_cast<const element*>(is_held() ? held() : streamed());
      in_batches(mine_.lane, parts_.vectors * vector::size, mine_.lanes, [&](int first, auto count) {
        const auto stored =
            batch<element, decltype(count)::value>::of([&](int i) { return elements[first + i * mine_.lanes]; });
        AXISFOLD_UNROLL
        for (int i = 0; i < stored.size; ++i) {
          const int offset = first + i * mine_.lanes;
          body[offset * step] = job_.map_one(result, stored[i], {body_ruler(), offset});
        }
      });
    }

    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < parts_.loose; i += mine_.lanes) {
      const int offset = parts_.loose_index(i);
      output[offset * step] = job_.map_one(result, start_[offset], {body_ruler(), offset - parts_.head});
    }
    const int counted = parts_.vectors * vector::size + parts_.loose;
    const int removed = static_cast<int>(mine_.piece.end - mine_.piece.begin) - counted;
    if (removed > 0) fill(output + counted * step, step, removed);
  }

 private:
  using bits = bits_of<element>;

  /// The loads that a thread has in flight. With more, these jobs would spill registers.
  static constexpr int accumulator_bytes = sizeof(typename op_type::accumulator);
  static constexpr bool is_heavy = sizeof(element) == 8
                                       ? Job::maps || accumulator_bytes > vector_bytes
                                       : Job::maps && (op_type::has_load_step || accumulator_bytes > 2 * vector_bytes);
  static constexpr int depth = is_heavy ? 2 : 4;

  /// Whether the piece waits in shared memory until its line's result is known, so that it is read only once.
  [[nodiscard]] AXISFOLD_DEVICE bool is_held() const { return Job::maps && job_.planned.held_vectors != 0; }

  [[nodiscard]] AXISFOLD_DEVICE bool is_misaligned() const { return Invariant && misalignment_of(start_) != 0; }

  template <class Unit>
  [[nodiscard]] AXISFOLD_DEVICE Unit gathered(int v) const {
    return Unit::of([&](int i) { return start_[v * Unit::size + i]; });
  }

  [[nodiscard]] AXISFOLD_DEVICE ruler body_ruler() const {
    return job_.ruler_at(mine_.line, mine_.piece.begin + parts_.head);
  }

  [[nodiscard]] AXISFOLD_DEVICE bits loose_bits(int i) const {
    return reinterpret_cast<const bits*>(start_)[parts_.loose_index(i)];
  }

  [[nodiscard]] AXISFOLD_DEVICE const vector* streamed() const {
    return reinterpret_cast<const vector*>(start_ + parts_.head);
  }

  [[nodiscard]] AXISFOLD_DEVICE vector* held() const {
    return shared_at<vector>(merge_shared_bytes(sizeof(typename Job::state))) + mine_.group * job_.planned.held_vectors;
  }

  /// Writes the outputs of elements that do not count, in whole vectors where they are contiguous.
  template <class Output>
  AXISFOLD_DEVICE void fill(Output* first, int64_t step, int count) const {
    const Output filler = job_.store.filler();
    int body_begin = 0;   // NOLINT(misc-const-correctness): they change for most types.
    int body_length = 0;  // NOLINT(misc-const-correctness)
    if constexpr (fits_words<Output>) {
      const vector_split parts(first, step == 1 ? count : 0);
      const auto fillers = vector_of<Output>::of([&](int /*i*/) { return filler; });
      AXISFOLD_NO_UNROLL
      for (int v = mine_.lane; v < parts.vectors; v += mine_.lanes) {
        store_batch(first + parts.head + v * fillers.size, fillers);
      }
      body_begin = parts.head;
      body_length = parts.vectors * fillers.size;
    }
    AXISFOLD_NO_UNROLL
    for (int i = mine_.lane; i < count - body_length; i += mine_.lanes) {
      first[(i < body_begin ? i : i + body_length) * step] = filler;
    }
  }

  /// Calls `visit(unit, places)` for the thread's share of the body. A unit is a vector, or a part of one.
  template <class Unit, class Visit>
  AXISFOLD_DEVICE void for_each_unit([[maybe_unused]] const op_type& op, Visit visit) const {
    const auto places_of = [&](int v) { return places{body_ruler(), v * Unit::size}; };
    const auto visit_at = [&](const auto& loaded, int v) { visit(loaded, places_of(v)); };
    const auto held_unit = [&](int v) { return Unit(reinterpret_cast<const Unit*>(held())[v]); };
    const int units = parts_.vectors * (vector::size / Unit::size);

    if constexpr (Invariant) {
      const auto gather = [&](const Unit* /*from*/, int v) { return gathered<Unit>(v); };
      if (is_misaligned() && !is_held()) return in_turns<Unit, 2>(units, gather, visit_at);
    }
    if constexpr (op_type::has_load_step) {
      // A job that maps holds all but the longest rows. The choice stays out of the loop, where it would make the
      // operands' loads wait for each other.
      if (is_held() == Job::maps && op.template can_fetch<Unit::size>(places_of(0))) {
        // More than eight vectors in flight, over all operands, would not fit the registers.
        constexpr int fitting = 8 * vector_bytes / (Unit::size * greater(op_type::fetched_bytes, 1));
        const auto fetch = [&](const Unit* from, int v) {
          return op.fetch(Job::maps ? held_unit(v) : load_once(from), {places_of(v)});
        };
        return in_turns<Unit, clamp(fitting, 1, depth)>(units, fetch, visit_at);
      }
    }
    const auto load = [](const Unit* from, int /*v*/) { return load_once(from); };
    // Here a load step waits for each of its operands in turn, and more loads would only spill registers.
    if (!is_held()) return in_turns<Unit, op_type::has_load_step ? 2 : depth>(units, load, visit_at);
    AXISFOLD_NO_UNROLL
    for (int v = mine_.lane; v < units; v += mine_.lanes) visit_at(held_unit(v), v);
  }

  /// Calls `visit(load(address, v), v)` for each unit v of the thread's, with `Depth` loads in flight.
  template <class Unit, int Depth, class Load, class Visit>
  AXISFOLD_DEVICE void in_turns(int units, Load load, Visit visit) const {
    const auto* body = reinterpret_cast<const Unit*>(streamed());
    using in_flight = plain_batch<decltype(load(body, 0)), Depth>;
    const int lanes = mine_.lanes;
    int first = mine_.lane;
    // The whole group takes the same number of turns, because lanes that parted would wait for each other's loads.
    AXISFOLD_NO_UNROLL
    for (int left = units; left >= Depth * lanes; left -= Depth * lanes, first += Depth * lanes) {
      // The address adds its two terms in turn. From their sum, the compiler makes the last loads late.
      const auto loaded = in_flight::of([&](int i) { return load(body + first + i * lanes, first + i * lanes); });
      AXISFOLD_UNROLL
      for (int i = 0; i < Depth; ++i) visit(loaded[i], first + i * lanes);
    }
    if (first >= units) return;
    // The tail's addresses are clamped and all its loads are made, since a branch here would serialize them. Of held
    // units, only the thread's own are sure to have arrived.
    const auto loaded = in_flight::of([&](int i) {
      const bool stays_own = op_type::has_load_step && is_held() && first + i * lanes >= units;
      const int v = stays_own ? first : lesser(first + i * lanes, units - 1);
      return load(body + v, v);
    });
    // The last is used first. Otherwise the compiler would put its load off until the first had arrived. But that order
    // depends on `Depth`, which an invariant one must not.
    AXISFOLD_UNROLL
    for (int turn = 0; turn < Depth; ++turn) {
      const int i = Invariant ? turn : Depth - 1 - turn;
      if (first + i * lanes < units) visit(loaded[i], first + i * lanes);
    }
  }

  const Job& job_;
  assignment mine_;
  const element* start_;
  vector_split<element> parts_;
};

template <class Job, bool Invariant = false>
__global__ void AXISFOLD_ANY_BLOCK_SIZE rows_kernel(const __grid_constant__ Job job) {
  const plan& planned = job.planned;
  const bool clustered = planned.meet == meeting::cluster;
  if (clustered) cluster_announce();

  const auto [band, piece] = planned.pieces.divide(job.block_number());
  const auto [group, lane] = planned.lanes.divide(threadIdx.x);
  const int64_t first_line = (job.first_band + band) * planned.lines_per_block;
  const auto last_group = static_cast<int>(lesser<int64_t>(job.layout.lines - first_line, max_block_size)) - 1;
  const offsets line = job.layout.template line_at<true>(first_line + lesser(group, last_group), 0);
  segment positions = job.piece_at(piece);
  // Groups past the last line have no elements, but they stay, because a merge needs every thread.
  if (group > last_group) positions.end = positions.begin;

  // Whatever can be worked out while an earlier kernel ends comes before the wait for that kernel.
  if (job.lengths.data != nullptr) await_earlier_kernels();
  const row_walker<Job, Invariant> walker(job,
                                          {line, positions, job.counted(positions, line), lane, planned.lanes, group});
  await_earlier_kernels();
  const auto op = job.op.for_line(line.number());

  const audience needs = Job::maps ? audience::everyone : audience::first_warp;
  auto total = job.only_maps()
                   ? job.total_of(line)
                   : merge_group(op, walker.fold(op), planned.lanes, clustered ? audience::first_warp : needs);
  if (clustered) total = merge_cluster(op, total, piece, planned.pieces, needs);

  if (group > last_group) return;
  if (job.defers()) {
    if (lane == 0) job.defer(line, piece, total);
  } else if constexpr (Job::maps) {
    walker.map(op, job.finish(op, total, line));
  } else {
    if (lane == 0 && piece == 0) job.write(job.finish(op, total, line), line);
  }
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
