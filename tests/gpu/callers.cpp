#include "callers.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace harness {

experiment any_experiment(unsigned seed) {
  const auto operation = static_cast<op>(seed % op_names.size());
  return generator(seed).next({operation}, 6000);
}

void verify_every_kind(const caller& make_call) {
  std::string kinds;
  for (unsigned seed = 0; seed < 700; ++seed) {
    CAPTURE(seed);
    kinds += kind_of(verify(any_experiment(seed), make_call).planned) + ',';
  }
  std::vector<std::string> wanted = {"rows,",     "rows held", "rows partials",  "slab alone",
                                     "slab runs", "columns,",  "columns joined", "columns held",
                                     "fused",     "direct",    "atomics"};
  if (kernels_have_sm90()) wanted.emplace_back("cluster");
  for (const std::string& kind : wanted) CHECK_THAT(kinds, Catch::Matchers::ContainsSubstring(kind));
}

withheld_input::withheld_input(const call& it, const operands& memory)
    : span_(static_cast<unsigned char*>(const_cast<void*>(memory.x)) + it.input().lowest * size_of(it.element)),
      size_(static_cast<std::size_t>((it.input().highest - it.input().lowest + 1) * size_of(it.element))),
      saved_(allocate(size_)) {
  copy(saved_.get(), span_, size_);
  copy(span_, bytes(size_).data(), size_);
}

void withheld_input::restore(cudaStream_t stream) const {
  check(cudaMemcpyAsync(span_, saved_.get(), size_, cudaMemcpyDeviceToDevice, stream));
}

}  // namespace harness
