// Runs the library's real kernels on the CPU, a fiber for each CUDA thread, so that sanitizers can watch them.
//
// The headers under axisfold/ here come first in the include path, and replace the library's PTX and runtime calls.
// Clusters run one after another in a shuffled order, each warp runs as far ahead as barriers let it, and
// asynchronous copies land only at their wait. Races between blocks and memory ordering need a GPU to show.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace runner {

struct coordinate {
  unsigned x;
};

extern coordinate thread_index;
extern coordinate block_index;
extern coordinate block_size;
extern coordinate grid_size;
extern unsigned char* shared_memory;

void run_grid(std::int64_t blocks, int threads, int shared_bytes, int cluster_blocks,
              const std::function<void()>& kernel);

/// Ends the process unless `condition` holds.
void require(bool condition, const char* rule);

/// Whether a range lies within one live allocation, to the byte.
bool is_device_memory(const void* start, std::size_t size);

void sync_block();
void sync_warp();
/// Replaces `value` with that of another lane of the warp.
void shuffle(void* value, std::size_t size, int lane);
/// Whether any lane of the warp says yes.
bool vote(bool yes);
bool vote_in_block(bool yes);

void copy_async(void* to, const void* from, std::size_t size);
void await_copies();

void cluster_arrive();
void cluster_wait();

/// A block has one mbarrier. The words that it counts land only when they have all been sent.
void init_mbarrier(std::uint64_t* mbarrier);
void send_word(std::uint32_t word, std::uint32_t* place, const std::uint64_t* mbarrier, int block);
void expect_bytes(const std::uint64_t* mbarrier, int bytes);
void await_bytes(const std::uint64_t* mbarrier);

}  // namespace runner
