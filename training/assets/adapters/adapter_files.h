// LoRA adapters as PEFT stores them: adapter_config.json, and the names of the tensors beside it.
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

// In a checkpoint's adapter settings: the tensors that are in the starting adapter's file and not trained.
inline constexpr const char* kFrozenTensorsKey = "reins_frozen_tensors";

inline constexpr const char* kAdapterConfigFile = "adapter_config.json";
inline constexpr const char* kAdapterWeightsFile = "adapter_model.safetensors";
inline constexpr const char* kOlderAdapterWeightsFile = "adapter_model.bin";

// Whether the folder has adapter_config.json and no whole model's weights.
bool is_adapter(const fs::path& folder);

struct AdapterConfig {
    Json json;
    std::string base_model;   // a hub name or a folder; may be empty
    bool classifies = false;  // the task is sequence classification

    // The branch, tag or commit of a base on the hub.
    std::string base_revision() const;
    // Whether peft puts a LoRA pair on the module, and whether it trains a copy of it.
    bool targets(const std::string& module) const;
    bool saves(const std::string& module) const;
    // Whether peft keeps the trained embedding and the head one matrix, on a base that ties them.
    bool ties_tables() const;
    // The factor on B·A for a module such as "transformer.h.0.attn.c_attn".
    double scale(const std::string& module, int64_t rank) const;
};

// These throw InputError on anything but plain LoRA, naming the option.
AdapterConfig parse_adapter_config(const Json& json);
AdapterConfig read_adapter_config(const fs::path& folder);

// For a policy. `fan_in_fan_out` is for GPT-2, which stores its matrices as [in, out].
Json new_adapter_config(const std::string& base_model, int rank, double alpha,
                        const std::vector<std::string>& targets,
                        const std::vector<std::string>& modules_to_save, bool fan_in_fan_out);

}  // namespace reins
