// Says in a few words what a run trains, and on what.
#pragma once

#include <QString>

#include "base/json/json.h"

namespace reins::app {

// "Qwen3-0.6B" for "Qwen/Qwen3-0.6B" or a folder.
QString short_model_name(const QString& model);
// "GRPO · Qwen3-0.6B + LoRA 16 · gsm8k". Leaves out what the configuration does not say.
QString describe_training(const Json& config);

}  // namespace reins::app
