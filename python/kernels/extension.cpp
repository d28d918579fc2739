// Registers the operators with PyTorch. The module has each of them too, since a call through torch.ops takes a few
// microseconds longer.
#include <torch/csrc/Exceptions.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/library.h>

#include "gradients.hpp"

namespace axisfold_torch {
namespace {

class registry {
 public:
  explicit registry(pybind11::module_ module) : module_(std::move(module)) {}

  /// An operator that has no gradient.
  template <auto Kernel>
  void add(const std::string& name, const std::string& signature) {
    add<Kernel>(name, signature, torch::CppFunction::makeFallthrough());
  }

  template <auto Kernel, auto Recorded>
  void add(const std::string& name, const std::string& signature) {
    add<Kernel>(name, signature, TORCH_FN(dispatched<Kernel>::template with_autograd<Recorded>));
  }

 private:
  /// A CPU tensor reaches the kernel too, and gets its message.
  template <auto Kernel, class Autograd>
  void add(const std::string& name, const std::string& signature, Autograd autograd) {
    library_.def((name + signature).c_str(), {at::Tag::pt2_compliant_tag});
    for (const c10::DispatchKey key : {c10::DispatchKey::CUDA, c10::DispatchKey::Meta, c10::DispatchKey::CPU}) {
      library_.impl(name.c_str(), torch::dispatch(key, TORCH_FN(Kernel)));
    }
    library_.impl(name.c_str(), torch::dispatch(c10::DispatchKey::Autograd, std::move(autograd)));
    dispatched<Kernel>::handle = c10::Dispatcher::singleton()
                                     .findSchemaOrThrow(("axisfold::" + name).c_str(), "")
                                     .typed<std::remove_pointer_t<decltype(Kernel)>>();
    module_.def(name.c_str(), torch::wrap_pybind_function(dispatched<Kernel>::call));
  }

  pybind11::module_ module_;
  /// The operators stay until the process ends.
  torch::Library& library_ = *new torch::Library(torch::Library::DEF, "axisfold", std::nullopt, __FILE__, __LINE__);
};

void add_operators(registry all) {
  const std::string to_index = "(Tensor x, int? dim=None, bool keepdim=False) -> Tensor";
  all.add<index_of_extreme<true>>("argmax", to_index);
  all.add<index_of_extreme<false>>("argmin", to_index);

  const std::string to_value = "(Tensor x, int[1] dim=[], bool keepdim=False) -> Tensor";
  all.add<extreme<true>, reduction_rule<extreme<true>, slopes_of_extreme>::record>("amax", to_value);
  all.add<extreme<false>, reduction_rule<extreme<false>, slopes_of_extreme>::record>("amin", to_value);
  all.add<logsumexp, reduction_rule<logsumexp, slopes_of_logsumexp>::record>("logsumexp", to_value);
  all.add<topk, topk_rule::record>("topk", "(Tensor x, SymInt k, int dim=-1, bool largest=True) -> (Tensor, Tensor)");

  const std::string forward = "(Tensor x, int dim, bool to_float=False) -> Tensor";
  const std::string backward = "(Tensor y, Tensor dy, int dim, ScalarType input_type) -> Tensor";
  all.add<softmax<false>, softmax_rule<false>::record>("softmax", forward);
  all.add<softmax<true>, softmax_rule<true>::record>("log_softmax", forward);
  all.add<softmax_backward<false>>("_softmax_backward", backward);
  all.add<softmax_backward<true>>("_log_softmax_backward", backward);
  all.add<min_softmax, record_min_softmax>("min_softmax",
                                           "(Tensor x, int min_dim, int softmax_dim, bool to_float=False) -> Tensor");

  all.add<cross_entropy, cross_entropy_rule::record>(
      "cross_entropy",
      "(Tensor x, Tensor target, int reduction=1, int ignore_index=-100, float label_smoothing=0., bool "
      "to_float=False) -> Tensor");
  all.add<cross_entropy_backward>(
      "_cross_entropy_backward",
      "(Tensor x, Tensor target, Tensor weights, int ignore_index, float label_smoothing) -> Tensor");
  all.add<sample>("sample",
                  "(Tensor x, Tensor uniforms, int dim=-1, float scale=1., int top_k=0, float top_p=1., float "
                  "min_p=0., Tensor? line_scales=None, "
                  "Tensor? line_top_k=None, Tensor? line_top_p=None, Tensor? line_min_p=None) -> Tensor");
}

}  // namespace
}  // namespace axisfold_torch

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) { axisfold_torch::add_operators(axisfold_torch::registry(module)); }
