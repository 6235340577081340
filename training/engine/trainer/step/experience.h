// A step's samples as numbers. Every rank gets all of them, so means and whitening are global by
// construction, and any rank can train on any sample.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/tokenizers/tokenizer.h"
#include "rewards/reward_set.h"

namespace reins {

struct Experience {
    Tokens prompt;
    Tokens response;
    bool cut_off = false;
    bool prompt_cut = false;
    bool trained = true;  // false for a pass that is not
    int group = 0;
    int pass = 0;
    int limit = 0;  // of its response
    bool was_preempted = false;

    // One for each token of the response.
    std::vector<float> sampler_logprobs;
    std::vector<float> logprobs;
    std::vector<float> reference_logprobs;
    std::vector<float> entropy;
    std::vector<float> values;

    // Filled in after the exchange.
    std::optional<Scores> scores;  // empty for a pass that is not scored
    double reward = NAN;           // that it learns from; NaN if there is none
    bool replaced = false;         // its group had no spread, and another took its place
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
// pass@1, pass@2, pass@4 and so on, up to the samples of a prompt. Of two scored passes the second counts.
Json pass_metrics(const std::vector<Experience>& samples, double pass_reward);
// They have no figures, so that the supervisor can say each once. The metrics have the counts.
std::vector<std::string> sample_warnings(const Json& metrics);
// To five decimals; null for none.
Json rounded_figures(std::span<const float> values);
// The `tokens` of a sample's record.
Json token_record(const Experience& sample);

}  // namespace reins
