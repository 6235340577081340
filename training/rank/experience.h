// A step's samples as numbers. Every rank gets all of them, so means and whitening are global by
// construction, and any rank can train on any sample.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "rewards/reward_set.h"
#include "text/tokenizer.h"

namespace reins {

struct Experience {
    Tokens prompt;
    Tokens response;
    bool cut_off = false;
    bool prompt_cut = false;
    bool trained = true;  // false for a pass that is not

    // One for each token of the response.
    std::vector<float> sampler_logprobs;
    std::vector<float> logprobs;
    std::vector<float> reference_logprobs;
    std::vector<float> entropy;
    std::vector<float> values;

    // Filled in after the exchange.
    std::optional<Scores> scores;  // empty for a pass that is not scored
    double reward = NAN;           // that it learns from; NaN if there is none
    // Empty for a sample that is not trained on.
    std::vector<float> advantages;
    std::vector<float> returns;

    double kl() const;
};

// What one rank contributes, or all of them together.
struct Experiences {
    std::vector<Experience> samples;            // a prompt's passes follow each other
    std::array<std::vector<Scores>, 2> scores;  // by pass; a rank scores other samples than it generates
    std::string broken_reward;                  // together, the first rank's that has one
    std::map<std::string, double> seconds;      // by metric; together, the slowest rank's
};

std::string serialize(const Experiences& experiences);
Experiences merge_serialized(const std::vector<std::string>& from_each_rank);

// The reward metrics over the passes that are scored; KL, entropy and lengths over those that are trained.
Json sample_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards);
// The `tokens` of a sample's record.
Json token_record(const Experience& sample);

}  // namespace reins
