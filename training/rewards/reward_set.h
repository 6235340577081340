// The weighted set of rewards that scores a run's samples, and the handling of failed scores.
#pragma once

#include <functional>
#include <map>

#include "rewards/reward.h"

namespace reins {

struct Scores {
    double total = NAN;  // NaN if the sample is dropped from training
    // In the configuration's order.
    std::vector<double> each;           // NaN where a reward does not apply, or failed with no fallback
    std::vector<std::string> failures;  // "" where it did not fail
    int texts_cut = 0;                  // reward inputs that were truncated
    // By "<reward>/<field>".
    Json columns = Json::object();
    std::map<std::string, double> metrics;
};

// The failure of a reward that did not apply to a sample which no other weighted reward scored.
inline constexpr const char* kOnlyNoneReturned = "it returned None, and no other reward returned a score";

// `scores` has one for each reward. A reward that does not apply to a sample adds nothing to its total, as in
// TRL. That is a failure only if the sample is left with no score at all.
Scores combine_scores(const std::vector<RewardConfig>& rewards, const std::vector<Score>& scores,
                      const Json& columns);

// Whether the columns match the reward's `when`.
bool reward_applies(const RewardConfig& reward, const Json& columns);

class RewardSet {
public:
    // Rewards that need LibTorch are created by the program that links it.
    using MakeModelReward = std::function<std::unique_ptr<Reward>(const RewardConfig&)>;

    RewardSet(std::vector<RewardConfig> configs, const MakeModelReward& make_model_reward,
              const RewardContext& context = {});

    void set_weight(size_t reward, double weight);
    // Throws RewardBroken, with the reward's name.
    std::vector<Scores> score(std::span<const RewardInput> inputs);
    // Whether some reward calls a server, and none needs a model or a worker on this rank.
    bool waits_for_servers() const;

private:
    // One score for each input, including inputs that `when` excludes.
    std::vector<Score> scores_of(size_t reward, std::span<const RewardInput> inputs);

    std::vector<RewardConfig> configs_;
    std::vector<std::unique_ptr<Reward>> rewards_;
};

// Accepts all scores of one step. Throws RewardBroken if a reward exceeds its max_failures. Otherwise returns
// a warning for each reward that failed at all.
std::vector<std::string> check_reward_failures(const std::vector<RewardConfig>& rewards,
                                               std::span<const Scores> step, int group_size);

}  // namespace reins
