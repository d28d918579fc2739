// Puts a load step in front of any operator. The result is an operator again, so no geometry knows of either.
#pragma once

#include <axisfold/detail/operands/load_step.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The operator for one line. Its result remembers that line, since the store step may load elements again.
template <class Step, class Op>
struct line_loading : default_hooks<line_loading<Step, Op>> {
  using state = typename Op::state;
  static constexpr int max_steps = Op::max_steps;
  static constexpr bool combines_atomically = Op::combines_atomically;
  static constexpr bool has_load_step = true;
  static constexpr int fetched_bytes = Step::fetched_bytes;

  const Step* step;  ///< It stays in the kernel's argument.
  typename Step::line line;
  Op op;

  [[nodiscard]] AXISFOLD_DEVICE state identity() const { return op.identity(); }
  [[nodiscard]] AXISFOLD_DEVICE state combine(const state& a, const state& b) const { return op.combine(a, b); }
  AXISFOLD_DEVICE static uint64_t to_atomic(const state& total) { return Op::to_atomic(total); }
  [[nodiscard]] AXISFOLD_DEVICE state from_atomic(uint64_t merged) const { return op.from_atomic(merged); }

  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE state combine_team(const state& mine, const Team& team) const {
    return op.combine_team(mine, team);
  }

  /// Whether `fetch` takes the batches of that size from these places on.
  template <int Count>
  [[nodiscard]] AXISFOLD_DEVICE bool can_fetch(const places& at) const {
    return at.are_consecutive() && step->template has_aligned_runs<Count>(line, at.first_consecutive());
  }

  /// Starts a batch's reads, so that those of several overlap. The result can stand wherever the batch can.
  template <class Batch>
  AXISFOLD_DEVICE auto fetch(const Batch& stored, const aligned_places& at) const {
    return step->fetch(stored, line, at);
  }

  /// The same for each batch in turn of a walk through a tile.
  AXISFOLD_DEVICE auto fetcher(const staged_places& from) const {
    return [this, cursors = step->cursors_at(line, from)](const auto& stored, const auto& at) mutable {
      return step->fetch(stored, cursors, at);
    };
  }

  template <class T>
  [[nodiscard]] AXISFOLD_DEVICE state lift(const T& stored, int64_t index) const {
    return lift_batch(batch_of_one(stored), {{index}});
  }

  template <class Batch>
  [[nodiscard]] AXISFOLD_DEVICE state lift_batch(const Batch& stored, const places& at) const {
    return op.lift_batch(step->load(stored, line, at), at);
  }

  [[nodiscard]] AXISFOLD_DEVICE pair_of<result_of<Op>, typename Step::line> finish(const state& total,
                                                                                   int64_t count) const {
    return {op.finish(total, count), line};
  }

  template <class Inner>
  struct accumulator_around {
    Inner inner;

    AXISFOLD_DEVICE explicit accumulator_around(const line_loading& outer) : inner(outer.op) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const line_loading& outer, const Batch& stored, const places& at) {
      inner.add(outer.op, outer.step->load(stored, outer.line, at), at);
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const line_loading& outer, const ruler& from, int slot) const {
      return inner.total(outer.op, from, slot);
    }
  };

  using accumulator = accumulator_around<typename Op::accumulator>;
  using vector_accumulator = accumulator_around<vector_accumulator_of<Op>>;
};

/// `Op` takes masked batches if the step makes them.
template <class Step, class Op>
struct loading {
  using line_op = std::decay_t<decltype(std::declval<const Op&>().for_line(0))>;

  Step step;
  Op op;

  [[nodiscard]] AXISFOLD_DEVICE line_loading<Step, line_op> for_line(int64_t number) const {
    return {{}, &step, step.find_line(number), op.for_line(number)};
  }

  template <class Store, class Result, class Read>
  AXISFOLD_DEVICE void write(const Store& store, const Result& result, const destination& to, Read read) const {
    store.write(result.first, to, [&](int64_t index) {
      const auto loaded = step.load(batch_of_one(read(index)), result.second, {{index}});
      if constexpr (Step::masks) {
        return loaded.elements[0];
      } else {
        return loaded[0];
      }
    });
  }

  template <class Store, class Result, class Batch>
  AXISFOLD_DEVICE auto map(const Store& store, const Result& result, const Batch& stored, const places& at) const {
    const auto loaded = step.load(stored, result.second, at);
    if constexpr (Step::masks) {
      return batch<typename Store::output, Batch::size>::of([&](int i) {
        return loaded.keeps(i) ? op.map(store, result.first, batch_of_one(loaded.elements[i]), at.after(i))[0]
                               : store.filler();
      });
    } else {
      return op.map(store, result.first, loaded, at);
    }
  }
};

/// An input whose elements come out of a load step, as the files of calls/ see it. It stands where a `const T*` would.
template <class T, class Declared, class Types>
struct computed {
  using step = load_step<Types, T, decltype(Types::map_type::function), decltype(Types::map_type::operands)>;

  const typename Types::map_type& x;

  template <class Op>
  auto loading_into(const Op& op, const request& call) const {
    if constexpr (step::masks) {
      return loading<step, decltype(with_mask(op))>{step(x, call), with_mask(op)};
    } else {
      return loading<step, Op>{step(x, call), op};
    }
  }
};

template <class T, class Declared, class Types>
computed<format_of<T>, Declared, Types> as_format(const computed<T, Declared, Types>& input) {
  return {input.x};
}

template <class T>
tensor_source<T> source_of(const T* x, const domain& input) {
  return tensor_source<T>::of(x, input);
}

template <class T, class Declared, class Types>
auto source_of([[maybe_unused]] const computed<T, Declared, Types>& elements, [[maybe_unused]] const domain& input) {
  if constexpr (Types::streamed < 0) {
    return empty_source{};
  } else {
    return source_of(pointer_of(member_at<Types::streamed>(elements.x.operands)), input);
  }
}

template <class Input>
struct elements_of;

/// `type` is what an operator sees, and `declared` is the type that 16-bit outputs have.
template <class T>
struct elements_of<const T*> {
  using type = T;
  using declared = T;
};
template <class T, class Declared, class Types>
struct elements_of<computed<T, Declared, Types>> {
  using type = T;
  using declared = Declared;
};

template <class Input>
using element_of = typename elements_of<Input>::type;
template <class Input>
using real_store_for = real_store<typename elements_of<Input>::declared>;

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
