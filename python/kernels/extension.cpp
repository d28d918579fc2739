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
    define<Kernel>(name, signature);
    library_.impl(name.c_str(), torch::dispatch(c10::DispatchKey::Autograd, torch::CppFunction::makeFallthrough()));
  }

  template <auto Kernel, auto Recorded>
  void add(const std::string& name, const std::string& signature) {
    define<Kernel>(name, signature);
    library_.impl(name.c_str(), torch::dispatch(c10::DispatchKey::Autograd,
                                                TORCH_FN(dispatched<Kernel>::template with_autograd<Recorded>)));
  }

  /// This leaves the gradient to Python. A CPU tensor reaches the kernel too, and gets its message.
  template <auto Kernel>
  void define(const std::string& name, const std::string& signature) {
    library_.def((name + signature).c_str(), {at::Tag::pt2_compliant_tag});
    for (const c10::DispatchKey key : {c10::DispatchKey::CUDA, c10::DispatchKey::Meta, c10::DispatchKey::CPU}) {
      library_.impl(name.c_str(), torch::dispatch(key, TORCH_FN(Kernel)));
    }
    dispatched<Kernel>::handle = c10::Dispatcher::singleton()
                                     .findSchemaOrThrow(("axisfold::" + name).c_str(), "")
                                     .typed<std::remove_pointer_t<decltype(Kernel)>>();
    module_.def(name.c_str(),
                torch::wrap_pybind_function(dispatched<Kernel>::template with_autograd<dispatched<Kernel>::call>));
  }

 private:
  pybind11::module_ module_;
  /// The operators stay until the process ends.
  torch::Library& library_ = *new torch::Library(torch::Library::DEF, "axisfold", std::nullopt, __FILE__, __LINE__);
};

void add_reductions(registry& all) {
  const std::string to_index = "(Tensor x, int? dim=None, bool keepdim=False) -> Tensor";
  all.add<index_of_extreme<true>>("argmax", to_index);
  all.add<index_of_extreme<false>>("argmin", to_index);

  const std::string to_value = "(Tensor x, int[1] dim=[], bool keepdim=False) -> Tensor";
  all.add<extreme<true>, reduction_rule<extreme<true>, gradient_of_extreme>::record>("amax", to_value);
  all.add<extreme<false>, reduction_rule<extreme<false>, gradient_of_extreme>::record>("amin", to_value);
  all.add<logsumexp, reduction_rule<logsumexp, gradient_of_logsumexp>::record>("logsumexp", to_value);

  const std::string pair = " -> (Tensor, Tensor)";
  all.define<extreme_with_index<true>>("max", "(Tensor x, int dim, bool keepdim)" + pair);
  all.define<extreme_with_index<false>>("min", "(Tensor x, int dim, bool keepdim)" + pair);
  all.define<aminmax>("aminmax", "(Tensor x, int[] dim, bool keepdim)" + pair);
  all.define<sum<false>>("sum", "(Tensor x, int[] dim, bool keepdim) -> Tensor");
  all.define<sum<true>>("mean", "(Tensor x, int[] dim, bool keepdim) -> Tensor");
  all.define<var_mean>("var_mean", "(Tensor x, int[] dim, bool keepdim, float correction)" + pair);
  all.define<segment_reduce>("segment_reduce", "(Tensor x, Tensor offsets, int dim, int reduction) -> Tensor");
  all.define<segment_softmax>("segment_softmax", "(Tensor x, Tensor offsets, int dim) -> Tensor");
}

void add_softmaxes(registry& all) {
  const std::string forward = "(Tensor x, int dim, bool to_float=False) -> Tensor";
  const std::string backward = "(Tensor y, Tensor dy, int dim, ScalarType input_type, float scale) -> Tensor";
  all.add<softmax<false>, softmax_rule<false>::record>("softmax", forward);
  all.add<softmax<true>, softmax_rule<true>::record>("log_softmax", forward);
  all.add<softmax_backward<false>>("_softmax_backward", backward);
  all.add<softmax_backward<true>>("_log_softmax_backward", backward);
  all.add<min_softmax, record_min_softmax>("min_softmax",
                                           "(Tensor x, int min_dim, int softmax_dim, bool to_float=False) -> Tensor");

  const std::string with_terms = "(Tensor x, int[] dim, float scale, Tensor? bias, Tensor? mask) -> Tensor";
  all.define<softmax_with<softmax_kind::plain>>("softmax_with", with_terms);
  all.define<softmax_with<softmax_kind::logarithmic>>("log_softmax_with", with_terms);
  all.define<softmax_with<softmax_kind::logsumexp>>("logsumexp_with", with_terms);
}

void add_selections(registry& all) {
  all.add<topk, topk_rule::record>("topk", "(Tensor x, SymInt k, int dim=-1, bool largest=True) -> (Tensor, Tensor)");
  all.define<topk_softmax>(
      "topk_softmax",
      "(Tensor x, SymInt k, int dim, float scale, bool logarithmic, bool renormalize) -> (Tensor, Tensor)");
  all.define<argmax_logprob>("argmax_logprob", "(Tensor x, int dim, float scale) -> (Tensor, Tensor)");
  all.define<filtered_softmax>(
      "filtered_softmax",
      "(Tensor x, int dim, bool logarithmic, float scale, int top_k, float top_p, float min_p, "
      "Tensor? line_top_k, Tensor? line_top_p, Tensor? line_min_p) -> Tensor");
  all.add<sample>(
      "sample",
      "(Tensor x, Tensor uniforms, int dim=-1, float scale=1., int top_k=0, float top_p=1., float min_p=0., "
      "Tensor? line_scales=None, Tensor? line_top_k=None, Tensor? line_top_p=None, Tensor? line_min_p=None, "
      "Tensor? bit_mask=None) -> Tensor");
}

void add_losses(registry& all) {
  all.add<cross_entropy, cross_entropy_rule::record>("cross_entropy",
                                                     "(Tensor x, Tensor target, Tensor? weight, int reduction, int "
                                                     "ignore_index, float label_smoothing, bool to_float, "
                                                     "bool lends_input) -> (Tensor, Tensor)");
  const std::string labeled = " x, Tensor target, Tensor? weight, int ignore_index, float label_smoothing";
  all.add<cross_entropy_part>("_cross_entropy_part", "(Tensor" + labeled + ") -> Tensor");
  all.add<cross_entropy_of_parts>("_cross_entropy_of_parts", "(Tensor" + labeled + ", Tensor parts) -> Tensor");
  const std::string backward = labeled + ", Tensor? parts, Tensor incoming, Tensor? share)";
  all.add<cross_entropy_backward>("_cross_entropy_backward", "(Tensor" + backward + " -> Tensor");
  all.add<cross_entropy_backward_in_place>("_cross_entropy_backward_", "(Tensor(a!)" + backward + " -> ()");
}

}  // namespace
}  // namespace axisfold_torch

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
  using namespace axisfold_torch;
  registry all(module);
  add_reductions(all);
  add_softmaxes(all);
  add_selections(all);
  add_losses(all);
}
