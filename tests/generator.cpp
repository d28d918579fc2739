#include "generator.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>

namespace harness {

using axisfold::detail::strategy_kind;

experiment generator::next(const std::vector<op>& operations, int64_t most_elements) {
  call what;
  what.operation = pick(operations);
  do {
    what.element = static_cast<type>(between(0, type_names.size() - 1));
  } while (!what.takes_element());
  what.float_output = what.takes_float_output() && one_in(3);
  return next_like(what, most_elements);
}

experiment generator::next_like(const call& model, int64_t most_elements) {
  experiment it;
  call& what = it.what;
  what = model;
  what.narrow_index = !what.makes_keys() && one_in(2);

  choose_shape(what, most_elements);
  if (one_in(3)) choose_strides(what);
  const auto input = what.input();
  it.span = data(what, input.highest - input.lowest + 1);
  choose_options(it);
  choose_execution(it);
  return it;
}

std::vector<int> generator::shuffled_axes(std::size_t rank) {
  std::vector<int> axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::shuffle(axes.begin(), axes.end(), random_);
  return axes;
}

void generator::choose_shape(call& what, int64_t most_elements) {
  const int64_t rank = std::max<int64_t>(one_in(4) ? between(0, 8) : between(1, 3), what.is_fused() ? 2 : 0);
  what.extents.assign(static_cast<std::size_t>(rank), 1);
  auto room = static_cast<double>(most_elements);
  int64_t left = rank;
  for (const int axis : shuffled_axes(what.extents.size())) {
    auto extent = static_cast<int64_t>(std::pow(room, --left == 0 ? std::sqrt(fraction()) : fraction()));
    if (extent > 16 && one_in(3)) extent -= extent % 16;
    what.extents[static_cast<std::size_t>(axis)] = extent;
    room /= static_cast<double>(extent);
  }

  const int64_t numbered = std::max<int64_t>(rank, 1);
  what.axes = shuffled_axes(static_cast<std::size_t>(numbered));
  what.axes.resize(static_cast<std::size_t>(what.is_fused() ? 2 : one_in(5) ? between(1, numbered) : 1));
  for (int& axis : what.axes) axis -= one_in(4) ? static_cast<int>(numbered) : 0;
}

void generator::choose_strides(call& what) {
  std::vector<int> order = shuffled_axes(what.extents.size());
  if (one_in(2)) std::sort(order.rbegin(), order.rend());
  what.strides.resize(order.size());
  int64_t stride = one_in(8) ? 2 : 1;
  for (const int axis : order) {
    const int64_t extent = what.extents[static_cast<std::size_t>(axis)];
    what.strides[static_cast<std::size_t>(axis)] = one_in(12) ? 0 : one_in(8) ? -stride : stride;
    // Dense, padded, or overlapping like sliding windows.
    stride = one_in(3) ? stride * extent + between(1, 9) : one_in(12) ? stride : stride * extent;
  }
}

void generator::choose_options(experiment& it) {
  call& what = it.what;
  const auto input = what.input();
  if (!what.is_fused() && what.axes.size() == 1 && one_in(4)) {
    for (int64_t i = 0; i < input.lines(); ++i) it.lengths.push_back(between(-1, input.length() + 1));
    it.narrow_lengths = one_in(2);
  }
  what.options.skip_nan = what.facts().takes_skip_nan && one_in(3);
  what.options.last_tie = what.facts().takes_last_tie && one_in(3);
  if (what.makes_keys()) what.options.index_offset = pick<int64_t>({0, 1000, INT32_MAX - input.length()});
  if (what.facts().takes_correction) what.options.correction = pick<double>({0, 1, 1, 2.5, -1});
  if (!what.is_softmax_family()) return;
  if (one_in(3)) {
    what.options.scale = pick<double>({0.01, 0.7, 3, 100});
  } else if (!what.is_fused() && one_in(3)) {
    for (int64_t i = 0; i < input.lines(); ++i) {
      it.line_scales.push_back(one_in(8) ? pick<float>({0, -1, INFINITY, NAN})
                                         : static_cast<float>(0.1 + 4 * fraction()));
    }
  }
}

void generator::choose_execution(experiment& it) {
  call& what = it.what;
  if (!one_in(5)) it.tuned = tiny_tuning();
  if (one_in(12)) what.options.strategy = strategy_kind::thread_per_output;
  if (one_in(12) && what.input().lines() < 100) what.options.strategy = strategy_kind::block_per_output;
  if (one_in(6)) what.options.block_size = static_cast<int>(32 * (one_in(4) ? between(1, 32) : between(1, 5)));
  if (one_in(3)) it.workspace_bytes = pick<std::size_t>({0, 7, 100, 3000, 100000});
  it.input_shift = one_in(2) ? static_cast<int>(between(1, 17)) : 0;
  it.output_shift = one_in(2) ? it.input_shift : static_cast<int>(between(0, 3));
  it.in_place = what.maps() && what.strides.empty() && !what.float_output && one_in(3);
}

int largest_cluster() {
  const bool is_limited = std::getenv("AXISFOLD_PORTABLE_CLUSTERS") != nullptr;
  return is_limited ? axisfold::detail::portable_cluster_blocks : axisfold::detail::max_cluster_blocks;
}

axisfold::detail::tuning generator::tiny_tuning() {
  axisfold::detail::tuning tuned;
  for (const knob& it : knobs()) {
    if (!it.tiny.empty()) tuned.*it.field = pick(it.tiny);
  }
  tuned.cluster_blocks = std::min(tuned.cluster_blocks, largest_cluster());
  return tuned;
}

bytes generator::data(const call& what, int64_t count) {
  if (!what.rounds()) return ordered_data(what.element, count);
  return reals(what.element, count, what.is_softmax_family());
}

bytes generator::ordered_data(type element, int64_t count) {
  const int64_t size = size_of(element);
  const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
  const std::uint64_t top = visit_type(
      element, [&](auto zero) { return sign - (std::uint64_t{1} << axisfold::detail::mantissa_bits<decltype(zero)>); });
  // Zeros, subnormals, the largest numbers, infinities, NaNs and the integers' limits, of either sign.
  const auto special = [&] {
    return pick<std::uint64_t>({0, 0, 1, top - 1, top, top + 1, sign - 1}) | (one_in(2) ? sign : 0);
  };
  // Without the exponent's top bit there is no NaN, which would win every long line.
  const auto ordinary = [&] { return is_floating(element) ? random_() & ~(sign >> 1) : random_(); };

  std::vector<std::uint64_t> few(static_cast<std::size_t>(between(1, 3)));
  for (auto& bits : few) bits = one_in(2) ? special() : ordinary();
  const bool tied = one_in(2);
  const int rarity = pick<int>({3, 50, 1000, 1 << 30});

  bytes elements(static_cast<std::size_t>(count * size));
  for (int64_t i = 0; i < count; ++i) {
    std::uint64_t bits = one_in(rarity) ? special() : tied ? pick(few) : ordinary();
    if (element == type::boolean) bits &= 1;
    std::memcpy(elements.data() + i * size, &bits, static_cast<std::size_t>(size));
  }
  return elements;
}

bytes generator::reals(type element, int64_t count, bool are_logits) {
  const auto centre = pick<double>({0, 0, -50, 1000, 1e4});
  const auto spread = pick<double>({0, 1, 10, 100});
  const double slope = pick<double>({0, 0, 30}) / static_cast<double>(count);
  const int masked = are_logits || one_in(8) ? pick<int>({1, 2, 30, 1 << 30, 1 << 30, 1 << 30}) : 1 << 30;
  const int rarity = pick<int>({100, 5000, 1 << 30, 1 << 30});
  std::vector<double> numbers;
  for (int64_t i = 0; i < count; ++i) {
    const double ordinary = centre + spread * (fraction() - 0.5) + slope * static_cast<double>(i);
    numbers.push_back(one_in(rarity) ? pick<double>({NAN, -NAN, INFINITY, 0}) : one_in(masked) ? -HUGE_VAL : ordinary);
  }
  return from_doubles(element, numbers);
}

}  // namespace harness
