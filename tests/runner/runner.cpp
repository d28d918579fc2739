#include "runner.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "fiber.hpp"

namespace runner {

coordinate thread_index;
coordinate block_index;
coordinate block_size;
coordinate grid_size;
unsigned char* shared_memory;

namespace {

constexpr int warp_size = 32;
constexpr std::uint64_t ready_mbarrier = 0x0123456789ABCDEF;

struct thread;
std::vector<thread*> ready;
thread* current = nullptr;
const std::function<void()>* current_kernel = nullptr;

struct barrier {
  int expected = 0;
  int arrived = 0;
  int phase = 0;  ///< How many have completed.
  std::vector<thread*> waiting;

  /// Returns the phase that the caller arrived in.
  int arrive() {
    if (++arrived < expected) return phase;
    arrived = 0;
    ready.insert(ready.end(), waiting.begin(), waiting.end());
    waiting.clear();
    return phase++;
  }

  void wait(int arrived_in) {
    if (phase > arrived_in) return;
    waiting.push_back(current);
    fiber::suspend();
  }
};

struct pending_copy {
  void* to;
  const void* from;
  std::size_t size;
};

struct warp {
  barrier sync;
  unsigned char values[2][warp_size][64];  ///< Two sets, so that one barrier serves a shuffle.
};

struct block {
  unsigned index = 0;
  std::unique_ptr<unsigned char, void (*)(void*)> shared{nullptr, std::free};
  barrier sync;
  int last_yes[2] = {};  ///< The latest even and odd phase of that barrier in which a thread voted yes.
  std::vector<warp> warps;
  std::vector<std::pair<void*, std::uint32_t>> mail;
  int expected_bytes = -1;
  barrier delivery;
};

struct thread {
  fiber* stack = nullptr;
  block* home = nullptr;
  unsigned index = 0;
  int cluster_phase = 0;
  std::vector<pending_copy> copies;
};

std::vector<block> cluster;
barrier cluster_sync;
std::size_t unfinished = 0;

void run_thread() {
  (*current_kernel)();
  require(current->copies.empty(), "a thread waits for its copies before it leaves");
  --unfinished;
}

void start_block(block& it, std::int64_t index, int threads, int shared_bytes) {
  void* shared = nullptr;
  require(posix_memalign(&shared, 128, static_cast<std::size_t>(shared_bytes)) == 0, "there is memory");
  it.index = static_cast<unsigned>(index);
  it.shared.reset(static_cast<unsigned char*>(std::memset(shared, 0xFD, static_cast<std::size_t>(shared_bytes))));
  it.sync = {threads, 0, 0, {}};
  it.last_yes[0] = it.last_yes[1] = -1;
  it.mail.clear();
  it.expected_bytes = -1;
  it.delivery = {1, 0, 0, {}};
  it.warps.resize(static_cast<std::size_t>(threads / warp_size));
  for (warp& each : it.warps) each.sync.expected = warp_size;
}

void run_until_done(std::vector<thread>& threads, bool backwards) {
  unfinished = threads.size();
  for (thread& it : threads) ready.push_back(&it);
  if (backwards) std::reverse(ready.begin(), ready.end());
  while (!ready.empty()) {
    current = ready.back();
    ready.pop_back();
    thread_index.x = current->index;
    block_index.x = current->home->index;
    shared_memory = current->home->shared.get();
    current->stack->resume();
  }
  require(unfinished == 0, "every thread reaches every barrier and shuffle");
}

void deliver(block& to) {
  require(to.delivery.phase == 0, "a block gets no more bytes than it expects");
  if (static_cast<int>(to.mail.size() * sizeof(std::uint32_t)) != to.expected_bytes) return;
  for (const auto& [place, word] : to.mail) std::memcpy(place, &word, sizeof(word));
  to.delivery.arrive();
}

warp& current_warp() { return current->home->warps[current->index / warp_size]; }

}  // namespace

void require(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "CPU runner: block %u, thread %u broke the rule that %s\n", block_index.x, thread_index.x, rule);
  std::abort();
}

void run_grid(std::int64_t blocks, int threads, int shared_bytes, int cluster_blocks,
              const std::function<void()>& kernel) {
  static std::deque<fiber> stacks;
  static std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  current_kernel = &kernel;
  block_size.x = static_cast<unsigned>(threads);
  grid_size.x = static_cast<unsigned>(blocks);
  cluster.resize(static_cast<std::size_t>(cluster_blocks));

  std::vector<thread> all(cluster.size() * block_size.x);
  while (stacks.size() < all.size()) stacks.emplace_back(run_thread);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = {&stacks[i], &cluster[i / block_size.x], static_cast<unsigned>(i % block_size.x), 0, {}};
  }

  std::vector<std::int64_t> order(static_cast<std::size_t>(blocks / cluster_blocks));
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  for (const std::int64_t number : order) {
    std::int64_t index = number * cluster_blocks;
    for (block& it : cluster) start_block(it, index++, threads, shared_bytes);
    cluster_sync = {threads * cluster_blocks, 0, 0, {}};
    run_until_done(all, random() % 2 == 0);
  }
}

void sync_block() { current->home->sync.wait(current->home->sync.arrive()); }
void sync_warp() { current_warp().sync.wait(current_warp().sync.arrive()); }

void shuffle(void* value, std::size_t size, int lane) {
  auto& values = current_warp().values[current_warp().sync.phase % 2];
  std::memcpy(values[current->index % warp_size], value, size);
  sync_warp();
  std::memcpy(value, values[lane], size);
}

bool vote(bool yes) {
  auto& values = current_warp().values[current_warp().sync.phase % 2];
  values[current->index % warp_size][0] = yes ? 1 : 0;
  sync_warp();
  return std::any_of(std::begin(values), std::end(values), [](const auto& value) { return value[0] != 0; });
}

bool vote_in_block(bool yes) {
  block& home = *current->home;
  const int phase = home.sync.phase;
  if (yes) home.last_yes[phase % 2] = phase;
  sync_block();
  return home.last_yes[phase % 2] == phase;
}

void copy_async(void* to, const void* from, std::size_t size) {
  const auto addresses = reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from);
  require(addresses % size == 0, "asynchronous copies are aligned");
  require(is_device_memory(from, size), "asynchronous copies stay within an allocation");
  std::memset(to, 0xEE, size);  // On a GPU the old contents may go at once.
  current->copies.push_back({to, from, size});
}

void await_copies() {
  for (const pending_copy& copy : std::exchange(current->copies, {})) std::memcpy(copy.to, copy.from, copy.size);
}

void cluster_arrive() { current->cluster_phase = cluster_sync.arrive(); }
void cluster_wait() { cluster_sync.wait(current->cluster_phase); }

void init_mbarrier(std::uint64_t* mbarrier) { *mbarrier = ready_mbarrier; }

void send_word(std::uint32_t word, std::uint32_t* place, const std::uint64_t* mbarrier, int block) {
  auto& receiver = cluster.at(static_cast<std::size_t>(block));
  const auto moved = [&](const void* shared) {
    return receiver.shared.get() + (static_cast<const unsigned char*>(shared) - shared_memory);
  };
  require(cluster_sync.phase > 0, "a block has started before its memory is used");
  require(std::memcmp(moved(mbarrier), &ready_mbarrier, sizeof(*mbarrier)) == 0,
          "an mbarrier is set up before its use");
  receiver.mail.emplace_back(moved(place), word);
  deliver(receiver);
}

void expect_bytes(const std::uint64_t* mbarrier, int bytes) {
  require(*mbarrier == ready_mbarrier, "an mbarrier is set up before its use");
  current->home->expected_bytes = bytes;
  deliver(*current->home);
}

void await_bytes(const std::uint64_t* /*mbarrier*/) { current->home->delivery.wait(0); }

}  // namespace runner
