#include "rewards/reward.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "contract/problem.h"
#include "contract/pulse.h"
#include "rewards/rules.h"

namespace reins {

std::string reward_text(const RewardConfig& reward, const RewardInput& input) {
    return reward.sees_prompt ? input.prompt + input.response : input.response;
}

size_t chosen_label(const RewardConfig& reward, const std::vector<std::string>& labels) {
    const Json& label = reward.fields.at("label");
    const std::string choose = fmt::format("Set it to one of {}.", fmt::join(labels, ", "));
    if (labels.size() == 1 && reward.fields.at("output") == "margin") {
        throw InputError(reward.key + ".output", "A margin needs two labels, and the model has one.",
                         "Use logit.");
    }
    if (label.is_null()) {
        if (labels.size() == 1) return 0;
        throw InputError(reward.key + ".label", "The model has several labels, and none is chosen.", choose);
    }
    const auto found = std::ranges::find(labels, label.get<std::string>());
    if (found == labels.end()) {
        throw InputError(reward.key + ".label", fmt::format("The model has no label {}.", label.dump()),
                         choose);
    }
    return found - labels.begin();
}

RewardSet::RewardSet(std::vector<RewardConfig> configs, const MakeModelReward& make_model_reward)
    : configs_(std::move(configs)) {
    for (const RewardConfig& config : configs_) {
        std::unique_ptr<Reward> rule = make_rule_reward(config);
        rewards_.push_back(rule ? std::move(rule) : make_model_reward(config));
    }
}

std::vector<Scores> RewardSet::score(std::span<const RewardInput> inputs) {
    std::vector<Scores> all(inputs.size());
    for (size_t r = 0; r < rewards_.size(); ++r) {
        const std::vector<Score> scores =
            blaming(configs_[r].key, [&] { return rewards_[r]->score(inputs); });
        for (size_t i = 0; i < inputs.size(); ++i) {
            const Score& score = scores.at(i);
            all[i].each.push_back(score.value);
            all[i].texts_cut += score.cut ? 1 : 0;
            // A reward that is only watched must not spoil the sum with 0 × NaN.
            if (configs_[r].weight != 0) all[i].total += configs_[r].weight * score.value;
        }
        pulse::tick();
    }
    for (Scores& scores : all) {
        if (!std::isfinite(scores.total)) scores.total = std::nan("");
    }
    return all;
}

}  // namespace reins
