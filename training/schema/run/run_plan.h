// What preflight has decided about a run, and the supervisor needs to start it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/problem.h"
#include "schema/ranks/token_budget.h"

namespace reins {

struct PlannedModel {
    std::string model;
    std::string revision;  // as configured
    std::string commit;    // empty unless it is a hub model
    // For a local model, a hash of samples of its tensors, to detect that the folder has changed.
    std::string fingerprint;
    // The same for each configuration and tokenizer file; "" for a missing file.
    std::map<std::string, std::string> files;
};

void to_json(Json& json, const PlannedModel& value);
void from_json(const Json& json, PlannedModel& value);

// The name of environment.file in a manifest's reward_sources.
inline constexpr const char* kEnvironmentSource = "environment.file";

// Keyed by setting: "policy", "policy.adapter", "algorithm.critic.model", "rewards[0]", "rewards[1].path",
// "eval.sets.hard.rewards[0]".
using PlannedModels = std::map<std::string, PlannedModel>;
// The setting to name in an error when the model under this key is unavailable.
std::string model_setting(const std::string& key);

struct RunPlan {
    Json config;  // resolved, with device type, ranks and precision in place of "auto"
    std::vector<Problem> problems;
    PlannedModels models;
    // Keyed by "train", "eval" and "eval.sets.NAME": the file, its sha256, its rows and its dropped rows.
    Json data = Json::object();
    std::vector<std::string> inlined_files;  // files whose text replaces their path in `config`
    std::vector<std::string> devices;        // one for each rank
    int threads = 1;                         // for each rank
    TokenBudget budget;
    bool saves_in_background =
        false;  // a rank may keep a snapshot of its checkpoint shard while training continues
};

}  // namespace reins
