// Guesses from a sample of a line in which window its cut lies, so that one read can list that window.
//
// Each lane takes a few neighbouring elements. A histogram of their weights estimates the weight on one side of each
// bin, and the window keeps the bins where that is within a few standard deviations of what is wanted.
#pragma once

#include <axisfold/detail/select/line_units.cuh>
#include <axisfold/detail/select/window.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The weight between a cut and one end of a window. A sample tells that of many light elements well, but not that of a
/// few heavy ones. So a top-p is measured by what it drops.
struct cut_distance {
  float weight;
  bool is_from_top;
};

/// Gives each key a finite *height*, which rises with it. Bins are even in that, since bins that were even in the keys
/// would nearly all go to tiny floats. Rounding may blur it, which a guess can bear.
template <class Job>
struct key_heights {
  using key = typename Job::key;
  using real = typename Job::real;
  using format = typename Job::format;
  /// A float's height is a quarter of it, which leaves room for the infinities, and for differences.
  static constexpr bool are_quarters = is_floating<format> && sizeof(format) > 1;

  key top = 0;  ///< Other heights count from this key, so that those near it are exact.

  [[nodiscard]] AXISFOLD_DEVICE real of(key some) const {
    if constexpr (are_quarters) {
      const real value = to_real(order<format>{}.element(some << Job::key_shift));
      const real size = std::fmin(std::fabs(value) / 4, largest_of<real> / 3);
      return some > Job::greatest_key / 2 ? size : -size;
    } else {
      return -static_cast<real>(top - some);
    }
  }

  [[nodiscard]] AXISFOLD_DEVICE key key_near(real height) const {
    if constexpr (are_quarters) {
      constexpr key sign = Job::greatest_key / 2 + 1;
      const key bits = bit_cast<bits_of<format>>(convert<format>(4 * height));
      return bits ^ ((bits & sign) != 0 ? Job::greatest_key : sign);
    } else {
      return top - lesser(saturated<key>(real{0.5} - height), top);
    }
  }
};

template <class Job>
class line_sample {
 public:
  using key = typename Job::key;
  using real = typename Job::real;

  /// Only the keys of `outer` count.
  AXISFOLD_DEVICE line_sample(const line_group& group, const line_units<Job>& line, const window<key>& outer)
      : group_(group), outer_(outer), places_(static_cast<real>(line.count())) {
    const auto sampled = static_cast<uint32_t>(group.lanes() * unit_count);
    const uint32_t all = greater(line.units(), sampled);
    const auto first =
        static_cast<uint32_t>(uint64_t{all} * static_cast<uint32_t>(group.lane()) >> group_.planned().lane_shift) /
        unit_count * unit_count;
    spacing_ = static_cast<float>(all) * reciprocal_of(static_cast<float>(sampled));
    place_ = static_cast<real>(first) * size;

    const auto units = line.template read_sparingly<unit_count>({first, 1});
    const auto key_at = [&](int i) { return line.key_in(line.keys_of(units[i / size]), i % size); };
    if constexpr (!key_heights<Job>::are_quarters) heights_.top = group.greatest(line.greatest_key(units));
    samples_ = samples::of([&](int i) {
      const bool is_inside = outer.keys().has(key_at(i));
      return units[i / size].keeps(i % size) && is_inside ? heights_.of(key_at(i)) : not_a_number<real>;
    });
  }

  /// `weigh(height)` is a float. One round is enough, unless outliers or ties leave its bins too coarse.
  template <class Weigh>
  [[nodiscard]] AXISFOLD_DEVICE window<key> guess(const cut_distance& distance, float caution, Weigh weigh) {
    window<key> range = outer_;
    AXISFOLD_NO_UNROLL
    for (int rounds = 3; rounds > 0;) rounds = narrow(range, distance, caution, weigh) ? rounds - 1 : 0;
    range.low = lesser(range.low, outer_.high);
    range.high = greater(range.high, range.low);
    return range;
  }

  /// About how many elements reach the guess, and seldom fewer.
  [[nodiscard]] AXISFOLD_DEVICE float count_from_guess() const {
    uint32_t mine = 0;
    for_each_sample([&](real height) { mine += height >= least_ ? 1 : 0; });
    const float expected = static_cast<float>(group_.total(mine)) * spacing_;
    return expected + guess_margin(expected, spacing_);
  }

 private:
  static constexpr int size = Job::unit_elements;
  static constexpr int unit_count = clamp(lane_samples / size, 1, 4);
  using samples = plain_batch<real, unit_count * size>;

  template <class Visit>
  AXISFOLD_DEVICE void for_each_sample(Visit visit) const {
    // What follows from each would otherwise be worked out once for all the rounds, and spilled.
    AXISFOLD_UNROLL
    for (const real height : samples_.at) visit(bit_cast<real>(opaque(bit_cast<bits_of<real>>(height))));
  }

  /// The nearest integer to a number from 0 to 2^22. An addition is four times as quick as a conversion.
  AXISFOLD_DEVICE static uint32_t rounded(float number) { return bit_cast<uint32_t>(number + 0x1p23F) - 0x4B000000U; }

  /// The greatest of the group's samples in the window, and the least one negated.
  [[nodiscard]] AXISFOLD_DEVICE pair_of<real, real> sampled_ends() const {
    pair_of<real, real> ends{-infinity<real>, -infinity<real>};
    for_each_sample([&](real height) {
      const real inside = height >= least_ && height <= greatest_ ? height : not_a_number<real>;
      ends = {std::fmax(ends.first, inside), std::fmax(ends.second, -inside)};
    });
    return group_.greatest_reals(ends);
  }

  /// Returns whether the window is then only a few bins, and finer ones could narrow it.
  template <class Weigh>
  AXISFOLD_DEVICE bool narrow(window<key>& range, const cut_distance& distance, float caution, Weigh weigh) {
    // Weights become integers, by a power of two that brings the wanted one near 2^16. None need be much heavier.
    const float of_samples = distance.weight * reciprocal_of(spacing_);
    const auto factor = bit_cast<float>(bit_cast<uint32_t>(0x1p16F * reciprocal_of(of_samples)) & 0x7F800000U);
    const float wanted = of_samples * factor;
    const auto weight_of = [&](real height) { return std::fmin(weigh(height) * factor, 0x1p17F); };

    const pair_of<real, real> ends = sampled_ends();
    const real top = ends.first;
    const real bottom = -ends.second;
    if (top < bottom) return false;

    // The best bin is first. Where the samples all tie, their places take the place of their heights.
    const histogram<uint32_t> bins(group_, group_.planned().bins);
    const uint32_t last = bins.size() - 1;
    const bool all_tie = top == bottom;
    const real width = (all_tie ? places_ : top - bottom) * reciprocal_of(static_cast<real>(last));
    const real per_width = reciprocal_of(width);
    const real own_start = all_tie ? place_ : 0;
    bins.clear();

    // Samples between the window and the end that the distance is from go to the bin on that side.
    uint32_t outside = 0;
    for_each_sample([&](real height) {
      const uint32_t weight = rounded(weight_of(height));
      const auto bin = static_cast<float>((top - height + own_start) * per_width);
      outside += (distance.is_from_top ? height > top : height < bottom) ? weight : 0;
      if (height <= top && height >= bottom) bins.add(lesser(rounded(bin), last), weight);
    });
    outside = group_.total_in_warp(outside);
    if (lane_in_warp() == 0) bins.add(distance.is_from_top ? 0 : last, outside);
    bins.accumulate();

    // These count the bins at each end that surely do not have the cut.
    const auto start_of = [&](uint32_t bin) { return (static_cast<real>(bin) - real{0.5}) * width; };
    pair_of<uint32_t, uint32_t> spare{0, 0};
    group_.share_out(last, [&](uint32_t bin) {
      const float overshoot = distance.is_from_top ? static_cast<float>(bins[bin]) - wanted
                                                   : wanted - static_cast<float>(bins[last] - bins[bin]);
      // Where weights differ, most are well below that of the heaviest.
      const float margin = caution * (distance.is_from_top ? 1 : 0.9F) *
                           guess_margin(wanted, weight_of(all_tie ? top : top - start_of(bin + 1)));
      if (overshoot < -margin) spare.first = bin + 1;
      if (overshoot > margin) spare.second = greater(spare.second, last - bin);
    });
    spare = group_.greatest_pair(spare);

    const auto item_at = [&](real depth, uint32_t place) {
      return item<key>::at(heights_.key_near(all_tie ? top : top - depth),
                           all_tie ? saturated<uint32_t>(depth) : place);
    };
    if (spare.first != 0) {
      range.high = lesser(range.high, item_at(start_of(spare.first), 0));
      greatest_ = all_tie ? top : top - start_of(spare.first);
    }
    if (spare.second != 0) {
      range.low = greater(range.low, item_at(start_of(last + 1 - spare.second), ~0U));
      least_ = all_tie ? top : top - start_of(last + 1 - spare.second);
    }
    return last < spare.first + spare.second + 4 && !all_tie;
  }

  const line_group& group_;
  window<key> outer_;
  real places_;
  real place_;     ///< The lane's samples are so close together that one serves for all.
  float spacing_;  ///< The elements that each sample stands for.
  key_heights<Job> heights_;
  samples samples_;  ///< Their heights, or NaN for those that do not count.
  real least_ = -infinity<real>;
  real greatest_ = infinity<real>;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
