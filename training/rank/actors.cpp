#include "rank/actors.h"

#include "algorithms/algorithm.h"
#include "contract/problem.h"
#include "models/classifier_reward.h"

namespace reins {

Parameters Actors::trained_parameters() const {
    Parameters trained = policy.parameters();
    std::erase_if(trained, [](const auto& parameter) { return !parameter->trained(); });
    if (value_head) std::ranges::copy(value_head->parameters(), std::back_inserter(trained));
    return trained;
}

RewardSet load_rewards(const Launch& launch, const Config& config) {
    return {config.rewards, [&](const RewardConfig& reward) {
                return make_classifier_reward(reward, launch.model_folders.at(reward.key),
                                              at::Device(launch.device), config.batch.micro);
            }};
}

Actors load_actors(const Launch& launch, const Config& config) {
    const fs::path folder = launch.model_folders.at("policy");
    const Placement placement{at::Device(launch.device),
                              config.policy.precision == "bfloat16" ? at::kBFloat16 : at::kFloat};
    const ModelInfo info = read_model_info(folder, ModelRole::Policy);
    Model policy = blaming("policy.model", [&] {
        return load_model(folder, info, placement, Trained::all_or_top(info, config.policy.trainable_layers));
    });
    Model reference = load_model(folder, info, placement, {}, policy.parameters());
    std::optional<ValueHead> value_head;
    if (online_algorithm(config.algorithm.name).uses_values) value_head.emplace(info.width, placement.device);
    return {Tokenizer(folder), std::move(policy), std::move(reference), std::move(value_head),
            load_rewards(launch, config)};
}

}  // namespace reins
