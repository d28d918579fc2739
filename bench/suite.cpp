#include "suite.hpp"

#include <algorithm>
#include <axisfold/detail/select/plan.hpp>
#include <chrono>
#include <cmath>
#include <utility>

#include "rivals.hpp"

namespace bench {
namespace {

using axisfold::detail::strategy_kind;

/// The result refers to `how`.
harness::call vary(harness::call what, const suite::variant& how) {
  what.options.tuned = &how.tuned;
  what.options.strategy = how.strategy;
  what.options.block_size = how.block_size;
  if (!how.workspace) what.options.workspace.reset();
  return what;
}

/// The median, in microseconds. The stream is drained after every `burst` calls, off the clock.
double host_microseconds(cudaStream_t stream, int burst, const std::function<void()>& call) {
  std::vector<double> times;
  for (int i = 1; i <= 400; ++i) {
    const auto start = std::chrono::steady_clock::now();
    call();
    times.push_back(std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
    if (i % burst == 0) harness::check(cudaStreamSynchronize(stream));
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

std::ptrdiff_t count_kernels(const harness::graph_owner& graph) {
  std::vector<cudaGraphNode_t> nodes(16);
  std::size_t count = nodes.size();
  harness::check(cudaGraphGetNodes(graph.get(), nodes.data(), &count));
  nodes.resize(count);
  return std::count_if(nodes.begin(), nodes.end(), [](cudaGraphNode_t node) {
    cudaGraphNodeType kind{};
    harness::check(cudaGraphNodeGetType(node, &kind));
    return kind == cudaGraphNodeTypeKernel;
  });
}

}  // namespace

testbed& suite::testbed_for(const workload& work) {
  if (loaded_ != &work) {
    loaded_ = nullptr;
    testbed_.reset();
    testbed_ = std::make_unique<testbed>(work, stream_);
    loaded_ = &work;
  }
  return *testbed_;
}

axisfold::detail::plan suite::plan_of(const workload& work, const variant& how) {
  const testbed& bed = testbed_for(work);
  axisfold::detail::plan planned;
  harness::call what = vary(bed.what(), how);
  what.options.chosen = &planned;
  harness::capture(bed.stream(), [&] { bed.run(what, bed.operands(), bed.stream()); });
  return planned;
}

std::string suite::describe_plan(const workload& work, const variant& how) {
  if (!work.operands.selects()) return to_string(plan_of(work, how));
  const testbed& bed = testbed_for(work);
  axisfold::detail::selection_plan planned;
  harness::call what = vary(bed.what(), how);
  what.options.chosen_selection = &planned;
  harness::capture(bed.stream(), [&] { bed.run(what, bed.operands(), bed.stream()); });
  return to_string(planned);
}

void suite::add(const workload& work, const std::string& name,
                const std::function<void(testbed&, benchmark::State&)>& body) {
  const auto run = [this, &work, body](benchmark::State& state) {
    for ([[maybe_unused]] auto iteration : state) {
      try {
        body(testbed_for(work), state);
      } catch (const std::exception& error) {
        failed_ = true;
        state.SkipWithError(error.what());
      }
    }
  };
  benchmark::RegisterBenchmark((work.name + "/" + name).c_str(), run)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

void suite::record(const workload& work, const std::string& name, const std::string& plan, double seconds,
                   benchmark::State& state) {
  results_.push_back({&work, name, plan, seconds, testbed_->floor_seconds()});
  state.SetIterationTime(seconds);
  state.SetLabel(to_string(work) + (plan.empty() ? "" : ": " + plan));
  state.counters["GB/s"] = static_cast<double>(testbed_->bytes_moved()) / seconds / 1e9;
  state.counters["floor%"] = results_.back().floor_share();
}

void suite::add_library(const workload& work, const variant& how) {
  add(work, how.name, [this, &work, how](testbed& bed, benchmark::State& state) {
    record(work, how.name, describe_plan(work, how), bed.check_and_time(bed.library_call(vary(bed.what(), how))),
           state);
  });
}

void suite::add_floor(const workload& work) {
  add(work, "floor",
      [this, &work](testbed& bed, benchmark::State& state) { record(work, "floor", "", bed.floor_seconds(), state); });
}

void suite::add_rivals(const workload& work) {
  // Past these sizes a strategy leaves the GPU so idle that one call takes up to seconds.
  const auto input = work.what.input();
  if (is_plain(work) || (work.what.is_fused() && work.what.strides.empty())) {
    if (input.length() <= 1 << 20) add_library(work, {"block_per_output", {}, strategy_kind::block_per_output});
    if (input.length() <= 1 << 13) add_library(work, {"thread_per_output", {}, strategy_kind::thread_per_output});
  }
  const auto add_rival = [&](const char* name, contender (*make)(const workload&)) {
    add(work, name, [this, &work, name, make](testbed& bed, benchmark::State& state) {
      record(work, name, "", bed.check_and_time(make(work)), state);
    });
  };
  if (cub_applies(work)) add_rival("cub", cub_call);
  if (cub_fixed_size_applies(work)) add_rival("cub_fixed_size", cub_fixed_size_call);
  if (cub_topk_applies(work)) add_rival("cub", cub_topk_call);
#ifdef AXISFOLD_HAS_FLASHINFER
  if (flashinfer_applies(work)) add_rival("flashinfer", flashinfer_call);
#endif
#ifdef AXISFOLD_HAS_CUDNN
  if (cudnn_applies(work)) add_rival("cudnn", cudnn_call);
#endif
}

void suite::add_host_time(const workload& work, const variant& how) {
  add(work, "host_time", [how](testbed& bed, benchmark::State& state) {
    const harness::call what = vary(bed.what(), how);
    const harness::operands memory = bed.operands();
    const auto call = [&] { bed.run(what, memory, bed.stream()); };
    const std::ptrdiff_t launches = count_kernels(harness::capture(bed.stream(), call));
    const auto bare = [&] {
      for (std::ptrdiff_t i = 0; i < launches; ++i) launch_empty(bed.stream());
    };

    const double queued = host_microseconds(bed.stream(), 50, call);
    state.SetIterationTime(queued * 1e-6);
    state.counters["launches"] = static_cast<double>(launches);
    state.counters["extra_us"] = queued - host_microseconds(bed.stream(), 50, bare);
    state.counters["extra_us_synchronizing"] =
        host_microseconds(bed.stream(), 1, call) - host_microseconds(bed.stream(), 1, bare);
  });
}

void suite::add_geometries(const workload& work, variant how) {
  add_library(work, how);
  for (const auto& [name, forced] : {std::pair{"vectors", axisfold::detail::by_vectors},
                                     {"slab", axisfold::detail::by_slab},
                                     {"direct", axisfold::detail::by_direct}}) {
    how.name = name;
    how.tuned.forced_geometry = forced;
    add_library(work, how);
  }
}

void suite::add_scratch_cost(const workload& work, const variant& how) {
  add(work, "scratch_cost", [this, &work, how](testbed& bed, benchmark::State& state) {
    variant varied = how;
    varied.workspace = true;
    const contender with_workspace = bed.library_call(vary(bed.what(), varied));
    varied.workspace = false;
    const contender by_default = bed.library_call(vary(bed.what(), varied));
    bed.check(by_default);
    for (const bool captured : {false, true}) {
      // They take turns, since the host's speed drifts.
      scratch_cost cost{&work, captured, INFINITY, INFINITY};
      for (int turn = 0; turn < 3; ++turn) {
        cost.seconds = std::min(cost.seconds, bed.time_briefly(by_default, captured));
        cost.workspace_seconds = std::min(cost.workspace_seconds, bed.time_briefly(with_workspace, captured));
      }
      scratch_costs_.push_back(cost);
      state.counters[captured ? "captured_ratio" : "plain_ratio"] = cost.seconds / cost.workspace_seconds;
    }
    state.SetIterationTime(scratch_costs_.back().seconds);
    state.SetLabel(to_string(work) + ": " + to_string(plan_of(work, varied)));
  });
}

}  // namespace bench
