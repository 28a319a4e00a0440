// The part of an extension that is plain C++, and chooses a back end.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>
#include <torch/csrc/utils/pybind.h>
#include <torch/library.h>

using at::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

Tensor scale(const Tensor &x, double gain);
void define_kernels(pybind11::module &module);

struct Triple : torch::autograd::Function<Triple> {
    static Tensor forward(AutogradContext *, const Tensor &x) { return scale(x, 3); }
    static variable_list backward(AutogradContext *, variable_list gradients) { return {scale(gradients[0], 3)}; }
};

TORCH_LIBRARY(assay_tests, library) { library.def("scale(Tensor x, float gain) -> Tensor"); }

TORCH_LIBRARY_IMPL(assay_tests, CPU, library) {
    library.impl("scale", [](const Tensor &x, double) { return at::zeros_like(x); });
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
    define_kernels(module);
    module.def("scale", scale).def("triple", [](const Tensor &x) { return Triple::apply(x); });
    module.def("device", [](const Tensor &x) { return x.device().str(); }).def("has_mps", at::hasMPS);
    module.def("moved", [](const Tensor &x) { return x.is_mps() ? x.cpu() : x.to(at::kMPS); });
    module.def("sum", [](const Tensor &x, const Tensor &y) { return x + y; });
    module.def("first", [](const Tensor &x) { return *x.data_ptr<float>(); });  // elements
}
