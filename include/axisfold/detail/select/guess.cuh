// Guesses from a sample of a line in which window its cut lies, so that one read can list that window.
//
// Each lane takes a few neighbouring elements. A histogram of their weights estimates the weight on one side of each
// bin, and the window keeps the bins where that is within a few standard deviations of what is wanted.
#pragma once

#include <axisfold/detail/select/line_units.cuh>

namespace axisfold::detail {
inline namespace AXISFOLD_THIS_BUILD {

/// The weight between a cut and one end of a window. A sample tells that of many light elements well, but not that of a
/// few heavy ones. So a top-p is measured by what it drops.
struct cut_distance {
  float weight;
  bool is_from_top;
};

template <class Job>
class line_sample {
 public:
  using key = typename Job::key;

  /// Only the keys of `outer` count.
  AXISFOLD_DEVICE line_sample(const line_group& group, const line_units<Job>& line, const window<key>& outer)
      : group_(group), outer_(outer), places_(line.count()) {
    const auto sampled = static_cast<uint32_t>(group.lanes() * unit_count);
    const uint32_t all = greater(line.units(), sampled);
    const auto first =
        static_cast<uint32_t>(uint64_t{all} * static_cast<uint32_t>(group.lane()) >> group_.planned().lane_shift) /
        unit_count * unit_count;
    spacing_ = static_cast<float>(all) * reciprocal_of(static_cast<float>(sampled));
    first_index_ = line.first_index(first);
    const auto units = line.template read_sparingly<unit_count>({first, 1});
    AXISFOLD_UNROLL
    for (int u = 0; u < unit_count; ++u) {
      keys_.at[u] = line.keys_of(units[u]);
      kept_ |= (units[u].kept & line.keys_in(keys_[u], {outer.low.key(), outer.high.key()})) << u * size;
    }
  }

  /// `weigh(key)` is a float. A first round on a few of the samples finds the range for the second one's bins. More
  /// follow where those were too coarse, as around 0, where floats have most of their keys.
  template <class Weigh>
  [[nodiscard]] AXISFOLD_DEVICE window<key> guess(const cut_distance& distance, Weigh weigh) const {
    window<key> range = outer_;
    AXISFOLD_NO_UNROLL
    for (int round = 0; round < 4; ++round) {
      const bool was_coarse = narrow(range, round == 0 ? count / 4 : count, distance, weigh);
      if (round > 0 && !was_coarse) break;
    }
    return range;
  }

  /// About how many elements reach an item, and seldom fewer.
  [[nodiscard]] AXISFOLD_DEVICE float count_from(const item<key>& low) const {
    uint32_t mine = 0;
    for_each_item(count, [&](const item<key>& next) { mine += next.key() < low.key() ? 0 : 1; });
    const float expected = static_cast<float>(group_.total(mine)) * spacing_;
    return expected + guess_margin(expected, spacing_);
  }

 private:
  static constexpr int size = Job::unit_elements;
  static constexpr int unit_count = clamp(lane_samples / size, 1, 4);
  static constexpr int count = unit_count * size;

  /// Calls `visit(item)` for the lane's first `used` samples, which are all or a quarter.
  template <class Visit>
  AXISFOLD_DEVICE void for_each_item(int used, Visit visit) const {
    // Unpacked once for all the passes, the items would be spilled.
    auto keys = keys_;
    const uint32_t first_index = opaque(first_index_);
    const uint32_t kept = opaque(kept_);
    const auto take = [&](int i) {
      key& slotted = keys.at[i / size].words[i % size / per_word<typename Job::format>];
      slotted = opaque(slotted);
      const key next = line_units<Job>::key_in(keys[i / size], i % size);
      if ((kept >> i & 1) != 0) visit(item<key>::at(next, first_index + static_cast<uint32_t>(i)));
    };
    AXISFOLD_UNROLL
    for (int i = 0; i < count / 4; ++i) take(i);
    if (used < count) return;
    AXISFOLD_UNROLL
    for (int i = count / 4; i < count; ++i) take(i);
  }

  /// Returns whether the window is then only a few bins, each of several keys.
  template <class Weigh>
  AXISFOLD_DEVICE bool narrow(window<key>& range, int used, const cut_distance& distance, Weigh weigh) const {
    group_.forget();
    // Weights become integers, by a power of two that brings the wanted one near 2^16. None need be much heavier.
    const float of_samples = distance.weight * reciprocal_of(spacing_ * (used == count ? 1.0F : 4.0F));
    const auto factor = bit_cast<float>(bit_cast<uint32_t>(0x1p16F * reciprocal_of(of_samples)) & 0x7F800000U);
    const float wanted = of_samples * factor;
    const auto weight_of = [&](key some) { return std::fmin(weigh(some) * factor, 0x1p17F); };

    key_range<key> keys;
    for_each_item(used, [&](const item<key>& next) {
      if (key_range<key>{range.low.key(), range.high.key()}.has(next.key())) keys.extend_to(next.key());
    });
    keys = keys.of_whole(group_);
    if (keys.is_empty()) return false;
    const window<key> binned = window<key>{}.within(keys);
    const bins_shape shape{lesser(group_.planned().bins.shift, greater(group_.planned().lane_shift, 7)),
                           group_.planned().bins.first_byte};
    const window_bins<key> binning(binned, places_, shape.shift);
    const histogram<uint32_t> bins(group_, shape);
    group_.sync_warps();
    bins.clear();

    // Samples outside the window go to the bins at its ends.
    uint32_t above = 0;
    uint32_t below = 0;
    for_each_item(used, [&](const item<key>& next) {
      const auto weight = static_cast<uint32_t>(std::rint(weight_of(next.key())));
      above += next.key() > keys.greatest ? weight : 0;
      below += next.key() < keys.least ? weight : 0;
      if (keys.has(next.key())) bins.add(binning.bin_of(next), weight);
    });
    const auto outside = group_.total_in_warp(uint64_t{above} << 32 | below);
    if (lane_in_warp() == 0 || group_.lanes() == 1) {
      bins.add(0, static_cast<uint32_t>(outside >> 32));
      bins.add(bins.size() - 1, static_cast<uint32_t>(outside));
    }
    bins.accumulate();

    // These count the bins at each end that surely do not have the cut.
    pair_of<uint32_t, uint32_t> spare{0, 0};
    group_.share_out(bins.size() - 1, [&](uint32_t bin) {
      const uint32_t up_to_it = bins[bin];
      const auto after_it = static_cast<float>(bins[bins.size() - 1] - up_to_it);
      const float overshoot = distance.is_from_top ? static_cast<float>(up_to_it) - wanted : wanted - after_it;
      const float margin = guess_margin(wanted, weight_of(binning.window_of(bin).low.key()));
      if (overshoot < -margin) spare.first = bin + 1;
      if (overshoot > margin) spare.second = greater(spare.second, bins.size() - 1 - bin);
    });
    spare = group_.greatest_pair(spare);
    if (spare.first != 0) range.high = lesser(range.high, binning.window_of(spare.first).high);
    if (spare.second != 0) range.low = greater(range.low, binning.window_of(bins.size() - 1 - spare.second).low);
    range.high = greater(range.high, range.low);
    const uint32_t last_bin = lesser(bins.size() - spare.second, binning.bin_of({keys.least, ~0U}) + 1);
    return last_bin < spare.first + 8 && (keys.greatest - keys.least) >> shape.shift != 0;
  }

  const line_group& group_;
  window<key> outer_;
  uint32_t places_;
  float spacing_;  ///< The elements that each sample stands for.
  uint32_t first_index_;
  uint32_t kept_ = 0;
  plain_batch<typename line_units<Job>::elements, unit_count> keys_;
};

}  // namespace AXISFOLD_THIS_BUILD
}  // namespace axisfold::detail
