#include "engine/trainer/optimizer.h"

#include <ATen/ATen.h>

#include "engine/distributed/shards.h"

namespace reins {

void gather_weights(const Parameters& parameters, Sharding sharding, Collectives& collectives) {
    if (sharding != Sharding::Optimizer) return;
    std::vector<int64_t> elements(parameters.size());
    std::ranges::transform(parameters, elements.begin(), &Parameter::elements);
    for (const IndexRange& bucket : buckets_of(elements)) {
        std::vector<TensorShard> shards;
        for (int64_t i = bucket.begin; i < bucket.end; ++i)
            shards.push_back({parameters[i]->master.to(parameters[i]->value.scalar_type()), elements[i]});
        const std::vector<at::Tensor> gathered =
            ShardGather(std::move(shards), collectives, "the updated weights").finish();
        for (int64_t i = bucket.begin; i < bucket.end; ++i) {
            parameters[i]->value.detach().view(-1).copy_(gathered[i - bucket.begin]);
        }
    }
}

Optimizer::Optimizer(Parameters parameters, OptimizerConfig config, const Placement& placement,
                     Collectives& collectives)
    : parameters_(std::move(parameters)),
      config_(config),
      partition_(placement.partition),
      backend_(placement.backend()),
      collectives_(collectives),
      gradients_(parameters_, partition_, backend_, collectives) {
    for (const auto& parameter : parameters_) {
        const at::Tensor& master = parameter->master;
        const at::Tensor& used =
            partition_.sharding == Sharding::Full ? parameter->value_shard : parameter->value;
        const bool is_copy = partition_.sharding != Sharding::Optimizer && used.scalar_type() != at::kFloat;
        slots_.push_back({master, gradients_.of(*parameter), at::zeros_like(master), at::zeros_like(master),
                          parameter->shape.size() > 1, is_copy ? used.detach() : at::Tensor()});
    }
}

void Optimizer::apply(double norm, int64_t update, LearningRates rates) {
    const double scale =
        config_.max_grad_norm && norm > *config_.max_grad_norm ? *config_.max_grad_norm / norm : 1;
    std::vector<AdamSlot> policy_slots;
    std::vector<AdamSlot> critic_slots;
    for (size_t i = 0; i < slots_.size(); ++i)
        (parameters_[i]->name.starts_with(kCriticPrefix) ? critic_slots : policy_slots).push_back(slots_[i]);
    const auto with_lr = [&](double lr) {
        return AdamUpdate{update, lr, config_.beta1, config_.beta2, config_.eps, config_.weight_decay, scale};
    };
    backend_.adamw(policy_slots, with_lr(rates.policy));
    if (!critic_slots.empty()) backend_.adamw(critic_slots, with_lr(rates.critic));
    gather_weights(parameters_, partition_.sharding, collectives_);
}

std::map<std::string, Optimizer::LocalSlice> Optimizer::stored_tensors() const {
    std::map<std::string, LocalSlice> tensors;
    for (size_t i = 0; i < slots_.size(); ++i) {
        const Parameter& parameter = *parameters_[i];
        const int64_t offset =
            partition_.sharding == Sharding::None ? 0 : partition_.rank * parameter.master.numel();
        const auto local = [&](const at::Tensor& tensor) {
            return LocalSlice{
                tensor.view(-1).slice(0, 0, std::max<int64_t>(0, parameter.elements() - offset)), offset};
        };
        tensors[std::string(kWeightsGroup) + parameter.name] = local(slots_[i].weight);
        tensors["first_moment/" + parameter.name] = local(slots_[i].first_moment);
        tensors["second_moment/" + parameter.name] = local(slots_[i].second_moment);
    }
    return tensors;
}

ShardContents Optimizer::checkpoint_contents() const {
    ShardContents contents;
    for (const auto& [name, local] : stored_tensors()) {
        const int64_t count = local.values.numel();
        const IndexRange slice =
            partition_.sharding == Sharding::None ? collectives_.slice_of(count) : IndexRange{0, count};
        if (slice.size() == 0) continue;
        // GPU tensors are copied through pinned host memory, one chunk at a time.
        const auto produce = [values =
                                  local.values.narrow(0, slice.begin, slice.size())](const ByteSink& sink) {
            for (const at::Tensor& chunk : values.split(int64_t{1} << 24)) {
                const at::Tensor host =
                    chunk.is_cpu()
                        ? chunk
                        : at::empty(chunk.sizes(), at::TensorOptions(at::kFloat).pinned_memory(true))
                              .copy_(chunk);
                sink({static_cast<const std::byte*>(host.const_data_ptr()), host.nbytes()});
            }
        };
        contents.slices.push_back({name, local.offset + slice.begin, slice.size(), produce});
    }
    for (const auto& parameter : parameters_) contents.shapes[parameter->name] = parameter->shape;
    return contents;
}

void Optimizer::restore(const Checkpoint& checkpoint) {
    for (const auto& [name, local] : stored_tensors()) {
        const at::Tensor host = at::empty({local.values.numel()}, at::kFloat);
        checkpoint.read(name, {host.data_ptr<float>(), static_cast<size_t>(host.numel())}, local.offset);
        local.values.copy_(host);
    }
    for (const AdamSlot& slot : slots_) {
        if (slot.bf16_weight.defined()) slot.bf16_weight.copy_(slot.weight);
    }
    gather_weights(parameters_, partition_.sharding, collectives_);
}

}  // namespace reins
