#include "tuner.hpp"

#include <algorithm>
#include <cstdio>
#include <set>

#include "harness/knobs.hpp"

namespace bench {
namespace {

using axisfold::detail::strategy_kind;

struct change {
  std::string name;
  int value;
  int axisfold::detail::tuning::* field;  ///< Null for the block size.

  [[nodiscard]] suite::variant applied_to(suite::variant how, bool first) const {
    (field != nullptr ? how.tuned.*field : how.block_size) = value;
    how.name = (first ? "" : how.name + ",") + name + "=" + std::to_string(value);
    return how;
  }
};

std::vector<change> all_changes() {
  std::vector<change> changes;
  for (const int threads : {32, 64, 128, 192, 256, 384, 512, 1024}) changes.push_back({"block_size", threads, nullptr});
  for (const harness::knob& it : harness::knobs()) {
    for (const int value : it.candidates) changes.push_back({it.name, value, it.field});
  }
  return changes;
}

void print_advice(const measurement& winner, const measurement& planner) {
  if (planner.seconds <= 1.01 * winner.seconds) {
    return static_cast<void>(std::puts("  The planner's choice is within 1% of the best."));
  }
  std::puts("  To get the winner:");
  for (const std::string& part : split(winner.contender, ",")) {
    const auto words = split(part, "=");
    if (words.size() == 1) {
      std::printf("    pass axisfold::strategy::%s after the stream\n", part.c_str());
    } else if (words[0] != "block_size") {
      std::printf("    in include/axisfold/detail/plan/tuning.hpp, write: int %s = %s;\n", words[0].c_str(),
                  words[1].c_str());
    } else {
      std::printf("    give the block size as the last template argument: <T, axis..., %s>\n", words[1].c_str());
    }
  }
}

}  // namespace

void add_candidates(suite& measurements, const workload& work, const suite::variant& base, int depth) {
  const harness::call& what = work.what;
  const bool has_template_form = (what.operation <= harness::op::argmin && what.axes.size() == 1) || what.is_fused();
  const std::vector<change> changes = all_changes();
  std::set<std::string> known;
  const auto add_if_new = [&](const suite::variant& how) {
    const bool is_new = known.insert(to_string(measurements.plan_of(work, how))).second;
    if (is_new) measurements.add_library(work, how);
    return is_new;
  };

  add_if_new(base);
  std::vector<suite::variant> latest = {base};
  for (int level = 0; level < depth; ++level) {
    std::vector<suite::variant> next;
    for (const suite::variant& from : latest) {
      for (const change& it : changes) {
        if ((it.field == nullptr && !has_template_form) || from.name.find(it.name + "=") != std::string::npos) continue;
        const suite::variant how = it.applied_to(from, level == 0);
        if (add_if_new(how)) next.push_back(how);
      }
    }
    latest = next;
  }

  // A strategy can only win where it has enough lines, of a length that suits it.
  const auto input = what.input();
  if (input.length() >= 256 && input.length() <= 1 << 20) {
    add_if_new({"block_per_output", {}, strategy_kind::block_per_output});
  }
  if (input.length() <= 1 << 10) add_if_new({"thread_per_output", {}, strategy_kind::thread_per_output});
  std::fprintf(stderr, "%s: %zu candidate plans\n", work.name.c_str(), known.size());
}

void print_rankings(const std::vector<measurement>& results) {
  for (auto first = results.begin(); first != results.end();) {
    const auto last = std::find_if(first, results.end(), [&](const measurement& it) { return it.work != first->work; });
    std::vector<measurement> ranked(first, last);
    std::sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) { return a.seconds < b.seconds; });

    std::printf("\n%s: %s\n", first->work->name.c_str(), to_string(*first->work).c_str());
    for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
      const measurement& it = ranked[rank];
      const bool is_planner = it.contender == first->contender;
      if (rank >= 10 && !is_planner) continue;
      std::printf("  %3zu. %10.2f us %6.1f%% of the floor  %-60s %s\n", rank + 1, it.seconds * 1e6, it.floor_share(),
                  it.plan.c_str(), is_planner ? "<- the planner's choice" : it.contender.c_str());
    }
    print_advice(ranked.front(), *first);
    first = last;
  }
}

}  // namespace bench
