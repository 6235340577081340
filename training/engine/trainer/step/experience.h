// A step's samples as tokens and per-token values. Every rank receives all samples, so means and whitening
// are global, and any rank can train on any sample.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "assets/examples/trajectory.h"
#include "rewards/reward_set.h"
#include "schema/records/records.h"
#include "schema/records/step_metrics.h"

namespace reins {

// What a step knows about a sample, besides its trajectory.
struct SampleState {
    bool truncated = false;
    bool prompt_truncated = false;
    bool trained = true;  // false for a pass that is not trained on
    int group = 0;
    int pass = 0;  // 0, or 1 for generation.second_pass
    int max_new_tokens = 0;
    bool was_preempted = false;
    std::string failure;  // "timeout" or "crash" if its episode ended so, and otherwise empty
    std::string failure_cause;

    // These lists, `advantages` and `returns` have one value for each sampled token. So the algorithms step
    // over the environment's tokens without knowing of them.
    std::vector<float> logprobs;
    std::vector<float> reference_logprobs;
    std::vector<float> entropy;
    std::vector<float> values;

    // Filled in after the all-gather.
    std::optional<Scores> scores;  // empty for a pass that is not scored
    double reward = NAN;           // the reward to train on; NaN if there is none
    bool replaced = false;         // its group had zero variance, and was resampled
    // Empty for a sample that is not trained on.
    std::vector<float> advantages;
    std::vector<float> returns;
};

struct Experience : Trajectory, SampleState {
    double kl() const;
};

// One rank's contribution, or the merged contributions of all ranks.
struct Experiences {
    std::vector<Experience> samples;        // an episode's samples are consecutive
    std::map<int64_t, Scores> scores;       // by place in the merged samples, so possibly of another rank's
    std::string reward_error;               // or the environment's; when merged, the first rank's
    std::map<std::string, double> seconds;  // by metric; when merged, the slowest rank's
};

std::string serialize(const Experiences& experiences);
Experiences merge_serialized(const std::vector<std::string>& from_each_rank);

// Reward metrics over the scored passes; KL, entropy and length metrics over the trained passes.
StepMetrics sample_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards);
// pass@1, pass@2, pass@4 and so on, up to the samples per prompt. If both passes are scored, the second
// counts.
StepMetrics pass_at_k_metrics(const std::vector<Experience>& samples, double pass_reward);
// The warnings contain no numbers, so that the supervisor can deduplicate them. The counts are in the
// metrics.
std::vector<std::string> sample_warnings(const StepMetrics& metrics);
// The lists of a record, which have a value for every response token.
TokenLists token_lists(const Experience& sample);

}  // namespace reins
