#include "rank/optimizer.h"

#include <ATen/ATen.h>

namespace reins {

Optimizer::Optimizer(Parameters parameters, OptimizerConfig config)
    : parameters_(std::move(parameters)), config_(std::move(config)), gradients_(parameters_) {
    for (const auto& parameter : parameters_) {
        const at::Tensor& master = parameter->master;
        slots_.push_back({master, gradients_.of(slots_.size()), at::zeros_like(master),
                          at::zeros_like(master), master.dim() > 1});
    }
}

void Optimizer::apply(double norm, int64_t update, double lr) {
    if (config_.max_grad_norm && norm > *config_.max_grad_norm)
        gradients_.scale(*config_.max_grad_norm / norm);
    adamw_update(slots_, update, lr, config_);
    publish_weights();
}

void Optimizer::publish_weights() {
    for (const auto& parameter : parameters_) {
        if (parameter->value.scalar_type() != at::kFloat) parameter->value.detach().copy_(parameter->master);
    }
}

std::map<std::string, at::Tensor> Optimizer::stored_tensors() const {
    std::map<std::string, at::Tensor> tensors;
    for (size_t i = 0; i < slots_.size(); ++i) {
        const std::string& name = parameters_[i]->name;
        tensors[std::string(kWeightsGroup) + name] = slots_[i].weight.view(-1);
        tensors["first_moment/" + name] = slots_[i].first_moment.view(-1);
        tensors["second_moment/" + name] = slots_[i].second_moment.view(-1);
    }
    return tensors;
}

CheckpointPart Optimizer::save(const fs::path& folder, const Collectives& collectives) const {
    std::vector<at::Tensor> on_host;
    std::vector<Slice> slices;
    for (const auto& [name, tensor] : stored_tensors()) {
        const Share share = collectives.share_of(tensor.numel());
        if (share.size() == 0) continue;
        const at::Tensor& part = on_host.emplace_back(tensor.narrow(0, share.begin, share.size()).cpu());
        slices.push_back(
            {name, share.begin, {part.const_data_ptr<float>(), static_cast<size_t>(part.numel())}});
    }
    CheckpointPart part = write_checkpoint_part(folder, collectives.rank(), slices);
    for (const auto& parameter : parameters_) part.shapes[parameter->name] = parameter->master.sizes().vec();
    return part;
}

void Optimizer::restore(const Checkpoint& checkpoint) {
    for (const auto& [name, tensor] : stored_tensors()) {
        const at::Tensor host = at::empty({tensor.numel()}, at::kFloat);
        checkpoint.read(name, {host.data_ptr<float>(), static_cast<size_t>(host.numel())});
        tensor.copy_(host);
    }
    publish_weights();
}

}  // namespace reins
