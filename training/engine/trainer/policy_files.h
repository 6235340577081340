// Finds the policy's tokenizer, starting adapter and reference model among a launch's folders.
#pragma once

#include "engine/models/model.h"
#include "schema/messages/rank_messages.h"

namespace reins {

fs::path policy_tokenizer_folder(const Launch& launch);

// The plan for policy.adapter, if it is set.
std::optional<AdapterPlan> starting_adapter(const Launch& launch, const ModelInfo& base);

// Loads policy.reference, if it is set. `placement` is the policy's.
std::optional<Model> load_separate_reference(const Launch& launch, Placement placement);

}  // namespace reins
