// Reads and writes LoRA adapters in PEFT's format: adapter_config.json and the tensor names.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

inline constexpr std::string_view kAdapterPrefix = "base_model.model.";
inline constexpr std::string_view kLoraDownSuffix = ".lora_A.weight";  // [rank, in]
inline constexpr std::string_view kLoraUpSuffix = ".lora_B.weight";    // [out, rank]

// Key in a checkpoint's adapter config. Lists the starting adapter's tensors that are not trained.
inline constexpr const char* kFrozenTensorsKey = "reins_frozen_tensors";

inline constexpr const char* kAdapterConfigFile = "adapter_config.json";
inline constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";
inline constexpr const char* kLegacyAdapterWeightsFile = "adapter_model.bin";

// Whether the folder has adapter_config.json and no full-model weights.
bool is_adapter(const fs::path& folder);

struct AdapterConfig {
    Json json;
    std::string base_model;      // a hub name or a folder; may be empty
    bool is_classifier = false;  // the task is sequence classification

    // The branch, tag or commit of the base model on the hub.
    std::string base_revision() const;
    // Whether peft adds LoRA matrices to the module (targets), or trains a full copy of it (saves).
    bool targets(const std::string& module) const;
    bool saves(const std::string& module) const;
    // Whether peft keeps the trained embedding and lm_head tied, if the base model ties them.
    bool ties_embeddings() const;
    // The factor on B·A for a module such as "transformer.h.0.attn.c_attn".
    double scale(const std::string& module, int64_t rank) const;
};

// These throw InputError on anything but plain LoRA, naming the option.
AdapterConfig parse_adapter_config(const Json& json);
AdapterConfig read_adapter_config(const fs::path& folder);

// Builds the config of a policy adapter. `fan_in_fan_out` is for GPT-2, which stores its matrices as [in,
// out].
Json new_adapter_config(const std::string& base_model, int rank, double alpha,
                        const std::vector<std::string>& targets,
                        const std::vector<std::string>& modules_to_save, bool fan_in_fan_out);

}  // namespace reins
