// Creates and checks the reward types that do not need LibTorch.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "rewards/reward.h"

namespace reins {

// The code of a reward type. Its traits are in its RewardSpec.
struct RewardKind {
    std::unique_ptr<Reward> (*make)(const RewardConfig&, const RewardContext&);
    // Null if creating the reward is fast and has no side effects, so that it serves as the check.
    void (*check)(const RewardConfig&) = nullptr;
    // Null if the reward needs only the text.
    void (*check_input)(const RewardConfig&, const RewardInput&) = nullptr;
};

// Keyed by type: one for each RewardSpec that needs no model.
const std::map<std::string, RewardKind>& reward_kinds();

// Null for a type that needs a model. Throws InputError if the reward cannot start.
std::unique_ptr<Reward> make_reward(const RewardConfig& config, const RewardContext& context);

// Preflight checks, which neither run the user's code nor contact a server. Both checks throw InputError.
void check_reward(const RewardConfig& config);
// After this call, neither check starts a program that the config names.
void disable_custom_interpreter(RewardConfig& config);
// Checks that a sample like this one has the columns that the reward needs.
void check_reward_input(const RewardConfig& config, const RewardInput& input);

}  // namespace reins
