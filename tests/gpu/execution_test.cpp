// Streams, graphs and host threads. A hidden test, whose tag starts with a dot, needs a process of its own.
#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <future>

#include "callers.hpp"

using namespace harness;

namespace {

/// Holds a stream up until it is opened.
class gate {
 public:
  explicit gate(cudaStream_t stream) : stream_(stream) {
    check(cudaLaunchHostFunc(stream, [](void* self) { static_cast<gate*>(self)->wait(); }, this));
  }
  ~gate() {
    open_ = true;
    cudaStreamSynchronize(stream_);
  }
  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;

 private:
  /// Gives up in the end, so that a call which synchronizes fails its test and does not hang it.
  void wait() const {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(5);
    while (!open_ && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  }

  cudaStream_t stream_;
  std::atomic<bool> open_ = false;
};

void call_on_another_thread(const call& it, const operands& memory, cudaStream_t stream) {
  std::async(std::launch::async, [&] { run_on_device(it, memory, stream); }).get();
}

/// Captures the call, replays it on zeros, and replays it on the real input.
void replay_on_new_data(const call& it, const operands& memory, bool beside_another_thread) {
  const auto stream = make_stream();
  const auto other_stream = make_stream();
  const withheld_input input(it, memory);
  const auto graph = instantiate(capture(stream.get(), [&] {
    run_on_device(it, memory, stream.get());
    call other = it;
    other.options.chosen = nullptr;
    if (beside_another_thread) call_on_another_thread(other, memory, other_stream.get());
  }));
  check(cudaStreamSynchronize(other_stream.get()));
  check(cudaGraphLaunch(graph.get(), stream.get()));
  input.restore(stream.get());
  check(cudaGraphLaunch(graph.get(), stream.get()));
  check(cudaStreamSynchronize(stream.get()));
}

void call_during_a_capture(const call& it, const operands& memory) {
  const auto captured = make_stream();
  const auto stream = make_stream();
  capture(captured.get(), [&] { call_on_another_thread(it, memory, stream.get()); });
}

}  // namespace

TEST_CASE("Every kind of plan can be captured, from the first call of the process on", "[.first_capture]") {
  verify_every_kind([](const call& it, const operands& memory) { replay_on_new_data(it, memory, false); });
}

TEST_CASE("No call breaks another thread's capture, from the first call of the process on", "[.beside_capture]") {
  verify_every_kind(call_during_a_capture);
}

TEST_CASE("Every kind of plan can be captured while another thread calls", "[execution]") {
  verify_every_kind([](const call& it, const operands& memory) { replay_on_new_data(it, memory, true); });
}

TEST_CASE("A call takes the same plan without a workspace, captured or not", "[execution]") {
  for (const call& what :
       {call(op::amax, type::u8, {6, 3, 224, 224}, {0, 2, 3}), call(op::amax, type::f32, {19, 32, 64, 64}, {0, 2}),
        call(op::argmax, type::f64, {2368, 13}, {0}), call(op::argmax_logprob, type::bf16, {131260, 12}, {0})}) {
    experiment it;
    it.what = what;
    it.span = generator(0).data(what, what.input().size());
    const std::string plain = to_string(verify(it).planned);
    const auto captured =
        verify(it, [](const call& same, const operands& memory) { replay_on_new_data(same, memory, false); });
    it.workspace_bytes = axisfold::workspace_bytes();
    CHECK(plain == to_string(verify(it).planned));
    CHECK(plain == to_string(captured.planned));
  }
}

TEST_CASE("Every kind of plan can be cloned and instantiated twice, and outlives the captured graph", "[execution]") {
  verify_every_kind([](const call& it, const operands& memory) {
    const auto stream = make_stream();
    auto graph = capture(stream.get(), [&] { run_on_device(it, memory, stream.get()); });
    cudaGraph_t copy = nullptr;
    check(cudaGraphClone(&copy, graph.get()));
    graph.reset(copy, cudaGraphDestroy);
    const auto first = instantiate(graph);
    const auto second = instantiate(graph);
    graph.reset();
    check(cudaGraphLaunch(second.get(), stream.get()));
  });
}

TEST_CASE("Without launch overlap, a captured graph has only ordinary edges", "[execution]") {
  std::size_t all_edges = 0;
  verify_every_kind([&](call it, const operands& memory) {
    const auto stream = make_stream();
    it.options.set(axisfold::no_launch_overlap);
    const auto graph = capture(stream.get(), [&] { run_on_device(it, memory, stream.get()); });
    std::array<cudaGraphNode_t, 16> from{};
    std::array<cudaGraphNode_t, 16> to{};
    std::size_t edges = from.size();
    // This query fails where an edge is not an ordinary one, since it has no place to say what the edge is.
#if CUDART_VERSION >= 13000
    check(cudaGraphGetEdges(graph.get(), from.data(), to.data(), nullptr, &edges));
#else
    check(cudaGraphGetEdges(graph.get(), from.data(), to.data(), &edges));
#endif
    all_edges += edges;
    check(cudaGraphLaunch(instantiate(graph).get(), stream.get()));
  });
  CHECK(all_edges > 0);
}

TEST_CASE("A call stays in its stream's order, and does not wait for it", "[execution]") {
  verify_every_kind([](const call& it, const operands& memory) {
    const auto stream = make_stream();
    const withheld_input input(it, memory);
    run_on_device(it, memory, stream.get());  // CUDA may synchronize when it first loads a kernel.
    const gate held(stream.get());
    input.restore(stream.get());
    run_on_device(it, memory, stream.get());
    REQUIRE(cudaStreamQuery(stream.get()) == cudaErrorNotReady);
  });
}

TEST_CASE("A call does not wait for another stream", "[execution]") {
  verify_every_kind([](const call& it, const operands& memory) {
    const auto busy = make_stream();
    const auto stream = make_stream();
    const withheld_input input(it, memory);
    run_on_device(it, memory, busy.get());
    check(cudaDeviceSynchronize());

    const gate held(busy.get());
    if (memory.x != memory.values) run_on_device(it, memory, busy.get());  // Its scratch is not free for the next call.
    input.restore(stream.get());
    run_on_device(it, memory, stream.get());
    check(cudaStreamSynchronize(stream.get()));
    REQUIRE(cudaStreamQuery(busy.get()) == cudaErrorNotReady);
  });
}

TEST_CASE("Each call sees what the call before it wrote", "[execution]") {
  // Launches overlap on sm_90, so a kernel that read too early would see the earlier contents.
  for (const int axis : {0, 1}) {
    std::vector<double> numbers(std::size_t{1} << 22);
    for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(i * 7919 % 23);
    experiment it({op::log_softmax, type::f32, {64, 1 << 16}, {axis}}, numbers);
    it.in_place = true;
    const auto chain = [](bool synchronizing) {
      return [=](call what, const operands& memory) {
        for (int i = 0; i < 20; ++i) {
          what.axes[0] ^= i % 3 == 0 ? 1 : 0;
          run_on_device(what, memory);
          if (synchronizing) check(cudaDeviceSynchronize());
        }
      };
    };
    CHECK(perform(it, chain(false)).got.values == perform(it, chain(true)).got.values);
  }
}

TEST_CASE("Sixteen host threads may call at once, from the first call of the process on", "[.threads]") {
  const auto work = [](unsigned thread) {
    const auto stream = make_stream();
    const auto repeatedly = [&](const call& it, const operands& memory) {
      for (int i = 0; i < (memory.x == memory.values ? 1 : 30); ++i) run_on_device(it, memory, stream.get());
    };
    std::string failures;
    outcome result;
    for (unsigned seed = thread; seed < 640; seed += 16) {
      failures += failure_of(any_experiment(seed), result, repeatedly);
    }
    return failures;
  };
  std::vector<std::future<std::string>> threads(16);
  for (unsigned i = 0; i < threads.size(); ++i) threads[i] = std::async(std::launch::async, work, i);
  for (auto& thread : threads) CHECK(thread.get().empty());
}
