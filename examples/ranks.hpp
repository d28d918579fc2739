// Starts a process for each NCCL rank on this machine, as mpirun or torchrun would.
#pragma once

#include <nccl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>

#include "support.hpp"

inline void check(ncclResult_t code) {
  if (code == ncclSuccess) return;
  std::fprintf(stderr, "NCCL failed: %s. %s\n", ncclGetErrorString(code), ncclGetLastError(nullptr));
  std::exit(EXIT_FAILURE);
}

/// Takes a GPU, and returns the rank's communicator. Rank 0 sends its id to the others through a pipe.
inline ncclComm_t join_ranks(int rank, int ranks, int gpus, const int (&pipe_ends)[2]) {
  setenv("NCCL_SOCKET_IFNAME", "lo", 1);
  if (gpus < ranks) {  // NCCL lets ranks share a GPU only if it takes them for different machines.
    setenv("NCCL_HOSTID", ("rank" + std::to_string(rank)).c_str(), 1);
    setenv("NCCL_NET", "Socket", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
  }
  check(cudaSetDevice(rank % gpus));
  ncclUniqueId id;
  if (rank == 0) check(ncclGetUniqueId(&id));
  for (int other = 1; other < (rank == 0 ? ranks : 2); ++other) {
    const ssize_t moved = rank == 0 ? write(pipe_ends[1], &id, sizeof id) : read(pipe_ends[0], &id, sizeof id);
    if (moved != sizeof id) std::exit(EXIT_FAILURE);
  }
  ncclComm_t communicator = nullptr;
  check(ncclCommInitRank(&communicator, ranks, id, rank));
  return communicator;
}

/// Returns 0 if `run(rank, communicator)` does in every process. The caller must not have used CUDA yet. A rank that
/// takes two minutes is ended, since it would be waiting for one that has failed.
template <class Run>
int run_ranks(int ranks, Run run) {
  int pipe_ends[2] = {};
  if (pipe(pipe_ends) != 0) return EXIT_FAILURE;
  for (int rank = 0; rank < ranks; ++rank) {
    const pid_t child = fork();
    if (child < 0) return EXIT_FAILURE;
    if (child > 0) continue;
    alarm(120);
    const int gpus = count_gpus();
    std::exit(gpus == 0 ? skipped : run(rank, join_ranks(rank, ranks, gpus, pipe_ends)));
  }
  int outcome = EXIT_SUCCESS;
  for (int status = 0; wait(&status) > 0;) {
    if (outcome == EXIT_SUCCESS) outcome = WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
  }
  return outcome;
}
