// The weighted set of rewards that scores a run's samples, and the rule for scores that fail.
#pragma once

#include <functional>
#include <map>

#include "rewards/reward.h"

namespace reins {

struct Scores {
    double total = NAN;  // NaN if the sample is left out of training
    // In the configuration's order.
    std::vector<double> each;           // NaN where a reward does not apply, or failed with no fallback
    std::vector<std::string> failures;  // "" where it did not fail
    int texts_cut = 0;
    // By "<reward>/<field>".
    Json columns = Json::object();
    std::map<std::string, double> metrics;
};

// Whether the columns have the values that the reward's `when` asks for.
bool reward_applies(const RewardConfig& reward, const Json& columns);

class RewardSet {
public:
    // Rewards that need LibTorch are made by the program that links it.
    using MakeModelReward = std::function<std::unique_ptr<Reward>(const RewardConfig&)>;

    RewardSet(std::vector<RewardConfig> configs, const MakeModelReward& make_model_reward,
              const RewardPlace& place = {});

    // Throws RewardBroken, with the reward's name.
    std::vector<Scores> score(std::span<const RewardInput> inputs);
    // Some of them ask a server, and none needs a model or a worker of this rank.
    bool waits_for_servers() const;

private:
    // One for each input, also where `when` keeps it from the reward.
    std::vector<Score> scores_of(size_t reward, std::span<const RewardInput> inputs);

    std::vector<RewardConfig> configs_;
    std::vector<std::unique_ptr<Reward>> rewards_;
};

// Takes a whole step's scores. Throws RewardBroken if a reward failed on more of them than it may, and else
// gives a warning for each reward that failed at all.
std::vector<std::string> judge_failures(const std::vector<RewardConfig>& rewards,
                                        std::span<const Scores> step, int group_size);

}  // namespace reins
