// A rough figure for one rank's peak memory, from the models' sizes and the batch.
#pragma once

#include <map>

#include "hub/model_info.h"
#include "preflight/machine.h"

namespace reins {

// What preflight has learned beyond the configuration and the policy's shape.
struct MemoryNeeds {
    std::map<fs::path, ModelInfo> reward_models;  // by folder, since rewards share one
    int64_t adapter_parameters = 0;
    int64_t reward_adapter_parameters = 0;
    std::optional<ModelInfo> critic;
    bool critic_shares_base = false;
    int64_t critic_adapter_parameters = 0;
    int longest_prompt = 0;  // or in an offline run, the longest example
    struct Generation {
        int64_t samples = 0;
        int64_t tokens = 0;  // of the longest, with its prompt
    };
    std::vector<Generation> scored_sets;  // of eval.sets
};

int64_t estimate_rank_memory(const Config& config, const Layout& layout, const ModelInfo& policy,
                             const MemoryNeeds& needs);

}  // namespace reins
