// Registers measurements with Google Benchmark, and keeps their results for the summaries.
#pragma once

#include <benchmark/benchmark.h>

#include <axisfold/detail/plan/plan.hpp>
#include <axisfold/detail/plan/tuning.hpp>

#include "testbed.hpp"

namespace bench {

struct measurement {
  const workload* work;
  std::string contender;
  std::string plan;
  double seconds;
  double floor_seconds;

  [[nodiscard]] double floor_share() const { return 100 * floor_seconds / seconds; }
};

/// How a default call compares with the same call with a workspace.
struct scratch_cost {
  const workload* work;
  bool captured;
  double seconds;
  double workspace_seconds;

  /// The default call may take 1.15 times as long, plus 1 us. Above 1, it takes longer.
  [[nodiscard]] double share_of_limit() const { return seconds / (1.15 * workspace_seconds + 1e-6); }
};

class suite {
 public:
  /// How a contender departs from the plain call.
  struct variant {
    std::string name = "axisfold";
    axisfold::detail::tuning tuned;
    axisfold::detail::strategy_kind strategy = axisfold::detail::strategy_kind::fastest;
    int block_size = axisfold::detail::any_block_size;
    bool workspace = false;
  };

  explicit suite(harness::stream_owner stream) : stream_(std::move(stream)) {}

  void add_library(const workload& work, const variant& how);
  void add_floor(const workload& work);
  /// The two named strategies, CUB, cuDNN and FlashInfer, each where it applies.
  void add_rivals(const workload& work);
  /// The time that a call keeps the host, beside that of as many empty launches.
  void add_host_time(const workload& work, const variant& how);
  /// The default call beside the same call with a workspace, both launched plainly and replayed from a graph.
  void add_scratch_cost(const workload& work, const variant& how);

  /// The planner's choice, and the plan of each geometry.
  void add_geometries(const workload& work, variant how);

  /// Only one workload is in memory at a time.
  testbed& testbed_for(const workload& work);

  /// The plan that a variant gets, without running it.
  axisfold::detail::plan plan_of(const workload& work, const variant& how);

  std::string describe_plan(const workload& work, const variant& how);

  [[nodiscard]] const std::vector<measurement>& results() const { return results_; }
  [[nodiscard]] const std::vector<scratch_cost>& scratch_costs() const { return scratch_costs_; }
  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void add(const workload& work, const std::string& name, const std::function<void(testbed&, benchmark::State&)>& body);
  void record(const workload& work, const std::string& name, const std::string& plan, double seconds,
              benchmark::State& state);

  harness::stream_owner stream_;
  const workload* loaded_ = nullptr;
  std::unique_ptr<testbed> testbed_;
  std::vector<measurement> results_;
  std::vector<scratch_cost> scratch_costs_;
  bool failed_ = false;
};

}  // namespace bench
