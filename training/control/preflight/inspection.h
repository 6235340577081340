// The state that preflight's checks share. Each check runs even if others have failed, so that the user sees
// all problems at once.
#pragma once

#include <deque>

#include "assets/examples/classifier_text.h"
#include "assets/models/model_files.h"
#include "control/memory/workload.h"
#include "control/preflight/preflight.h"
#include "schema/config/fix.h"

namespace reins {

class ToolHost;

inline constexpr auto kWarning = Problem::Level::Warning;

struct InspectedModel {
    fs::path folder;
    ModelInfo info;
    Tokenizer tokenizer;
    fs::path tokenizer_folder;  // an adapter may bring its own
};

// A few of the prompts that one reward will score.
struct RewardPrompts {
    std::vector<RewardInput> first;
    RewardInput longest;
};

struct Inspection {
    Inspection(const Json& document, PlannedModels pinned_models, PreflightOptions chosen_options);

    // Drops a duplicate, such as one from a file that is used twice.
    void report(Problem problem);
    // Whether there is an error for a setting that starts with `prefix`.
    bool is_refused(const std::string& prefix) const;

    // Reports what `check` throws. Problems that name no setting get `key`.
    template <typename Check>
    void attempt(const std::string& key, Check check) {
        try {
            with_setting_key(key, check);
        } catch (const InputError& error) {
            for (const Problem& problem : error.problems()) report(problem);
        }
    }

    PlannedModels pinned;
    PreflightOptions options;
    Config config;
    std::string set_prefix;  // "eval.sets.NAME." while that set is inspected
    RunPlan plan;
    std::optional<InspectedModel> policy;
    fs::path policy_folder;  // also set if the folder has only a config.json
    // The rewards that passed their own check, by index. A reward model also has its text encoder.
    std::map<size_t, std::optional<ClassifierText>> valid_rewards;
    std::map<std::string, RewardPrompts> reward_prompts;  // by the reward's key
    // Hashes of the training prompts, if the run evaluates. Shared with the eval sets' inspections.
    std::shared_ptr<std::deque<size_t>> trained_prompts = std::make_shared<std::deque<size_t>>();
    std::shared_ptr<ToolHost> tool_host;  // null if the environment's code may not run, or does not load
    std::string tried_instance;           // of the episode that was last tried on a first row
    Workload workload;
    std::optional<Preview> preview;
};

// The warning for a model that needs float32, if the setting `key` asks for bfloat16.
inline Problem inaccurate_in_bfloat16(const std::string& key) {
    return fixed_by("float32",
                    {key, "This model family is inaccurate in bfloat16: its logits can be off by 1.",
                     "Set it to float32.", kWarning});
}

// Puts the text of data.chat.template's file into the configuration, so that the run does not depend on it.
void read_own_chat_template(Inspection& inspection);

// Before all checks.
void pin_datasets(Inspection& inspection);
// Call these in order. If policy.model is an adapter, check_policy() splits it into its base and
// policy.adapter.
void check_policy(Inspection& inspection);
void check_reference(Inspection& inspection);
void check_critic(Inspection& inspection);
void check_environment(Inspection& inspection);  // adds its reward
void check_rewards(Inspection& inspection);
void check_data(Inspection& inspection);
void check_learning(Inspection& inspection);
void try_rewards(Inspection& inspection);
void check_eval_sets(Inspection& inspection);
// These need the workload's policy and rows. check_memory() resolves devices.gather and the token budget.
MemoryEstimate check_memory(Inspection& inspection, const Layout& layout);
DiskEstimate check_disk(Inspection& inspection);

// The part of check_learning() that also applies to an eval set.
void check_templates(Inspection& inspection);

}  // namespace reins
