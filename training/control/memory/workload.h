// The size of a run, as preflight found it: its models' shapes and its rows' lengths.
#pragma once

#include <map>

#include "assets/adapters/adapter_plan.h"
#include "control/preflight/lengths.h"
#include "control/preflight/machine.h"
#include "schema/replies/check_reply.h"

namespace reins {

struct ModelSize {
    // Reads the stored weights' dtype from config.json.
    ModelSize(const fs::path& folder, ModelInfo model_info);

    ModelInfo info;
    int stored_bytes = 4;  // per weight
    bool is_bfloat16 = false;
};

struct AdapterSize {
    AdapterSize() = default;
    AdapterSize(const ModelInfo& base, const AdapterPlan& plan);

    int64_t parameters = 0;
    int64_t input_size =
        0;  // the total input size of its layers in one block; these inputs are saved for the backward pass
};

struct Workload {
    struct RewardModel {
        ModelSize size;
        bool in_bfloat16 = false;
    };
    // The generation for one eval set, or for a training step.
    struct Rollout {
        int64_t samples = 0;
        int64_t samples_per_prompt = 1;
        Lengths prompts;
        int64_t response = 0;  // tokens, over all turns
    };

    // Of the models that compute in policy.precision.
    bool needs_float32() const {
        const auto needs = [](const std::optional<ModelSize>& model) {
            return model && model->info.needs_float32;
        };
        return needs(policy) || needs(reference) || needs(critic);
    }

    std::optional<ModelSize> policy;
    AdapterSize adapter;
    std::optional<ModelSize> reference;  // of policy.reference
    std::optional<ModelSize> critic;
    AdapterSize critic_adapter;
    bool critic_shares_base = false;
    std::map<fs::path, RewardModel> reward_models;  // by folder, since rewards share one
    int64_t reward_adapter_parameters = 0;

    // The training rows' lengths. An offline row counts the tokens of all its texts.
    Lengths rows;
    double learned_tokens = 0;  // the total number of loss tokens in an offline run's rows
    double text_bytes = 0;      // the total size of the text in their sample records
    double column_bytes = 0;
    int64_t eval_examples = 0;
    std::vector<Rollout> eval_rollouts;
};

// The most tokens that a sample generates, over all turns.
int64_t generated_tokens(const GenerationConfig& generation);

// One row of the maximum length that the settings allow. Used when no row could be tokenized.
Lengths lengths_at_limit(const Config& config, const ModelInfo& policy);

// The weights of a model that the optimizer changes.
struct TrainedWeights {
    TrainedWeights(const PolicyConfig& policy, const ModelInfo& model, const AdapterSize& adapter);

    int layers;  // the layers that the backward pass goes through
    double matrices;
    double tables;  // embeddings and the output head
};

BatchSummary summarize_batch(const Config& config, const Layout& layout, const Lengths& rows,
                             int64_t pass_tokens);

}  // namespace reins
