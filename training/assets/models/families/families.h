// The table of model families. To add one, write TYPE.cpp in this folder and add its row.
#pragma once

#include <string>
#include <vector>

#include "assets/models/model_spec.h"
#include "base/json/json.h"

// Each row is a model_type of config.json, and the name of the function that describes the family.
#define REINS_MODEL_FAMILIES(FAMILY) \
    FAMILY(gpt2)                     \
    FAMILY(llama)                    \
    FAMILY(mistral)                  \
    FAMILY(qwen2)                    \
    FAMILY(qwen3)                    \
    FAMILY(gpt_neox)                 \
    FAMILY(smollm3)                  \
    FAMILY(bert)                     \
    FAMILY(distilbert)               \
    FAMILY(roberta)

namespace reins {

struct ModelFamily {
    std::string type;                       // model_type; the table fills it in
    std::string class_prefix;               // of its classes in transformers
    std::string policy_suffix;              // of the class that generates; empty if there is none
    std::vector<std::string> aliases;       // lowercase words besides `type` in the names of its models
    std::vector<std::string> lora_targets;  // PEFT's default target_modules
    // Throws InputError for an unsupported option, and Json::exception for a missing or mistyped value.
    ModelSpec (*read)(const Json& config) = nullptr;
};

const std::vector<ModelFamily>& model_families();

// The family that a model's name or type mentions last, as "distilbert/distilgpt2" mentions gpt2. Null if it
// mentions none.
const ModelFamily* guess_model_family(std::string name);

namespace families {
#define REINS_DECLARE_FAMILY(type) ModelFamily type();
REINS_MODEL_FAMILIES(REINS_DECLARE_FAMILY)
#undef REINS_DECLARE_FAMILY
}  // namespace families

}  // namespace reins
