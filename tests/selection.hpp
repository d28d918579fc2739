// What the tests of top-k and of sample share.
#pragma once

#include "scene.hpp"
#include "typed.hpp"

namespace harness {

/// Runs `check(scene)` on seeded random scenes, and requires that they reach every way to select.
template <class Check>
void check_selections(op model, type element, bool has_few, Check check) {
  std::vector<const char*> kinds = {has_few ? "few alone" : "lanes=1 ", "lanes=32", "block", "first along"};
  if (has_few) kinds.push_back("few team");
  run_seeds(200, 16, kinds, [&](unsigned seed) {
    scene it(seed, model, reduced_axes::one, element);
    it.prepare_selection();
    CAPTURE(seed, to_string(it.what()));
    check(it);
    const auto& planned = it.planned_selection();
    return to_string(planned) + (planned.lanes > 32 ? " block" : "");
  });
}

/// Calls `run(options)` with settings that give any line each way to select, and with workspaces that are too small.
template <class Run>
void for_each_selection_plan(Run run) {
  using axisfold::detail::strategy_kind;
  const auto workspace = allocate(100);
  for (int way = 0; way < 8; ++way) {
    axisfold::detail::tuning tuned;
    axisfold::detail::settings options;
    options.tuned = &tuned;
    if (way == 0) options.strategy = strategy_kind::thread_per_output;
    if (way == 0) tuned.group_instructions = tuned.warp_line_bytes = 1 << 30;  // A top-k then keeps to it.
    if (way == 1) options.strategy = strategy_kind::block_per_output;
    if (way >= 3) tuned.thread_line_bytes = 1;
    if (way == 3) tuned.resident_threads = 1;
    if (way >= 3 && way < 7) tuned.warp_line_bytes = 1;  // This keeps the winners out of registers.
    if (way >= 4 && way < 7) tuned.lone_line_bytes = tuned.whole_line_bytes = 1;
    if (way == 5) tuned.summary_bytes = 1;
    if (way == 6) options.set(axisfold::workspace{workspace.get(), 100});
    CAPTURE(way);
    run(options);
  }
}

/// Calls `run(line, options)` for lines that are too long to list, and that lead a sample of them astray in each way.
/// Their numbers are floats.
template <class Run>
void for_each_long_line(Run run) {
  constexpr int length = 24'576;
  generator random(5);
  const auto noise = [&] { return std::round((random.fraction() + random.fraction()) * 1024) / 256; };
  // Each of 256 lanes, or of 128, samples the first few elements of its part of the line.
  const auto is_sampled = [](int i) { return i % (length / 256) < 16; };
  const std::function<double(int)> kinds[] = {
      [&](int /*i*/) { return noise(); },
      [](int /*i*/) { return 1; },
      [](int i) { return i / 4096.0; },
      [](int i) { return i / 1000 * 7 % 5; },
      [&](int /*i*/) { return random.one_in(500) ? noise() : -HUGE_VAL; },
      [&](int i) { return noise() + (is_sampled(i) ? 3 : 0); },
      [&](int i) { return noise() - (is_sampled(i) ? 3 : 0); },
  };
  for (const auto& element_at : kinds) {
    std::vector<double> line(length);
    for (int i = 0; i < length; ++i) line[static_cast<std::size_t>(i)] = element_at(i);
    for (const int lane_window_items : {3, 14}) {
      axisfold::detail::tuning tuned;
      tuned.resident_threads = 1;
      tuned.lane_window_items = lane_window_items;
      if (lane_window_items == 3) tuned.lone_line_bytes = 1 << 30;
      axisfold::detail::settings options;
      options.tuned = &tuned;
      CAPTURE(&element_at - kinds, lane_window_items);
      run(line, options);
    }
  }
}

template <class T>
device_array<T> on_device(const std::vector<double>& numbers) {
  std::vector<T> elements(numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) axisfold::detail::loops::store_number(elements[i], numbers[i]);
  return device_array<T>(elements);
}

}  // namespace harness
