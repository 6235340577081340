// The state that preflight's checks share. Each check runs even if others have failed, so that the user hears
// of all problems at once.
#pragma once

#include <deque>

#include "assets/examples/classifier_text.h"
#include "assets/models/model_files.h"
#include "control/memory/workload.h"
#include "control/preflight/preflight.h"
#include "schema/config/fix.h"

namespace reins {

inline constexpr auto kWarning = Problem::Level::Warning;

struct InspectedModel {
    fs::path folder;
    ModelInfo info;
    Tokenizer tokenizer;
    fs::path tokenizer_folder;  // an adapter may bring its own
};

// Of the prompts that one reward will see.
struct ShownPrompts {
    std::vector<RewardInput> first;
    RewardInput longest;
};

struct Inspection {
    Inspection(const Json& document, PlannedModels pinned_models, PreflightOptions chosen_options);

    // One that is there already, as from a file that serves twice, is left out.
    void report(Problem problem);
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
    PreflightOptions options;
    Config config;
    std::string set_prefix;  // "eval.sets.NAME." while that set is inspected
    RunPlan plan;
    std::optional<InspectedModel> policy;
    fs::path policy_folder;  // also where it has only a config.json
    // By index, for the rewards that passed their own check. A model's has its way of reading text.
    std::map<size_t, std::optional<ClassifierText>> sound_rewards;
    std::map<std::string, ShownPrompts> shown;  // by the reward's key
    // Hashes, if any rows are held out. The inspections of the held-out sets share them.
    std::shared_ptr<std::deque<size_t>> trained_prompts = std::make_shared<std::deque<size_t>>();
    Workload workload;
    std::optional<Preview> preview;
};

// Puts the text of data.chat.template's file into the configuration, so that the run does not depend on it.
void read_own_chat_template(Inspection& inspection);

// Before all checks.
void pin_datasets(Inspection& inspection);
// In this order. The first turns an adapter that is given as policy.model into its base and policy.adapter.
void check_policy(Inspection& inspection);
void check_reference(Inspection& inspection);
void check_critic(Inspection& inspection);
void check_rewards(Inspection& inspection);
void check_data(Inspection& inspection);
void check_learning(Inspection& inspection);
void try_rewards(Inspection& inspection);
void check_eval_sets(Inspection& inspection);
// These need the workload's policy and rows. The first settles devices.gather and the budget.
MemoryFigures check_memory(Inspection& inspection, const Layout& layout);
DiskFigures check_disk(Inspection& inspection);

// The part of check_learning() that holds for a held-out set too.
void check_templates(Inspection& inspection);

}  // namespace reins
