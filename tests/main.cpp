#include <catch2/catch_session.hpp>
#include <cstdio>
#include <cstdlib>

#include "harness/memory.hpp"

int main(int argc, char** argv) {
  if (const auto reason = harness::missing_device()) {
    const bool required = std::getenv("AXISFOLD_REQUIRE_GPU") != nullptr;
    std::printf("%s: %s\n", required ? "FAILED, since AXISFOLD_REQUIRE_GPU is set" : "SKIPPED", reason->c_str());
    return required ? 1 : 77;  // CTest is told that 77 means skipped.
  }
  return Catch::Session().run(argc, argv);
}
