// What the tests of top-k and of sample share.
#pragma once

#include "scene.hpp"
#include "typed.hpp"

namespace harness {

/// Runs `check(scene)` on seeded random scenes, and requires that they reach every way to select.
template <class Check>
void check_selections(op model, type element, bool has_few, Check check) {
  std::vector<const char*> kinds = {has_few ? "few" : "lanes=1 ", "lanes=32", "block", "first along"};
  if (has_few) kinds.push_back("held");
  run_seeds(200, 16, kinds, [&](unsigned seed) {
    scene it(seed, model, reduced_axes::one, element);
    it.prepare_selection();
    CAPTURE(seed, to_string(it.what()));
    check(it);
    const auto& planned = it.planned_selection();
    return to_string(planned) + (planned.lanes() > 32 ? " block" : "");
  });
}

/// Calls `run(options)` with settings that give any line each way to select, and with workspaces that are too small.
template <class Run>
void for_each_selection_plan(Run run, bool with_threads = true) {
  using axisfold::detail::strategy_kind;
  const auto workspace = allocate(100);
  for (int way = with_threads ? 0 : 1; way < 8; ++way) {
    axisfold::detail::tuning tuned;
    axisfold::detail::settings options;
    options.tuned = &tuned;
    if (way == 0) options.strategy = strategy_kind::thread_per_output;
    if (way == 1) options.strategy = strategy_kind::block_per_output;
    if (way >= 3) tuned.thread_line_bytes = 1;
    if (way == 3) tuned.resident_threads = 1;
    if (way >= 3 && way < 7) tuned.warp_line_bytes = 1;  // This keeps a warp from holding a line.
    if (way >= 4 && way < 7) tuned.lone_line_bytes = tuned.whole_line_bytes = 1;
    if (way == 5) tuned.summary_bytes = 1;
    if (way == 6) options.set(axisfold::workspace{workspace.get(), 100});
    CAPTURE(way);
    run(options);
  }
}

template <class T>
device_array<T> on_device(const std::vector<double>& numbers) {
  std::vector<T> elements(numbers.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) axisfold::detail::loops::store_number(elements[i], numbers[i]);
  return device_array<T>(elements);
}

}  // namespace harness
