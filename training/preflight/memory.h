// A rough figure for one rank's peak memory, from the models' sizes and the batch.
#pragma once

#include "hub/model_info.h"
#include "preflight/machine.h"

namespace reins {

int64_t estimate_rank_memory(const Config& config, const Layout& layout, const ModelInfo& policy,
                             const std::vector<ModelInfo>& reward_models, int longest_prompt);

}  // namespace reins
