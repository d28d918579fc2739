#include "scene.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace harness {
namespace {

experiment draw_basis(generator& random, op operation, reduced_axes wanted, type element) {
  if (wanted == reduced_axes::apart) {
    experiment it;
    it.what = {operation,
               element,
               {random.between(2, 9), random.between(2, 3), random.between(2, 9), random.between(1, 12) * 2},
               {0, 2}};
    if (!random.one_in(3)) it.tuned = random.tiny_tuning();
    return it;
  }
  for (;;) {
    experiment it = random.next_like({operation, element, {}, {}}, 4000);
    if (wanted == reduced_axes::any || it.what.axes.size() == 1) return it;
  }
}

}  // namespace

scene::scene(unsigned seed, op operation, reduced_axes wanted, type element)
    : random_(seed),
      basis_(draw_basis(random_, operation, wanted, element)),
      lengths_(basis_.lengths),
      line_scales_(basis_.line_scales),
      coordinate_(random_.between(-what().input().rank, what().input().rank - 1)),
      bit_pitch_((what().input().length() + 31) / 32 + random_.pick<int>({0, 0, 3})),
      bits_(draw_bits()),
      mirrors_all_(wanted == reduced_axes::apart ? seed % 4 != 0 : seed % 3 == 0) {}

void scene::prepare_selection() {
  constexpr int never = 1 << 30;
  axisfold::detail::tuning& tuned = basis_.tuned;
  tuned.chunk_balance = random_.pick<int>({1, 4, 64});
  tuned.summary_bytes = random_.pick<int>({1, never});
  tuned.warp_line_bytes = random_.pick<int>({1, never});
  tuned.least_group_threads = random_.pick<int>({64, 128});
  tuned.lone_line_bytes = tuned.whole_line_bytes = random_.pick<int>({1, never, never});
  tuned.thread_line_bytes = random_.pick<int>({1, 1, never});
  tuned.reread_share = random_.pick<int>({1, 12, 1000});
  tuned.lane_window_items = random_.pick<int>({1, 14});
  basis_.what.options.last_tie = false;
}

int64_t scene::draw_k() {
  const auto length = static_cast<double>(what().input().length());
  return *(k_ = random_.one_in(20) ? what().input().length()
                                   : std::llround(std::pow(length, random_.fraction() * random_.fraction())));
}

void scene::draw_segments(bool rising) {
  const int64_t length = what().input().length();
  const int64_t count = random_.between(0, random_.pick<int64_t>({1, 3, 12, 2 + 600 / what().input().lines()}));
  // A high power crowds them at one end, which makes many empty segments and a few long ones.
  const auto power = random_.pick<double>({1, 1, 8, 0.1});
  const auto beyond = static_cast<double>(random_.pick<int>({0, 3}));
  offsets_.resize(static_cast<std::size_t>(count) + 1);
  for (int& offset : offsets_) {
    const double place = std::pow(random_.fraction(), power) * (static_cast<double>(length) + 2 * beyond) - beyond;
    offset = random_.one_in(200) ? random_.pick<int>({INT32_MIN, INT32_MAX}) : static_cast<int>(std::lround(place));
  }
  if (random_.one_in(2)) offsets_.front() = 0;
  if (random_.one_in(2)) offsets_.back() = static_cast<int>(length);
  if (rising) std::sort(offsets_.begin(), offsets_.end());
  device_offsets_ = device_array<int>(offsets_);

  basis_.tuned.segment_steps = random_.pick<int>({1, 1, 3, 31});
  basis_.lengths.clear();
  if (basis_.line_scales.empty()) return;
  basis_.line_scales.resize(static_cast<std::size_t>(std::max<int64_t>(count, 1) * what().input().lines()));
  for (float& scale : basis_.line_scales) scale = random_.pick<float>({0.25F, 1, 3});
  line_scales_ = device_array<float>(basis_.line_scales);
}

axisfold::segments scene::segments(side on) const {
  return {on == side::host ? offsets_.data() : device_offsets_.data(), static_cast<int64_t>(offsets_.size()) - 1};
}

axisfold::detail::settings scene::options(side on) {
  axisfold::detail::settings all = what().options;
  all.tuned = &basis_.tuned;
  all.chosen = &planned_;
  all.chosen_selection = &planned_selection_;
  if (!basis_.lengths.empty()) all.set(axisfold::lengths{on == side::host ? basis_.lengths.data() : lengths_.data()});
  if (!basis_.line_scales.empty()) {
    all.set(axisfold::line_scales{on == side::host ? basis_.line_scales.data() : line_scales_.data()});
  }
  return all;
}

/// Few values make many ties, and sums of them are exact.
std::vector<double> scene::draw(int64_t count, contents kind, bool has_special_values, bool is_unsigned) {
  const int rarity = has_special_values ? random_.pick<int>({2, 300, 1 << 30, 1 << 30, 1 << 30, 1 << 30}) : 1 << 30;
  const double special = random_.pick<double>({NAN, -HUGE_VAL, -HUGE_VAL, HUGE_VAL});
  const int kept = random_.pick<int>({1, 2, 2, 40});
  const int64_t most = random_.pick<int64_t>({0, 1, 8, 8});
  std::vector<double> numbers(static_cast<std::size_t>(count));
  for (double& number : numbers) {
    const int64_t ordinary = kind == contents::flags ? (random_.one_in(kept) ? random_.pick<int>({1, 1, 2, 128}) : 0)
                                                     : random_.between(is_unsigned ? 0 : -most, most);
    number = has_special_values && random_.one_in(rarity) ? special : static_cast<double>(ordinary);
  }
  return numbers;
}

std::vector<int64_t> scene::broadcasting(std::vector<int64_t> extents) {
  if (random_.one_in(2)) return extents;
  for (int64_t& extent : extents) extent = random_.one_in(3) ? 1 : extent;
  extents.erase(extents.begin(), extents.begin() + random_.between(0, static_cast<int64_t>(extents.size()) / 2));
  return extents;
}

std::vector<int64_t> scene::line_extents() const {
  std::vector<int64_t> extents = what().extents;
  if (!extents.empty()) extents.erase(extents.begin() + what().first_axis());
  return extents;
}

std::vector<int64_t> scene::result_extents() {
  if (k_ && !what().extents.empty()) {
    std::vector<int64_t> extents = what().extents;
    extents[static_cast<std::size_t>(what().first_axis())] = *k_;
    if (!offsets_.empty()) extents.insert(extents.begin() + what().first_axis(), segments(side::host).count);
    return extents;
  }
  return extents_without(!what().maps());
}

/// A fused call also loses its first axis.
std::vector<int64_t> scene::extents_without(bool drops_reduced) {
  const bool keeps_rank = random_.one_in(2);
  std::vector<int64_t> extents;
  for (int axis = 0; axis < static_cast<int>(what().extents.size()); ++axis) {
    const bool is_dropped =
        what().is_fused() ? axis == what().first_axis() : drops_reduced && what().input().reduced[axis];
    if (!is_dropped) {
      extents.push_back(what().extents[static_cast<std::size_t>(axis)]);
    } else if (!offsets_.empty()) {
      extents.push_back(segments(side::host).count);
    } else if (keeps_rank) {
      extents.push_back(1);
    }
  }
  return extents;
}

/// Dense, padded, stepped, flipped or permuted, with no two elements in one place.
std::vector<int64_t> scene::distinct_strides(const std::vector<int64_t>& extents) {
  if (random_.one_in(3)) return {};
  std::vector<std::size_t> order(extents.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (order.size() > 1 && random_.one_in(3)) {
    std::swap(order[0], order[static_cast<std::size_t>(random_.between(1, static_cast<int64_t>(order.size()) - 1))]);
  }
  std::vector<int64_t> strides(extents.size());
  int64_t stride = random_.one_in(8) ? 2 : 1;
  for (const std::size_t axis : order) {
    strides[axis] = random_.one_in(8) ? -stride : stride;
    stride = stride * extents[axis] + (random_.one_in(2) ? random_.between(1, 9) : 0);
  }
  return strides;
}

twin_array<std::uint32_t> scene::draw_bits() {
  const auto all = what().input();
  const int64_t count = (all.lines() - 1) * bit_pitch_ + (all.length() + 31) / 32;
  const int kept = random_.pick<int>({2, 2, 30});
  bytes span(static_cast<std::size_t>(4 * count));
  for (unsigned char& byte : span) {
    for (int bit = 0; bit < 8; ++bit) byte |= static_cast<unsigned char>(random_.one_in(kept) ? 1 << bit : 0);
  }
  return {{{count}, {1}}, 0, span, random_.between(0, 3)};
}

void run_seeds(unsigned most, unsigned fewest, const std::vector<const char*>& kinds,
               const std::function<std::string(unsigned)>& run) {
  std::set<std::string> missing(kinds.begin(), kinds.end());
  for (unsigned seed = 0; seed < most && (device_is_fast() || seed < fewest || !missing.empty()); ++seed) {
    const std::string plan = run(seed) + ',';
    for (const char* kind : kinds) {
      if (plan.find(kind) != std::string::npos) missing.erase(kind);
    }
  }
  CAPTURE(missing);
  CHECK(missing.empty());
}

}  // namespace harness
