// Which of a launch's folders have the policy's tokenizer, its starting adapter and its reference.
#pragma once

#include "engine/models/model.h"
#include "schema/messages/rank_messages.h"

namespace reins {

fs::path policy_tokenizer_folder(const Launch& launch);

// Of policy.adapter, if there is one.
std::optional<AdapterPlan> starting_adapter(const Launch& launch, const ModelInfo& base);

// Of policy.reference, if there is one. `placement` is the policy's.
std::optional<Model> load_separate_reference(const Launch& launch, Placement placement);

}  // namespace reins
