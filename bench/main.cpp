// The benchmark's command line.
#include <getopt.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "harness/green_context.hpp"
#include "harness/knobs.hpp"
#include "tuner.hpp"

namespace {

using flags = std::map<std::string, std::string>;

constexpr const char* usage =
    R"(Checks axisfold's results, then times them beside the floor: a kernel that only moves the same bytes.

What to measure (by default, every listed workload):
  --workload=NAME,...     listed workloads; --list prints them
  --shape=AxBxC           any problem, with:
    --op=argmax --dtype=f32 --axis=-1 [--softmax_axis=N] [--strides=AxBxC]
    [--options=skip_nan,last_tie,lengths,index32,float_output,batch_invariant]
    [--options=ascending,constant,nans,sorted,sparse,close,zipf,runs,k=N,top_k=N,top_percent=N,line_filters,factor=N]
    [--options=segments=N,skew_percent=N] [--options=class_weights,ranks=N]
    [--options=bias[=AxB],float_bias,mask,bit_mask,paths,shifted,index8,index16,pitch=N,in_place,divisor=N]
  --awkward               small inputs, views and several axes, in place of the listed workloads
  --sweep[=300]           seeded random shapes; lists the worst. With:
    --op=argmax (or topk, or all but that) --seed=1 --least_kb=64000 --most_kb=512000 [--views], which adds views and two axes
    [--operands], which draws biases, masks, maps and pitched outputs in place of --op
  --scratch_cost[=1000]   seeded random calls of 10 KB to 256 MB, each without a workspace and with one. With --seed=1

How:
  --tune[=2]              rank every plan within that many changes of the planner's
  --candidates            time the plan of each geometry, beside the planner's choice
  --host_time             the time that a call keeps the host, beyond its bare launches
  --no_rivals             leave out the named strategies, CUB, cuDNN and FlashInfer
  --with_workspace        give the calls a workspace; --no_workspace, the default, does not
  --multiprocessors=N     run on a green context with that many, so that each gets more of the memory's speed
  --set=NAME=VALUE,...    override values of tuning.hpp

Google Benchmark's flags, of which --benchmark_out=FILE writes JSON:
)";

void print_usage() {
  std::fputs(usage, stdout);
  benchmark::PrintDefaultHelp();
}

flags parse_flags(int argc, char** argv) {
  std::vector<option> known;
  const auto add = [&](int argument, std::initializer_list<const char*> names) {
    for (const char* name : names) known.push_back({name, argument, nullptr, 0});
  };
  add(required_argument, {"workload", "shape", "op", "dtype", "axis", "softmax_axis", "strides", "options", "seed",
                          "set", "least_kb", "most_kb", "multiprocessors"});
  add(optional_argument, {"sweep", "scratch_cost", "tune"});
  add(no_argument, {"list", "host_time", "no_rivals", "no_workspace", "with_workspace", "awkward", "views", "operands",
                    "candidates"});
  known.push_back({});

  flags given;
  for (int position = 0, status = 0; (status = getopt_long(argc, argv, "", known.data(), &position)) != -1;) {
    if (status != 0) throw std::invalid_argument("see --help for the flags");
    given[known[static_cast<std::size_t>(position)].name] = optarg != nullptr ? optarg : "";
  }
  if (optind < argc) throw std::invalid_argument(std::string("unexpected argument '") + argv[optind] + "'; see --help");
  return given;
}

int positive(const std::string& text, const std::string& what) {
  const auto number = bench::parse_integer(text, what);
  if (number < 1 || number > 1 << 30) throw std::invalid_argument(what + " is " + text + "; expected 1 to 2^30");
  return static_cast<int>(number);
}

int count_flag(const flags& given, const std::string& name, int by_default) {
  const auto found = given.find(name);
  return found == given.end() || found->second.empty() ? by_default : positive(found->second, "--" + name);
}

std::vector<bench::workload> choose_workloads(flags given) {
  if (given.count("shape") + given.count("sweep") + given.count("scratch_cost") + given.count("workload") > 1) {
    throw std::invalid_argument("give only one of --workload, --shape, --sweep and --scratch_cost");
  }
  for (const std::string name : {"op", "dtype", "axis", "softmax_axis", "strides", "options"}) {
    const bool used = given.count("shape") != 0 || (name == "op" && given.count("sweep") != 0);
    if (given.count(name) != 0 && !used) throw std::invalid_argument("--" + name + " needs --shape");
  }
  given.insert({{"name", "custom"}, {"op", "argmax"}, {"dtype", "f32"}, {"axis", "-1"}});
  if (given.count("shape") != 0) return {bench::parse_workload(given)};
  const auto seed = static_cast<unsigned>(count_flag(given, "seed", 1));
  std::vector<harness::op> all(harness::op_names.size());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<harness::op>(i);
  if (given.count("sweep") != 0) {
    const bool views = given.count("views") != 0;
    bench::population among{all, 1e3 * count_flag(given, "least_kb", 64'000),
                            1e3 * count_flag(given, "most_kb", 512'000), views, views};
    among.operands = given.count("operands") != 0;
    if (among.operands && views) throw std::invalid_argument("give only one of --views and --operands");
    among.topk = given["op"] == "topk";
    if (given["op"] != "all" && !among.topk) {
      among.operations = {all[bench::parse_name(given["op"], harness::op_names, "operation")]};
    }
    return bench::random_workloads(among, count_flag(given, "sweep", 300), seed);
  }
  if (given.count("scratch_cost") != 0) {
    return bench::random_workloads({all, 10e3, 256e6, true}, count_flag(given, "scratch_cost", 1000), seed);
  }
  auto listed = bench::listed_workloads(given.count("awkward") != 0);
  if (given.count("workload") == 0) return listed;
  std::vector<std::string> names(listed.size());
  std::transform(listed.begin(), listed.end(), names.begin(), [](const auto& it) { return it.name; });
  std::vector<bench::workload> chosen;
  for (const auto& name : bench::split(given["workload"], ",")) {
    chosen.push_back(listed[bench::parse_name(name, names, "workload")]);
  }
  return chosen;
}

bench::suite::variant choose_variant(flags given) {
  bench::suite::variant how;
  how.workspace = given.count("with_workspace") != 0 && given.count("no_workspace") == 0;
  std::vector<std::string> names;
  for (const harness::knob& it : harness::knobs()) names.emplace_back(it.name);
  for (const std::string& setting : bench::split(given["set"], ",")) {
    const auto words = bench::split(setting, "=");
    if (words.size() != 2) throw std::invalid_argument("'" + setting + "' in --set is not NAME=VALUE");
    how.tuned.*harness::knobs()[bench::parse_name(words[0], names, "tuning value")].field =
        positive(words[1], words[0]);
  }
  return how;
}

void print_worst(std::vector<bench::measurement> results) {
  if (results.empty()) return;
  std::sort(results.begin(), results.end(),
            [](const auto& a, const auto& b) { return a.floor_share() < b.floor_share(); });
  std::printf("\nShare of the floor over %zu shapes: median %.1f%%, tenth percentile %.1f%%. The worst:\n",
              results.size(), results[results.size() / 2].floor_share(), results[results.size() / 10].floor_share());
  results.resize(std::min<std::size_t>(results.size(), 15));
  for (const auto& it : results) {
    std::printf("  %5.1f%%  %-50s %s\n", it.floor_share(), to_string(*it.work).c_str(), it.plan.c_str());
  }
}

void print_worst(std::vector<bench::scratch_cost> costs) {
  std::sort(costs.begin(), costs.end(),
            [](const auto& a, const auto& b) { return a.share_of_limit() > b.share_of_limit(); });
  const auto over = std::count_if(costs.begin(), costs.end(), [](const auto& it) { return it.share_of_limit() > 1; });
  std::printf("\n%td of %zu default calls take over 1.15 times the call with a workspace, plus 1 us. The worst:\n",
              over, costs.size());
  costs.resize(std::min<std::size_t>(costs.size(), 10));
  for (const auto& it : costs) {
    std::printf("  %8.2f us against %8.2f  %-8s %s\n", it.seconds * 1e6, it.workspace_seconds * 1e6,
                it.captured ? "captured" : "plain", to_string(*it.work).c_str());
  }
}

harness::stream_owner choose_stream(const flags& given) {
  if (given.count("multiprocessors") == 0) return harness::make_stream();
#if CUDA_VERSION >= 12050
  const harness::green_context green(count_flag(given, "multiprocessors", 1));
  benchmark::AddCustomContext("multiprocessors", std::to_string(green.multiprocessors));
  return {green.stream, cudaStreamDestroy};
#else
  throw std::invalid_argument("--multiprocessors needs CUDA 12.5");
#endif
}

int run(const flags& given) {
  const auto has = [&](const char* name) { return given.count(name) != 0; };
  const std::vector<bench::workload> workloads = choose_workloads(given);
  const bench::suite::variant how = choose_variant(given);
  const int depth = count_flag(given, "tune", 2);
  if (has("list")) {
    for (const auto& work : workloads) std::printf("%-24s %s\n", work.name.c_str(), to_string(work).c_str());
    return 0;
  }
  if (const auto reason = harness::missing_device()) throw std::runtime_error(*reason);

  cudaDeviceProp device{};
  harness::check(cudaGetDeviceProperties(&device, 0));
  benchmark::AddCustomContext("gpu", device.name);
  bench::suite measurements(choose_stream(given));
  for (const bench::workload& work : workloads) {
    if (has("tune")) {
      add_candidates(measurements, work, how, depth);
    } else if (has("candidates")) {
      measurements.add_geometries(work, how);
    } else if (has("scratch_cost")) {
      measurements.add_scratch_cost(work, how);
    } else if (has("host_time")) {
      measurements.add_host_time(work, how);
    } else {
      if (!has("sweep")) measurements.add_floor(work);
      measurements.add_library(work, how);
      if (!has("sweep") && !has("no_rivals")) measurements.add_rivals(work);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  if (has("tune")) {
    bench::print_rankings(measurements.results());
  } else if (has("sweep")) {
    print_worst(measurements.results());
  } else if (has("scratch_cost")) {
    print_worst(measurements.scratch_costs());
  }
  return measurements.failed() ? 1 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    benchmark::Initialize(&argc, argv, print_usage);
    return run(parse_flags(argc, argv));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "axisfold_bench: %s\n", error.what());
    return 2;
  }
}
