#include "rank/actors.h"

#include "algorithms/algorithm.h"
#include "contract/problem.h"
#include "contract/run_plan.h"
#include "models/classifier_reward.h"

namespace reins {
namespace {

at::ScalarType matrix_type_named(const std::string& precision) {
    return precision == "bfloat16" ? at::kBFloat16 : at::kFloat;
}

void append_parameters(Parameters& to, const Parameters& more) {
    to.insert(to.end(), more.begin(), more.end());
}

// Loads a run's models so that each frozen tensor, and each reward model, is in memory once.
class ModelPool {
public:
    // With no `lockstep`, nothing is sharded.
    ModelPool(const Launch& launch, const Config& config, Lockstep* lockstep)
        : launch_(launch),
          config_(config),
          lockstep_(lockstep),
          placement_{at::Device(launch.device), matrix_type_named(config.policy.precision),
                     config.policy.nf4} {
        if (lockstep != nullptr) placement_.partition = {config.devices.sharding, launch.rank, launch.ranks};
    }

    fs::path base_folder() const { return launch_.model_folders.at("policy"); }
    ModelInfo base_info() const { return read_model_info(base_folder(), ModelRole::Policy); }
    const Parameters& base_parameters() const { return base_; }
    const Parameters& reward_parameters() const { return reward_parameters_; }

    Model policy(Trained trained, const std::optional<AdapterPlan>& adapter) {
        Model model = blaming("policy.model", [&] {
            return load_model(base_folder(), base_info(), placement_, trained, base_, adapter);
        });
        append_parameters(base_, model.parameters());
        return model;
    }

    RewardSet rewards() {
        return {config_.rewards,
                [&](const RewardConfig& reward) { return model_reward(reward); },
                {launch_.rank, launch_.ranks, config_.steps,
                 lockstep_ != nullptr ? config_.health.stall_seconds : 0}};
    }

private:
    std::unique_ptr<Reward> model_reward(const RewardConfig& reward) {
        const bool is_adapter = reward.type == "adapter";
        const std::string key = is_adapter ? reward.key + ".path" : reward.key;
        const fs::path folder = launch_.model_folders.at(key);
        const Placement placement{placement_.device, matrix_type_named(reward.fields.at("precision")),
                                  is_adapter && placement_.nf4, true, placement_.partition};
        return blaming(model_setting(key), [&] {
            std::shared_ptr<const Model>& model = classifiers_[{folder, placement.matrix_type}];
            if (!model) {
                Model loaded = is_adapter ? reward_adapter(folder, placement)
                                          : load_model(folder, read_model_info(folder, ModelRole::Classifier),
                                                       placement);
                if (lockstep_ != nullptr) lockstep_->enrol(loaded);
                model = std::make_shared<Model>(std::move(loaded));
                append_parameters(reward_parameters_, model->parameters());
            }
            const ClassifierText text(reward, model->info, is_adapter ? base_folder() : folder,
                                      is_adapter ? std::optional(folder) : std::nullopt, launch_.created);
            return make_classifier_reward(reward, model, text, config_.batch.micro);
        });
    }

    Model reward_adapter(const fs::path& folder, Placement placement) {
        const AdapterPlan adapter = plan_stored_adapter(base_info(), folder, ModelRole::Classifier);
        // The base is held as the policy wants it.
        policy({}, std::nullopt);
        return load_model(base_folder(), as_classifier(base_info(), adapter), placement, {}, base_, adapter);
    }

    const Launch& launch_;
    const Config& config_;
    Lockstep* lockstep_;
    Placement placement_;
    Parameters base_;
    Parameters reward_parameters_;
    std::map<std::pair<fs::path, at::ScalarType>, std::shared_ptr<const Model>> classifiers_;
};

}  // namespace

Parameters Actors::trained_parameters() const {
    Parameters trained = trained_among(policy.parameters());
    if (value_head) append_parameters(trained, value_head->parameters());
    return trained;
}

Json Actors::weight_figures() const {
    Parameters all = reward_parameters;
    for (const Parameters& more : {policy.parameters(), reference.parameters(), trained_parameters()})
        append_parameters(all, more);
    Parameters quantized = all;
    std::erase_if(quantized, [](const auto& parameter) {
        return !parameter->nf4_scales.defined() && !parameter->scales_piece.defined();
    });
    int64_t trained = 0;
    for (const auto& parameter : trained_parameters()) trained += parameter->elements();
    return {{"weight_bytes", bytes_held(all)},
            {"nf4_bytes", bytes_held(quantized)},
            {"offloaded_bytes", offloaded_rewards.bytes() + offloaded_reference.bytes()},
            {"trained_parameters", trained}};
}

RewardSet load_rewards(const Launch& launch, const Config& config) {
    return ModelPool(launch, config, nullptr).rewards();
}

Actors load_actors(const Launch& launch, const Config& config, Collectives& collectives) {
    auto lockstep = std::make_unique<Lockstep>(collectives);
    ModelPool pool(launch, config, lockstep.get());
    // First, so that a reward that cannot start is told of before a long load.
    RewardSet rewards = pool.rewards();
    const auto offload = [&](const Parameters& parameters, const Parameters& staying) {
        return config.devices.offload ? Offload(parameters, staying) : Offload();
    };
    Offload offloaded_rewards = offload(pool.reward_parameters(), pool.base_parameters());

    const ModelInfo info = pool.base_info();
    std::optional<AdapterPlan> start;
    if (config.policy.adapter)
        start = plan_stored_adapter(info, launch.model_folders.at("policy.adapter"), ModelRole::Policy);
    const std::optional<AdapterPlan> adapter = config.policy.lora ? plan_new_adapter(info, config) : start;
    Model policy = pool.policy(
        adapter ? Trained{.adapter = true} : Trained::all_or_top(info, config.policy.trainable_layers),
        adapter);
    policy.recomputes = config.policy.gradient_checkpointing;
    Model reference = pool.policy({}, start);

    std::optional<ValueHead> value_head;
    if (online_algorithm(config.algorithm.name).uses_values)
        value_head.emplace(info.width, policy.placement.device, policy.placement.partition);
    lockstep->enrol(policy, value_head ? value_head->parameters() : Parameters());
    lockstep->enrol(reference);
    Parameters busy = policy.parameters();
    append_parameters(busy, pool.reward_parameters());
    Offload offloaded_reference = offload(reference.parameters(), busy);
    return {std::move(lockstep),
            Tokenizer(pool.base_folder()),
            std::move(policy),
            std::move(reference),
            std::move(value_head),
            std::move(rewards),
            adapter ? adapter->config : Json(),
            pool.reward_parameters(),
            std::move(offloaded_rewards),
            std::move(offloaded_reference)};
}

}  // namespace reins
