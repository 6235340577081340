// What preflight has learned of a run's size: its models' shapes and its rows' lengths.
#pragma once

#include <map>

#include "assets/adapters/adapter_plan.h"
#include "control/preflight/estimates.h"
#include "control/preflight/machine.h"

namespace reins {

struct ModelSize {
    // Reads the type of the stored weights from config.json.
    ModelSize(const fs::path& folder, ModelInfo model_info);

    ModelInfo info;
    int stored_bytes = 4;  // a weight
    bool is_bfloat16 = false;
};

struct AdapterSize {
    AdapterSize() = default;
    AdapterSize(const ModelInfo& base, const AdapterPlan& plan);

    int64_t parameters = 0;
    int64_t input_width = 0;  // of what its layers in one block read, and so keep for the backward pass
};

struct Workload {
    struct RewardModel {
        ModelSize size;
        bool in_bfloat16 = false;
    };
    // A held-out set that is generated for.
    struct Rollout {
        int64_t samples = 0;
        int64_t samples_per_prompt = 1;
        Lengths prompts;
        int64_t response = 0;  // tokens, of all passes
    };

    std::optional<ModelSize> policy;
    AdapterSize adapter;
    std::optional<ModelSize> reference;  // of policy.reference
    std::optional<ModelSize> critic;
    AdapterSize critic_adapter;
    bool critic_shares_base = false;
    std::map<fs::path, RewardModel> reward_models;  // by folder, since rewards share one
    int64_t reward_adapter_parameters = 0;

    // Of the training rows. An offline row's tokens are those of all its texts.
    Lengths rows;
    double learned_tokens = 0;  // in all, of an offline run's rows
    double text_bytes = 0;      // in all, of what their records would hold
    double column_bytes = 0;
    int64_t held_out_examples = 0;
    std::vector<Rollout> held_out;
};

// The most tokens that a sample generates, over its passes.
int64_t generated_tokens(const GenerationConfig& generation);

// One row of the greatest length that the settings allow, for when none could be tokenized.
Lengths lengths_at_limit(const Config& config, const ModelInfo& policy);

// The weights of a model that the optimizer changes.
struct TrainedWeights {
    TrainedWeights(const PolicyConfig& policy, const ModelInfo& model, const AdapterSize& adapter);

    int layers;  // that the backward pass goes through
    double matrices;
    double tables;  // embeddings and the output head
};

BatchFigures batch_figures(const Config& config, const Layout& layout, const Lengths& rows,
                           int64_t pass_tokens);

}  // namespace reins
