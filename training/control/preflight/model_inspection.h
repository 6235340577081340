// The steps that the checks of the policy, the reference, the critic and the reward models share. None loads
// weights.
#pragma once

#include <string>

#include "assets/adapters/adapter_plan.h"
#include "assets/export/run_export.h"
#include "control/preflight/inspection.h"

namespace reins {

inline constexpr const char* kCriticKey = "algorithm.critic.model";

// Null unless `name` is the result of a run that has not finished.
const PendingModel* pending_model(const Inspection& inspection, const std::string& name);

// Resolves a run's name to its export, and stores that in the configuration, which then no longer depends on
// that run's checkpoints.
std::string resolve_run_model(Inspection& inspection, const std::string& key, const std::string& name,
                              RunUse use);

// Fetches the files that describe a model, and pins the model in the plan under `key`. For a pending model,
// those are the files of the model that its run starts from.
ModelFiles fetch_and_pin(Inspection& inspection, const std::string& key, const std::string& name,
                         const std::string& revision);

// A folder with a config.json and no weights is enough to plan with.
bool has_only_config(const std::string& model);

void require_rows_for_tokens(const InspectedModel& model);

// Throws InputError if the tokenizer or the weights do not belong to config.json.
InspectedModel inspect_model(const std::string& name, const ModelFiles& files, ModelInfo info);

// A different base of the same shape would load, and produce nonsense.
void compare_bases(Inspection& inspection, const std::string& key, const fs::path& adapter,
                   const fs::path& base);

void warn_of_replaced_head(Inspection& inspection, const std::string& key, const ModelInfo& classifier);

// Throws InputError unless the adapter has a head with one output.
AdapterPlan plan_scoring_adapter(const ModelInfo& base, const fs::path& folder);

// The critic and the reference read the policy's token ids unchanged. They may have extra tokens, such as a
// pad token.
void require_same_tokens(const InspectedModel& other, const char* role, const InspectedModel& policy);

void require_context_length(const Config& config, const ModelInfo& other, const char* role,
                            const ModelInfo& policy);

}  // namespace reins
