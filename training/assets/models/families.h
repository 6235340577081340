// Reads config.json for each model family. An unsupported option throws InputError.
#pragma once

#include "assets/models/model_info.h"

namespace reins {

void refuse_unsupported_options(const Json& config);  // the options common to all families
ModelInfo gpt2_info(const Json& config);
ModelInfo llama_info(const Json& config);  // also Mistral, Qwen2 and Qwen3
ModelInfo bert_info(const Json& config);   // also RoBERTa
ModelInfo distilbert_info(const Json& config);

// The layers that turn the model into a classifier with its labels.
std::vector<ModuleShape> classifier_head(const ModelInfo& info);

}  // namespace reins
