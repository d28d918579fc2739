// A stack that the runner can leave and come back to.
#pragma once

#include <cstddef>

namespace runner {

/// Fibers are reused and never destroyed, since setting one up costs system calls.
class fiber {
 public:
  /// Each resume() after `body` has returned runs it again.
  explicit fiber(void (*body)());

  void resume();
  /// Returns from the resume() that is running the caller.
  static void suspend();

 private:
  static void enter();

  void (*body_)();
  void* stack_;
  void* jump_[5] = {};
  bool started_ = false;
};

}  // namespace runner
