// Compares the tested backend with plain float64 formulas.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/autograd.h>
#include <array>
#include <functional>

#include "tests/engine/tested_backend.h"

namespace reins::test {

struct BackendFixture {
    using Tensors = std::vector<at::Tensor>;
    using Formula = std::function<at::Tensor(const Tensors&)>;

    const Backend& backend_ = tested_backend();

    static at::Tensor as_double(const at::Tensor& tensor) { return tensor.cpu().to(at::kDouble); }

    // The largest relative error of the result and its gradients.
    static double worst_error(const Tensors& given, const Formula& ours, const Formula& exact) {
        Tensors inputs;
        Tensors doubles;
        for (const at::Tensor& input : given) {
            inputs.push_back(on_device(input).detach().requires_grad_());
            doubles.push_back(input.to(at::kDouble).requires_grad_());
        }
        const at::Tensor result = ours(inputs);
        const at::Tensor expected = exact(doubles);
        const at::Tensor grad_output = at::randn(result.sizes()).to(result.scalar_type());
        const Tensors gradients = torch::autograd::grad({result}, inputs, {on_device(grad_output)});
        const Tensors exact_gradients =
            torch::autograd::grad({expected}, doubles, {grad_output.to(at::kDouble)});
        Tensors errors = {at::tensor(relative_error(result, expected))};
        for (size_t i = 0; i < inputs.size(); ++i)
            errors.push_back(at::tensor(relative_error(gradients[i], exact_gradients[i])));
        return at::cat(errors).max().item<double>();
    }

    // The tolerance for each dtype: a few rounding errors.
    static constexpr std::array<std::pair<at::ScalarType, double>, 2> kBounds = {
        {{at::kFloat, 2e-6}, {at::kBFloat16, 1e-2}}};

    static void reset_libtorch() {
        at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(0);
        at::set_num_threads(3);
    }
};

}  // namespace reins::test
