// What cross_entropy finds in a line, beside its sum of exponentials: the target's logit, and for label smoothing the
// mean of all.
#pragma once

#include <axisfold/detail/contract/settings.hpp>
#include <axisfold/detail/device/compensated.cuh>
#include <axisfold/detail/device/exp_sum.cuh>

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

/// The class_weights, which are float or `T`.
template <class T>
struct class_weight_reader {
  const void* data;
  bool are_floats;

  static class_weight_reader of(const settings& options) {
    return {options.class_weights.data, options.class_weights.element_bytes == sizeof(float)};
  }

  AXISFOLD_DEVICE real_of<T> operator[](int64_t index) const {
    return are_floats ? static_cast<const float*>(data)[index] : to_real(static_cast<const T*>(data)[index]);
  }
};

/// Picks up the target's logit on the way. Reading it on its own would be simpler, but a gradient in place may have
/// overwritten it by then.
template <class T>
struct target_pick : default_hooks<target_pick<T>> {
  using real = real_of<T>;
  static constexpr bool uses_count = false;
  static constexpr bool takes_masks = true;
  static constexpr int most_in_turn = 2 * per_vector<T>;

  /// The logit stays NaN where the target is not among the elements that count, and the weight where another rank has
  /// it.
  struct alignas(2 * sizeof(real)) state {
    real logit;
    real weight;
  };

  int64_t target;
  real weight;

  [[nodiscard]] AXISFOLD_DEVICE state identity() const { return {not_a_number<real>, weight}; }

  AXISFOLD_DEVICE static state combine(const state& a, const state& b) {
    return {std::fmax(a.logit, b.logit), std::fmax(a.weight, b.weight)};
  }

  template <class Team>
  AXISFOLD_DEVICE static state combine_team(const state& mine, const Team& team) {
    return {team.exchange(mine.logit, [](real a, real b) { return std::fmax(a, b); }), mine.weight};
  }

  class accumulator {
   public:
    AXISFOLD_DEVICE explicit accumulator(const target_pick& /*op*/) {}

    template <class Fragment>
    AXISFOLD_DEVICE void add(const target_pick& op, const Fragment& x, const places& at) {
      if_has_index<Fragment::size>(op.target, at, [&](int i) {
        if (as_masked(x).keeps(i)) logit_ = to_real(as_masked(x).elements[i]);
      });
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const target_pick& op, const ruler& /*from*/, int /*slot*/) const {
      return {logit_, op.weight};
    }

   private:
    real logit_ = not_a_number<real>;
  };
};

/// The mean of the logits, each times its class's weight. Only their gaps below the greatest one are precise where the
/// logits are large.
template <class T, bool Weighted>
struct mean_logit : default_hooks<mean_logit<T, Weighted>> {
  using real = real_of<T>;
  static constexpr bool uses_indices = Weighted;
  static constexpr bool uses_count = false;

  struct alignas(vector_bytes) state {
    real half_top;
    real half_gap;
    real weight;  ///< The mean of those too.
    real count;

    [[nodiscard]] AXISFOLD_DEVICE real half_gap_from(real half_pivot) const {
      return std::fma(half_top - half_pivot, Weighted ? weight : 1, half_gap);
    }
  };

  class_weight_reader<T> weights;
  bool is_wanted;

  AXISFOLD_DEVICE static state identity() { return {-largest_of<real> / 2, 0, 0, 0}; }

  [[nodiscard]] AXISFOLD_DEVICE state combine(const state& a, const state& b) const {
    if (!is_wanted) return a;
    const real half_top = std::fmax(a.half_top, b.half_top);
    const real each = reciprocal_of(std::fmax(a.count + b.count, real{1}));
    const auto mean_of = [&](real of_a, real of_b) { return std::fma(of_a, a.count * each, of_b * (b.count * each)); };
    return {half_top, mean_of(a.half_gap_from(half_top), b.half_gap_from(half_top)),
            Weighted ? mean_of(a.weight, b.weight) : 1, a.count + b.count};
  }

  template <class Team>
  [[nodiscard]] AXISFOLD_DEVICE state combine_team(const state& mine, const Team& team) const {
    return is_wanted ? default_hooks<mean_logit>::combine_team(mine, team) : identity();
  }

  class accumulator {
   public:
    AXISFOLD_DEVICE explicit accumulator(const mean_logit& /*op*/) {}

    template <class Batch>
    AXISFOLD_DEVICE void add(const mean_logit& op, const Batch& x, [[maybe_unused]] const places& at) {
      if (!op.is_wanted) return;
      const auto weights =
          plain_batch<real, Batch::size>::of([&](int i) { return Weighted ? op.weights[at.index(i)] : 1; });
      const real half_top = std::fmax(half_top_, top_of(x) / 2);
      half_gaps_.add([&](real factor) {
        return (half_top_ - half_top) * factor * total_weight() + pairwise_sum<Batch::size>([&](int i) {
                 return half_gap(to_real(x[i]), half_top) * factor * weights[i];
               });
      });
      half_top_ = half_top;
      sizes_.count += Batch::size;
      if constexpr (Weighted) {
        sizes_.weight = sizes_.weight.plus(pairwise_sum<Batch::size>([&](int i) { return weights[i]; }));
      }
    }

    [[nodiscard]] AXISFOLD_DEVICE state total(const mean_logit& /*op*/, const ruler& /*from*/, int /*slot*/) const {
      const auto count = static_cast<real>(sizes_.count);
      if (sizes_.count == 0) return identity();
      return {half_top_, half_gaps_.over(count), Weighted ? total_weight() / count : 1, count};
    }

   private:
    struct counted {
      int count = 0;
    };
    struct weighed : counted {
      compensated<real> weight = {0, 0};
    };

    [[nodiscard]] AXISFOLD_DEVICE real total_weight() const {
      if constexpr (Weighted) return sizes_.weight.value();
      if constexpr (!Weighted) return static_cast<real>(sizes_.count);
    }

    real half_top_ = -largest_of<real> / 2;
    unbounded_sum<real> half_gaps_;
    std::conditional_t<Weighted, weighed, counted> sizes_;
  };
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
