#include "distributed/gradients.h"

#include <ATen/ATen.h>

namespace reins {

Gradients::Gradients(Parameters parameters) : parameters_(std::move(parameters)) {
    std::vector<int64_t> sizes;
    for (const auto& parameter : parameters_) sizes.push_back(parameter->master.numel());
    flat_ = parameters_.front()->master.new_zeros({c10::sum_integers(sizes)});
    views_ = flat_.split_with_sizes(sizes);
    for (size_t i = 0; i < views_.size(); ++i) views_[i] = views_[i].view_as(parameters_[i]->master);
}

void Gradients::clear() {
    flat_.zero_();
}

void Gradients::accumulate() {
    for (size_t i = 0; i < parameters_.size(); ++i) {
        at::Tensor& gradient = parameters_[i]->value.mutable_grad();
        if (gradient.defined()) views_[i].add_(gradient);
        gradient.reset();
    }
}

double Gradients::sum_over_ranks(Collectives& collectives) {
    constexpr int64_t bucket = int64_t{1} << 24;
    for (const at::Tensor& part : flat_.split(bucket)) collectives.all_reduce(part, "gradients");

    // One float32 sum over millions of squares would lose digits.
    constexpr int64_t piece = int64_t{1} << 20;
    std::vector<at::Tensor> squares;
    for (const at::Tensor& part : flat_.split(piece)) squares.push_back(part.square().sum());
    return std::sqrt(at::stack(squares).sum(at::kDouble).item<double>());
}

void Gradients::scale(double factor) {
    flat_.mul_(factor);
}

}  // namespace reins
