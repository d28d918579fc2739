// cross_entropy: a softmax that also picks up its target's logit on the way, and whose store subtracts the target.
// Reading that logit on its own would be simpler, but a gradient in place may have overwritten it by then.
#pragma once

#include <axisfold/detail/calls/softmax.cuh>
#include <axisfold/detail/contract/training_forms.hpp>
#include <axisfold/detail/device/compensated.cuh>
#include <axisfold/detail/operands/line_reader.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// Calls `use(i)` if the i-th element of a batch has that index. Seldom any has, and the low bits show that in two
/// instructions.
template <int Size, class Use>
AXISFOLD_DEVICE void if_has_index(int64_t index, const places& at, Use use) {
  const auto step = static_cast<uint32_t>(at.from.index_step);
  const uint32_t magnitude = lesser(step, 0 - step);
  const uint32_t reach = magnitude < (1U << 31) / Size ? (magnitude + 1) * Size : 1U << 31;
  const uint32_t ahead = static_cast<uint32_t>(index) - static_cast<uint32_t>(at.from.first_index) + reach;
  if (ahead - static_cast<uint32_t>(at.first) * step > 2 * reach - 1) return;
  int64_t gap = opaque(index) - at.index(0);
  AXISFOLD_UNROLL
  for (int i = 0; i < Size; ++i, gap -= at.from.index_step) {
    if (gap == 0) use(i);
  }
}

/// Label smoothing needs the mean logit. Only its gap below the greatest one is precise where the logits are large.
template <class Real>
struct alignas(4 * sizeof(Real)) target_and_mean {
  Real of_target;  ///< It stays NaN where the target is not among the elements that count.
  Real half_top;
  Real half_gap_of_mean;
  Real count;

  [[nodiscard]] AXISFOLD_DEVICE Real half_gap_from(Real half_pivot) const {
    return half_gap_of_mean + (half_top - half_pivot);
  }
};

/// Finds the target's logit, and for label smoothing the mean of all.
template <class T>
struct target_terms : default_hooks<target_terms<T>> {
  using real = real_of<T>;
  using state = target_and_mean<real>;
  static constexpr int most_in_turn = 2 * per_vector<T>;

  int64_t target;
  bool smooths;

  AXISFOLD_DEVICE static state identity() { return {not_a_number<real>, -largest_of<real> / 2, 0, 0}; }

  [[nodiscard]] AXISFOLD_DEVICE state combine(const state& a, const state& b) const {
    state both = a;
    both.of_target = std::fmax(a.of_target, b.of_target);
    if (!smooths) return both;
    both.half_top = std::fmax(a.half_top, b.half_top);
    both.count = a.count + b.count;
    const real weight = reciprocal_of(std::fmax(both.count, real{1}));
    both.half_gap_of_mean =
        a.half_gap_from(both.half_top) * (a.count * weight) + b.half_gap_from(both.half_top) * (b.count * weight);
    return both;
  }

  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE state combine_team(const state& mine, const Team& team) const {
    if (smooths) return default_hooks<target_terms>::combine_team(mine, team);
    state all = identity();
    all.of_target = team.exchange(mine.of_target, [](real a, real b) { return std::fmax(a, b); });
    return all;
  }

  AXISFOLD_DEVICE static state finish(state total, int64_t count) {
    total.count = static_cast<real>(count);
    return total;
  }

  class accumulator {
   public:
    AXISFOLD_DEVICE explicit accumulator(const target_terms& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const target_terms& op, const Batch& x, const places& at) {
      if (op.smooths) add_gaps(x);
      if_has_index<Batch::size>(op.target, at, [&](int i) { of_target_ = to_real(x[i]); });
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const target_terms& /*op*/, const ruler& /*from*/, int /*slot*/) const {
      const auto count = static_cast<real>(count_);
      return {of_target_, half_top_, count_ == 0 ? 0 : half_gaps_.over(count), count};
    }

   private:
    template <class Batch>
    AXISFOLD_DEVICE void add_gaps(const Batch& x) {
      const real half_top = std::fmax(half_top_, top_of(x) / 2);
      half_gaps_.add([&](real factor) {
        const real of_earlier = (half_top_ - half_top) * factor * static_cast<real>(count_);
        return of_earlier +
               pairwise_sum<Batch::size>([&](int i) { return half_gap(to_real(x[i]), half_top) * factor; });
      });
      half_top_ = half_top;
      count_ += Batch::size;
    }

    real of_target_ = not_a_number<real>;
    real half_top_ = -largest_of<real> / 2;
    unbounded_sum<real> half_gaps_;
    int count_ = 0;
  };
};

/// A line's loss, and what its gradient is made from. Each term has been multiplied by the weight and the scale.
template <class Real>
struct loss_terms {
  int64_t target;  ///< It is `ignored` for a line whose gradient is 0.
  probability<Real> softmax;
  Real off_each;
  Real off_target;
  Real loss;

  static constexpr int64_t ignored = -2;

  AXISFOLD_DEVICE operator Real() const { return loss; }
};

template <class Real>
struct loss_arguments {
  int64_t ignore_index;
  Real smoothing;
  line_scale<Real> scale;
  Real* losses;  ///< It is null unless the store is busy with the gradient.
  line_integers targets;
  line_reals weights;
  line_layout loss_places;
};

/// The operator for one line. `Terms` is both an exp_sum and a target_terms, perhaps behind a mask.
template <class Terms, class Real>
struct line_loss : Terms {
  const loss_arguments<Real>* given;  ///< It stays in the kernel's argument.
  int64_t number;
  int64_t target;

  /// With a gradient, every thread that writes a part of it also writes the line's loss, with the same bits.
  [[nodiscard]] AXISFOLD_DEVICE loss_terms<Real> finish(const typename Terms::state& total, int64_t length) const {
    const auto found = Terms::finish(total, length);
    const log_probability<Real>& log_softmax = found.first.logarithm;
    const target_and_mean<Real>& logits = found.second;
    const Real smoothing = given->smoothing;
    const bool is_ignored = target == loss_terms<Real>::ignored;

    // The gaps are weighted before they are scaled, since either alone may overflow where the loss does not.
    Real half_gaps = (1 - smoothing) * half_gap(logits.of_target, log_softmax.half_pivot);
    if (smoothing > 0) half_gaps += smoothing * logits.half_gap_from(log_softmax.half_pivot);
    Real loss = log_softmax.log_sum - half_gaps * log_softmax.twice_scale;
    if (is_ignored) loss = 0;
    if (given->losses != nullptr) given->losses[given->loss_places.of_line(number)] = loss;

    const Real weight = static_cast<Real>(given->weights[number]) * given->scale.of_line(number, 1);
    probability<Real> softmax = found.first.plain;
    softmax.reciprocal *= std::isnan(logits.of_target) ? not_a_number<Real> : weight;
    return {target, softmax, weight * smoothing / logits.count, weight * (1 - smoothing), loss};
  }
};

template <class Real>
struct both_probabilities {
  probability<Real> plain;
  log_probability<Real> logarithm;

  template <class Op>
  AXISFOLD_DEVICE static both_probabilities of(const Op& op, const typename Op::state& total) {
    return {probability<Real>::of(op, total), log_probability<Real>::of(op, total)};
  }
};

template <class T, bool Masks = false>
struct loss_operator : default_hooks<loss_operator<T, Masks>> {
  using real = real_of<T>;
  using exponentials = exp_sum<T, both_probabilities<real>>;
  using plain_terms = both<exponentials, target_terms<T>>;
  using line_terms = std::conditional_t<Masks, decltype(with_mask(std::declval<plain_terms>())), plain_terms>;

  exponentials softmax;
  loss_arguments<real> given;

  [[nodiscard]] AXISFOLD_DEVICE line_loss<line_terms, real> for_line(int64_t number) const {
    const int64_t named = given.targets[number];
    const int64_t target =
        named == given.ignore_index ? loss_terms<real>::ignored : clamp<int64_t>(named, -1, INT64_MAX / 2);
    const plain_terms terms{{}, softmax.for_line(number), {{}, target, given.smoothing > 0}};
    if constexpr (Masks) {
      return {with_mask(terms), &given, number, target};
    } else {
      return {terms, &given, number, target};
    }
  }
};

template <class T>
loss_operator<T, true> with_mask(const loss_operator<T>& op) {
  return {{}, op.softmax, op.given};
}

template <class Out>
struct gradient_store : store_base {
  static constexpr bool maps = true;
  static constexpr bool uses_indices = true;
  static constexpr int output_bytes = sizeof(Out);
  using output = Out;

  Out* data;

  AXISFOLD_DEVICE static Out filler() { return zeros<Out>(); }

  /// The gradient. The target's share comes off before the result is rounded.
  template <class Real, class Batch>
  AXISFOLD_DEVICE static auto map(const loss_terms<Real>& line, const Batch& x, const places& at) {
    if (line.target == line.ignored) return batch<output, Batch::size>{};
    auto gradients =
        plain_batch<Real, Batch::size>::of([&](int i) { return line.softmax(to_real(x[i])) - line.off_each; });
    if_has_index<Batch::size>(line.target, at, [&](int i) { gradients.at[i] -= line.off_target; });
    return convert_batch<output, Batch::size>([&](int i) { return gradients[i]; });
  }
};

template <class T>
loss_operator<T> loss_operator_of(const request& call, real_of<T>* losses) {
  using real = real_of<T>;
  const settings& options = call.options;
  return {{},
          loss_operator<T>::exponentials::of(options),
          {options.ignore_index,
           static_cast<real>(options.label_smoothing),
           line_scale<real>(options),
           losses,
           {options.targets, call.input},
           {options.weights, call.input},
           line_layout(call.outputs[1])}};
}

template <class Reducer, class Input, class Loss>
failure enqueue(const loss_call& /*call*/, const Reducer& lines, const Input& x, Loss* losses) {
  return lines.reduce(x, loss_operator_of<element_of<Input>>(lines, nullptr), line_store(losses));
}

template <class Reducer, class Input, class Out, class Loss>
failure enqueue(const loss_and_gradient_call& /*call*/, const Reducer& lines, const Input& x, Out* dx, Loss* losses) {
  if (lines.input.length() > 0) {
    return lines.reduce(x, loss_operator_of<element_of<Input>>(lines, losses), gradient_store<Out>{{}, dx});
  }
  auto empty = lines.for_empty_lines();
  empty.outputs[0] = lines.outputs[1];
  return enqueue(calls::cross_entropy, empty, static_cast<const Loss*>(nullptr), losses);
}

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
