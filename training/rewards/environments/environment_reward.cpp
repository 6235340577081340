#include "rewards/environments/environment_reward.h"

namespace reins {
namespace {

class EnvironmentReward : public Reward {
public:
    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::vector<Score> scores;
        for (const RewardInput& input : inputs) {
            const std::optional<EnvironmentScore>& own = input.environment_score;
            scores.push_back(own ? Score{.value = own->value,
                                         .failure = own->failure,
                                         .fields = own->fields,
                                         .metrics = own->metrics}
                                 : Score::not_applicable());
        }
        return scores;
    }
};

}  // namespace

std::unique_ptr<Reward> make_environment_reward(const RewardConfig& /*config*/,
                                                const RewardContext& /*context*/) {
    return std::make_unique<EnvironmentReward>();
}

}  // namespace reins
