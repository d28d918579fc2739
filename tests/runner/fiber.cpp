// Compiled without sanitizers, which would clean a whole stack at every jump. swapcontext would cost two system calls.
#include "fiber.hpp"

#include <sanitizer/common_interface_defs.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <new>

namespace runner {
namespace {

constexpr std::size_t stack_bytes = std::size_t{128} << 10;

fiber* running = nullptr;
void* scheduler_jump[5];
const void* scheduler_stack = nullptr;
std::size_t scheduler_stack_bytes = 0;

[[gnu::noinline]] void jump(void** to) { __builtin_longjmp(to, 1); }

[[gnu::noinline]] void switch_to(void** to, void** from) {
  if (__builtin_setjmp(from) == 0) jump(to);
}

[[gnu::noinline]] void switch_to(const ucontext_t& to, void** from) {
  if (__builtin_setjmp(from) == 0) setcontext(&to);
}

}  // namespace

fiber::fiber(void (*body)())
    : body_(body), stack_(mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
  if (stack_ == MAP_FAILED) throw std::bad_alloc();
}

void fiber::resume() {
  running = this;
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, stack_, stack_bytes);
  if (started_) {
    switch_to(jump_, scheduler_jump);
  } else {
    started_ = true;
    ucontext_t start{};
    getcontext(&start);
    start.uc_stack = {stack_, 0, stack_bytes};
    makecontext(&start, enter, 0);
    switch_to(start, scheduler_jump);
  }
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void fiber::suspend() {
  void* fake_stack = nullptr;
  __sanitizer_start_switch_fiber(&fake_stack, scheduler_stack, scheduler_stack_bytes);
  switch_to(scheduler_jump, running->jump_);
  __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
}

void fiber::enter() {
  __sanitizer_finish_switch_fiber(nullptr, &scheduler_stack, &scheduler_stack_bytes);
  while (true) {
    running->body_();
    suspend();
  }
}

}  // namespace runner
