// The reward weights that were in force at each step of a run, from its "change" events.
#pragma once

#include <string>
#include <vector>

#include "schema/run/run_folder.h"

namespace reins {

struct WeightChange {
    int step = 0;        // the first step with the new weight
    std::string reward;  // its name
    double was = 0;
    double value = 0;
};

// Omits a change that a resume or a restart has recorded again for an earlier step.
std::vector<WeightChange> weight_changes(const RunFolder& run);
// `configured` is the result for a reward whose weight never changed.
double weight_at(const std::vector<WeightChange>& changes, const std::string& reward, int step,
                 double configured);

// `config` with the weights of `step`. A checkpoint may already hold one that was set for the step after it.
Json with_weights_at(Json config, const std::vector<WeightChange>& changes, int step);

}  // namespace reins
