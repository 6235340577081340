#include "rewards/kinds.h"

#include "rewards/rules.h"

namespace reins {

std::unique_ptr<Reward> make_reward(const RewardConfig& config, const RewardPlace& /*place*/) {
    return make_rule_reward(config);
}

void check_reward(const RewardConfig& config) {
    make_rule_reward(config);
}

void check_reward_input(const RewardConfig& config, const RewardInput& input) {
    reward_text(config, input);
}

}  // namespace reins
