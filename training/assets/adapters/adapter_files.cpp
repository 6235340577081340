#include "assets/adapters/adapter_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "assets/models/model_spec.h"
#include "base/problem.h"
#include "formats/tensors/safetensors.h"
#include "formats/text/regex.h"

namespace reins {
namespace {

constexpr const char* kMergeInPeft =
    "Merge it into its base with merge_and_unload() in peft, save the result, and use that as a full model.";
constexpr const char* kRestoreAdapter = "Restore the adapter as peft saved it.";

constexpr double kDefaultAlpha = 8;  // PEFT's
// Pythia's head before transformers 5, and so in most of its published adapters.
constexpr const char* kOldLmHead = "embed_out";

bool is_set(const Json& value) {
    return !value.empty() && value != false;
}

// Unknown options count as changes, so options that PEFT adds later are refused too.
bool changes_the_computation(const std::string& option, const Json& value) {
    if (option == "bias") return value != "none";
    if (option == "init_lora_weights") {
        // The other initializations move part of the base weights into the adapter, which then fits only the
        // altered base.
        return value.is_string() && value != "gaussian" && value != "eva" && value != "orthogonal" &&
               value != "mica" && value != "nora";
    }
    static const std::set<std::string> known = {
        // Options that Reins reads.
        "peft_type", "task_type", "base_model_name_or_path", "revision", "r", "lora_alpha", "use_rslora",
        "rank_pattern", "alpha_pattern", "target_modules", "exclude_modules", "layers_to_transform",
        "layers_pattern", "modules_to_save", "ensure_weight_tying", "modules_to_tie", "target_modules_to_tie",
        kFrozenTensorsKey,
        // Bookkeeping, or options that affect only initialization or the backward pass.
        "auto_mapping", "peft_version", "inference_mode", "lora_dropout", "fan_in_fan_out", "merge_weights",
        "megatron_core", "qalora_group_size", "runtime_config", "eva_config", "velora_config", "lora_dtype",
        "lorap_lr_ratio", "lorap_emb_lr", "loraplus_lr_ratio", "unsloth_training_method"};
    return !known.contains(option) && is_set(value);
}

// A key of alpha_pattern is a regular expression for the end of a module's name. target_modules may be a
// regular expression for the full name.
bool pattern_matches_module(const std::string& key, const std::string& module, bool full_match = false) {
    const std::string pattern = fmt::format("^{}({})$", full_match ? "" : R"((.*\.)?)", key);
    // Every pattern is tried on every module.
    thread_local std::map<std::string, Regex> compiled;
    try {
        bool matches = false;
        compiled.try_emplace(pattern, pattern).first->second.scan(module, [&](auto /*match*/) {
            matches = true;
            return false;
        });
        return matches;
    } catch (const InputError&) {
        throw InputError(
            "",
            fmt::format("The pattern \"{}\" in the adapter's {} is not a valid regular expression.", key,
                        full_match ? "list of modules" : "alpha_pattern"),
            kRestoreAdapter);
    }
}

bool matches_module(const Json& names, const std::string& module) {
    if (names.is_string()) return names == "all-linear" || pattern_matches_module(names, module, true);
    return std::any_of(names.begin(), names.end(), [&](const Json& name) {
        return name.is_string() && (name == module || module.ends_with("." + name.get<std::string>()));
    });
}

void require_option_type(const Json& json, const char* option, bool (Json::*fits)() const noexcept,
                         const char* kind) {
    const Json value = json.value(option, Json());
    if (value.is_null() || (value.*fits)()) return;
    throw InputError("", fmt::format("The adapter's {} is {}, not {}.", option, value.dump(), kind),
                     kRestoreAdapter);
}

void require_plain_lora(const Json& json) {
    if (const Json type = json.value("peft_type", Json()); type != "LORA") {
        throw InputError(
            "", fmt::format("The adapter's peft_type is {}, and Reins reads only LORA.", type.dump()),
            "Choose a LoRA adapter. Some other kinds can be merged into a full model with "
            "merge_and_unload() in peft.");
    }
    if (const Json task = json.value("task_type", Json());
        !task.is_null() && task != "CAUSAL_LM" && task != "SEQ_CLS") {
        throw InputError("",
                         fmt::format("The adapter's task_type is {}, which is not supported.", task.dump()),
                         "Choose an adapter for CAUSAL_LM as a policy, or for SEQ_CLS as a reward.");
    }
    for (const auto& [option, value] : json.items()) {
        if (value.is_null() || !changes_the_computation(option, value)) continue;
        // peft cannot merge these two either.
        const bool merges = option != "alora_invocation_tokens" && option != "arrow_config";
        throw InputError(
            "", fmt::format("The adapter sets {} to {}, which is not plain LoRA.", option, value.dump()),
            merges ? kMergeInPeft : "Choose an adapter that was trained without it.");
    }
}

// Strips the adapter name and the wrapper that older versions of PEFT left in. Returns "" for the frozen copy
// of a saved module.
std::string plain_tensor_name(const std::string& stored) {
    std::string name;
    std::string previous;
    for (size_t begin = 0; begin <= stored.size();) {
        const size_t end = std::min(stored.find('.', begin), stored.size());
        std::string part = stored.substr(begin, end - begin);
        begin = end + 1;
        if (part == "original_module") return "";
        if (part == kOldLmHead) part = kLmHead;
        const bool is_adapter_name =
            end != stored.size() && (previous == "lora_A" || previous == "lora_B" ||
                                     (previous == "modules_to_save" && part == "default"));
        if (part != "modules_to_save" && !is_adapter_name) name += (name.empty() ? "" : ".") + part;
        previous = std::move(part);
    }
    return name;
}

void require_lora_pair(const fs::path& file, const std::string& name, const StoredTensors& tensors) {
    const std::string module = name.substr(0, name.rfind(".lora_"));
    const std::string shown = module.substr(std::min(module.size(), kAdapterPrefix.size()));
    if (name.find(".lora_embedding_") != std::string::npos || module.ends_with(".lm_head")) {
        throw InputError(
            "",
            fmt::format("{} has LoRA on {}, and Reins does not support LoRA on embeddings or lm_head.",
                        file.string(), shown),
            "List that module under modules_to_save instead of target_modules, or merge the "
            "adapter with merge_and_unload() in peft.");
    }
    if (!name.ends_with(kLoraDownSuffix) && !name.ends_with(kLoraUpSuffix)) {
        throw InputError("",
                         fmt::format("{} has the tensor {}, which is not plain LoRA.", file.string(), name),
                         kMergeInPeft);
    }
    const auto down = tensors.find(module + std::string(kLoraDownSuffix));
    const auto up = tensors.find(module + std::string(kLoraUpSuffix));
    if (down == tensors.end() || up == tensors.end() || down->second.shape.size() != 2 ||
        up->second.shape.size() != 2 || down->second.shape[0] != up->second.shape[1] ||
        down->second.shape[0] == 0) {
        throw InputError(
            "", fmt::format("{} has no lora_A and lora_B of the same rank for {}.", file.string(), shown),
            "Save the adapter again with save_pretrained(FOLDER), with its weights gathered if "
            "it was sharded.");
    }
}

}  // namespace

bool is_adapter(const fs::path& folder) {
    return fs::exists(folder / kAdapterConfigFile) &&
           std::ranges::none_of(kWeightsEntries, [&](const char* name) { return fs::exists(folder / name); });
}

std::string AdapterConfig::base_revision() const {
    const Json revision = json.value("revision", Json());
    return revision.is_string() && revision != Json("") ? revision.get<std::string>() : "main";
}

bool AdapterConfig::targets(const std::string& module) const {
    const Json names = json.value("target_modules", Json());
    if (matches_module(json.value("exclude_modules", Json()), module)) return false;
    if (!names.is_null() && !matches_module(names, module)) return false;
    const Json layers = json.value("layers_to_transform", Json());
    if (layers.empty() || !names.is_array() || std::find(names.begin(), names.end(), module) != names.end())
        return true;
    return std::any_of(layers.begin(), layers.end(), [&](const Json& layer) {
        return module.find("." + layer.dump() + ".") != std::string::npos;
    });
}

bool AdapterConfig::saves(const std::string& module) const {
    const Json names = json.value("modules_to_save", Json());
    return std::any_of(names.begin(), names.end(), [&](const Json& name) {
        return name.is_string() && (module + ".").find(name.get<std::string>() + ".") != std::string::npos;
    });
}

bool AdapterConfig::ties_embeddings() const {
    const Json names = json.value("modules_to_save", Json());
    // peft recognizes the embedding and the head only by these names, so it misses GPT-2's wte.
    const auto is_embedding = [](const Json& name) {
        const std::string dotted = name.is_string() ? "." + name.get<std::string>() : "";
        return dotted.ends_with(".embed_tokens") || dotted.ends_with(".lm_head");
    };
    return json.value("ensure_weight_tying", Json()) == true &&
           std::any_of(names.begin(), names.end(), is_embedding);
}

double AdapterConfig::scale(const std::string& module, int64_t rank) const {
    Json alpha = json.value("lora_alpha", Json());
    const Json patterns = json.value("alpha_pattern", Json());
    for (const auto& [key, value] : patterns.items()) {
        if (!pattern_matches_module(key, module)) continue;
        alpha = value;
        break;
    }
    const auto divisor = static_cast<double>(rank);
    return (alpha.is_null() ? kDefaultAlpha : alpha.get<double>()) /
           (json.value("use_rslora", Json()) == true ? std::sqrt(divisor) : divisor);
}

AdapterConfig parse_adapter_config(const Json& json) {
    if (!json.is_object())
        throw InputError("", "The adapter's config is not a JSON object.", kRestoreAdapter);
    require_plain_lora(json);
    require_option_type(json, "base_model_name_or_path", &Json::is_string, "a string");
    require_option_type(json, "lora_alpha", &Json::is_number, "a number");
    require_option_type(json, "use_rslora", &Json::is_boolean, "true or false");
    require_option_type(json, "alpha_pattern", &Json::is_object, "a map");
    const Json patterns = json.value("alpha_pattern", Json());
    for (const auto& [key, alpha] : patterns.items()) {
        pattern_matches_module(key, "");
        if (alpha.is_number()) continue;
        throw InputError(
            "", fmt::format("In the adapter's alpha_pattern, the value of \"{}\" is not a number.", key),
            kRestoreAdapter);
    }
    const Json base = json.value("base_model_name_or_path", Json());
    Json renamed = json;
    if (const auto saved = renamed.find("modules_to_save"); saved != renamed.end())
        std::replace(saved->begin(), saved->end(), Json(kOldLmHead), Json(kLmHead));
    return {std::move(renamed), base.is_null() ? "" : base.get<std::string>(),
            json.value("task_type", Json()) == "SEQ_CLS"};
}

AdapterConfig read_adapter_config(const fs::path& folder) {
    const fs::path file = folder / kAdapterConfigFile;
    const Json json = read_json_file(file);
    try {
        return parse_adapter_config(json);
    } catch (const InputError& error) {
        const Problem& problem = error.problems().front();
        throw InputError("", fmt::format("{}: {}", file.string(), problem.message), problem.fix);
    }
}

Json new_adapter_config(const std::string& base_model, int rank, double alpha,
                        const std::vector<std::string>& targets,
                        const std::vector<std::string>& modules_to_save, bool fan_in_fan_out) {
    // Only options that every version of PEFT knows. Some readers need an integral alpha written as an
    // integer.
    const bool is_integer = alpha == std::floor(alpha) && std::abs(alpha) < INT32_MAX;
    return {{"peft_type", "LORA"},
            {"task_type", "CAUSAL_LM"},
            {"base_model_name_or_path", base_model},
            {"r", rank},
            {"lora_alpha", is_integer ? Json(static_cast<int>(alpha)) : Json(alpha)},
            {"lora_dropout", 0.0},
            {"target_modules", targets},
            {"modules_to_save", modules_to_save.empty() ? Json() : Json(modules_to_save)},
            {"fan_in_fan_out", fan_in_fan_out},
            {"bias", "none"},
            {"inference_mode", true}};
}

TensorFiles TensorFiles::of_adapter(const fs::path& folder) {
    const bool is_legacy =
        !fs::exists(folder / kAdapterWeightsFile) && fs::exists(folder / kLegacyAdapterWeightsFile);
    const fs::path file = folder / (is_legacy ? kLegacyAdapterWeightsFile : kAdapterWeightsFile);
    TensorFiles files(std::vector{file});
    StoredTensors renamed;
    for (const auto& [stored, tensor] : files.tensors_) {
        const std::string name = plain_tensor_name(stored);
        if (name.empty()) continue;
        if (!name.starts_with(kAdapterPrefix)) {
            throw InputError("",
                             fmt::format("{} has the tensor {}, whose name does not begin with {}",
                                         file.string(), stored, kAdapterPrefix),
                             "Save the adapter with save_pretrained(FOLDER) of a PeftModel.");
        }
        // If a saved module is stored under two names, the tensor under the wrapper's name is the trained
        // one.
        if (stored.find(".modules_to_save.") != std::string::npos || !renamed.contains(name))
            renamed[name] = tensor;
    }
    if (renamed.empty()) throw InputError("", file.string() + " contains no tensors.", kRestoreAdapter);
    for (const auto& [name, tensor] : renamed) {
        if (name.find(".lora_") != std::string::npos) require_lora_pair(file, name, renamed);
    }
    files.tensors_ = std::move(renamed);
    return files;
}

}  // namespace reins
