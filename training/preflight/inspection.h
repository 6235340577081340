// The state that preflight's checks share. Each check runs even if others have failed, so that the user hears
// of all problems at once.
#pragma once

#include "contract/run_plan.h"
#include "hub/adapter_plan.h"
#include "hub/model_files.h"
#include "preflight/memory.h"
#include "rewards/classifier_text.h"

namespace reins {

inline constexpr auto kWarning = Problem::Level::Warning;

struct InspectedModel {
    fs::path folder;
    ModelInfo info;
    Tokenizer tokenizer;
};

struct Inspection {
    Inspection(const Json& document, PlannedModels pinned_models);

    void report(Problem problem) { plan.problems.push_back(std::move(problem)); }
    // Whether there is an error for a setting that starts with `prefix`.
    bool is_refused(const std::string& prefix) const;

    // Reports what `check` throws, against `key` where it names no setting.
    template <typename Check>
    void attempt(const std::string& key, Check check) {
        try {
            blaming(key, check);
        } catch (const InputError& error) {
            for (const Problem& problem : error.problems()) report(problem);
        }
    }

    PlannedModels pinned;
    Config config;
    RunPlan plan;
    std::optional<InspectedModel> policy;
    // By index, for the rewards that passed their own check. A model's has its way of reading text.
    std::map<size_t, std::optional<ClassifierText>> sound_rewards;
    MemoryNeeds needs;
};

// In this order. The first turns an adapter that is given as policy.model into its base and policy.adapter.
void check_policy(Inspection& inspection);
void check_critic(Inspection& inspection);
void check_rewards(Inspection& inspection);
void check_data(Inspection& inspection);
void check_learning(Inspection& inspection);
void check_eval_sets(Inspection& inspection);

// The part of check_learning() that holds for a held-out set too.
void check_templates(Inspection& inspection);

}  // namespace reins
