// What preflight has settled about a run, and the supervisor needs to start it.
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
    // For any other, a hash over samples of its tensors, to notice that a folder has changed.
    std::string fingerprint;
    // Likewise for its configuration and tokenizer, by file; "" for one that it lacks.
    std::map<std::string, std::string> files;
};

void to_json(Json& json, const PlannedModel& value);
void from_json(const Json& json, PlannedModel& value);

// By setting: "policy", "policy.adapter", "algorithm.critic.model", "rewards[0]", "rewards[1].path",
// "eval.sets.hard.rewards[0]".
using PlannedModels = std::map<std::string, PlannedModel>;
// The setting to name when the model under this key cannot be had.
std::string model_setting(const std::string& key);

struct RunPlan {
    Json config;  // resolved, with device type, ranks and precision in place of "auto"
    std::vector<Problem> problems;
    PlannedModels models;
    // By "train", "eval" and "eval.sets.NAME": file, sha256, rows and those left out.
    Json data = Json::object();
    std::vector<std::string> inlined_files;  // whose text `config` holds in place of their path
    std::vector<std::string> devices;        // one for each rank
    int threads = 1;                         // for each rank
    TokenBudget budget;
    bool saves_in_background = false;  // a rank may hold a snapshot of its checkpoint part while it trains on
};

}  // namespace reins
