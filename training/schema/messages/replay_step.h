// What the ranks need to train a recorded step again.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins {

struct RecordedSample {
    std::string id;
    int64_t row = 0;
    double reward = 0;  // NaN if there is none
    // Only for a generated sample.
    std::vector<double> rewards;  // in the order of the step's configuration; NaN where there is none
    std::vector<int32_t> prompt_ids;
    std::vector<int32_t> ids;
    std::vector<int32_t> mask;  // one for each of `ids`
    bool truncated = false;
    // Only for a text from the data, to verify that its row is unchanged.
    std::string prompt;
    std::string response;
};

struct ReplayStep {
    Json config;  // as it was in this step
    double kl_coef = 0;
    std::vector<RecordedSample> samples;  // in recorded order
    bool explains = false;
};
REINS_REPLY(ReplayStep);

}  // namespace reins
