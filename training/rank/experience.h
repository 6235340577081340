// A step's samples as numbers. Every rank gets all of them, so means and whitening are global by
// construction, and any rank can train on any sample.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "contract/config.h"
#include "text/tokenizer.h"

namespace reins {

struct Experience {
    Tokens prompt;
    Tokens response;
    bool cut_off = false;
    double reward = 0;  // NaN if it could not be scored
    std::vector<double> rewards;
    int texts_cut = 0;

    // One for each token of the response.
    std::vector<float> sampler_logprobs;
    std::vector<float> logprobs;
    std::vector<float> reference_logprobs;
    std::vector<float> entropy;
    std::vector<float> values;
    // Filled in after the exchange, and empty for a sample that is not trained on.
    std::vector<float> advantages;
    std::vector<float> returns;

    double kl() const;
};

// What one rank contributes, or all of them together.
struct Experiences {
    std::vector<Experience> samples;
    std::map<std::string, double> seconds;  // by metric; together, the slowest rank's
};

std::string serialize(const Experiences& experiences);
Experiences merge_serialized(const std::vector<std::string>& from_each_rank);

// The reward, KL, entropy and response metrics.
Json sample_metrics(const std::vector<Experience>& samples, const std::vector<RewardConfig>& rewards);
// The `tokens` of a sample's record.
Json token_record(const Experience& sample);

}  // namespace reins
