// Imports the model, adapter and data: TRL's ModelConfig and ScriptArguments, and PEFT's LoraConfig.
#include <fmt/format.h>

#include <cmath>

#include "assets/hub/dataset_files.h"
#include "assets/hub/dataset_splits.h"
#include "assets/hub/hub_cache.h"
#include "assets/models/families/families.h"
#include "cli/import/trainers.h"

namespace reins {
namespace {

// PEFT picks the default targets by model type. For a hub model, only the name is available.
Json peft_default_targets(const Json& model) {
    std::string name = model.is_string() ? model.get<std::string>() : "";
    std::error_code ignored;
    if (const fs::path file = fs::path(name) / "config.json";
        !name.empty() && fs::is_regular_file(file, ignored)) {
        const Json config = read_json_file(file);
        if (config.contains("model_type")) name = config["model_type"].dump();
    }
    const ModelFamily* family = guess_model_family(name);
    // Most of the other families in PEFT's table have these.
    return family != nullptr ? Json(family->lora_targets) : Json::array({"q_proj", "v_proj"});
}

void import_lora_targets(ConfigConverter& converter, const std::string& key) {
    const Json targets = converter.take(key);
    const std::string text = targets.is_string() ? targets.get<std::string>() : "";
    if (targets == "all-linear" || targets == Json::array({"all-linear"})) {
        converter.set("policy.lora.targets", "all-linear");
    } else if (targets.is_null()) {
        converter.set("policy.lora.targets", peft_default_targets(converter.setting("policy.model")));
        converter.note(key, fmt::format("It is not set, so it is {}, PEFT's default for this model family.",
                                        converter.setting("policy.lora.targets").dump()));
    } else if (text.find_first_of("*|([\\^$") != std::string::npos &&
               !converter.is_overridden("policy.lora.targets")) {
        converter.refuse(
            key, "Reins does not accept a regular expression for the layers.",
            R"(List the ends of their names, as in --set 'policy.lora.targets=["q_proj", "v_proj"]'.)");
    } else {
        converter.set("policy.lora.targets", targets.is_array() ? targets : Json::array({targets}), key);
    }
}

// The fields that have the same name in LoraConfig and ModelConfig.
void import_lora_options(ConfigConverter& converter, const std::string& prefix) {
    converter.note_unsupported(
        {{"lora_dropout", 0, "Dropout is always off."},
         {"use_dora", false, "The adapter is plain LoRA."},
         {"bias", "none", "Biases stay frozen."},
         {"init_lora_weights", true, "The adapter uses the default LoRA initialization."}},
        prefix);
    const Json rank = converter.setting("policy.lora.rank");
    const Json alpha = converter.setting("policy.lora.alpha");
    if (converter.take_bool(prefix + "use_rslora") && rank.is_number() && alpha.is_number() && rank > 0) {
        converter.set("policy.lora.alpha", alpha.get<double>() * std::sqrt(rank.get<double>()));
        converter.note(prefix + "use_rslora",
                       "Alpha is multiplied by the square root of the rank, which gives the same scale.");
    }
}

void import_model_config_lora(ConfigConverter& converter) {
    if (!converter.take_bool("use_peft")) {
        for (const char* key : {"lora_r", "lora_alpha", "lora_dropout", "lora_target_modules"}) {
            if (!converter.take(key).is_null())
                converter.note(key, "As in TRL, it does nothing without use_peft.");
        }
        return;
    }
    converter.map_keys({{"lora_r", "policy.lora.rank", 16},
                        {"lora_alpha", "policy.lora.alpha", 32},
                        {"lora_modules_to_save", "policy.lora.modules_to_save"}});
    import_lora_targets(converter, "lora_target_modules");
    import_lora_options(converter, "");
    if (!converter.has("lora_dropout"))
        converter.note("lora_dropout", "TRL's default is 0.05. In Reins, dropout is always off.");
}

void import_loading(ConfigConverter& converter, const std::string& prefix) {
    converter.map_keys({{"model_revision", "policy.revision"}, {"revision", "policy.revision"}}, prefix);
    for (const char* key : {"dtype", "torch_dtype"}) {
        const std::string type = converter.take_string(prefix + key);
        if (type.ends_with("bfloat16")) {
            converter.set("policy.precision", "bfloat16");
        } else if (type.ends_with("float16")) {
            converter.set("policy.precision", "auto");
            converter.note(
                prefix + key,
                "Reins has no fp16. It uses bfloat16 where the hardware supports it, otherwise float32.");
        }
    }
    if (converter.take_bool(prefix + "load_in_4bit"))
        converter.set("policy.quantization", "nf4", prefix + "load_in_4bit");
    converter.note_unsupported(
        {{"load_in_8bit", false, "The weights are not quantized. policy.quantization nf4 takes less memory."},
         {"bnb_4bit_quant_type", "nf4", "The 4-bit type is nf4."}},
        prefix);
    converter.ignore(
        {"attn_implementation", "trust_remote_code", "device_map", "use_cache", "use_safetensors",
         "low_cpu_mem_usage", "bnb_4bit_*", "use_bnb_nested_quant", "lora_task_type"},
        prefix);
}

// Converts a dataset name to an entry of data.train. Empty if it is neither a local path nor a hub name.
std::string dataset_entry(const ConfigConverter& converter, const std::string& name,
                          const std::string& selector) {
    const std::string ending = selector.empty() ? "" : "#" + selector;
    if (const fs::path found = converter.job().locate(name); !found.empty())
        return found.string() + (fs::is_directory(found) ? ending : "");
    if (const fs::path folder = converter.job().locate(fs::path(name).parent_path() / ".");
        has_wildcards(name) && !folder.empty())
        return (folder / fs::path(name).filename()).lexically_normal();
    if (is_hub_address(name)) return name;
    const bool is_file = fs::path(name).has_extension() &&
                         name.find_first_of("0123456789", name.rfind('.')) == std::string::npos;
    return is_hub_name(name) && name.find('/') != std::string::npos && !is_file
               ? "hf://datasets/" + name + ending
               : "";
}

void import_data(ConfigConverter& converter, const std::string& key, const std::string& setting,
                 const std::string& config, const std::string& split_key, std::string split) {
    if (const size_t slice_start = split.find_first_of("[+"); slice_start != std::string::npos) {
        converter.note(split_key, fmt::format("Reins reads whole splits, so {} became {}.", split,
                                              split.substr(0, slice_start)));
        split.resize(slice_start);
    }
    Json parts = Json::array();
    // Iterating over a JSON scalar yields that scalar.
    for (const Json& name : converter.take(key)) {
        parts.push_back(
            name.is_string()
                ? dataset_entry(converter, name, config.empty() ? split : fmt::format("{}/{}", config, split))
                : "");
        if (parts.back() != Json("")) continue;
        if (!converter.is_overridden(setting))
            converter.note(
                key, fmt::format(
                         "{} was not found. Set {} to a path, or to hf://datasets/OWNER/NAME#CONFIG/SPLIT.",
                         name.dump(), setting));
        return;
    }
    if (!parts.empty()) converter.set(setting, parts.size() == 1 ? parts[0] : parts, key);
}

void import_dataset(ConfigConverter& converter) {
    const std::string config = converter.take_string("dataset_config");
    for (const char* key : {"query_dataset", "dataset_name"})
        import_data(converter, key, "data.train", config, "dataset_train_split",
                    converter.take_string("dataset_train_split"));
    if (converter.has("eval_dataset_name")) {
        import_data(converter, "eval_dataset_name", "data.eval", converter.take_string("eval_dataset_config"),
                    "eval_dataset_train_split", converter.take_string("eval_dataset_train_split"));
    } else if (const Json train = converter.setting("data.train"),
               when = converter.job().settings.value("eval_strategy", Json());
               (when == "steps" || when == "epoch") && train.is_string() &&
               !converter.is_overridden("data.train") && !fs::is_regular_file(train.get<std::string>())) {
        import_data(converter, "dataset_name", "data.eval", config, "dataset_test_split",
                    converter.take_string("dataset_test_split", "test"));
    }
    converter.note_unsupported(
        {{"dataset_test_split",
          converter.setting("data.eval").is_null() ? Json("test") : converter.take("dataset_test_split"),
          "Set data.eval to the eval data."}});
    if (converter.has("input_length")) {
        converter.map_keys(
            {{"input_length.0", "data.first_tokens.min"}, {"input_length.1", "data.first_tokens.max"}});
        converter.take("input_length");
    }
    converter.ignore({"dataset_streaming", "ignore_bias_buffers"});
}

}  // namespace

std::string foreign_model(const ConfigConverter& converter, const std::string& name) {
    const fs::path folder = converter.job().locate(name);
    return fs::is_directory(folder) ? folder.string() : name;
}

void import_peft(ConfigConverter& converter, const std::string& section) {
    if (!converter.has(section)) return;
    const std::string prefix = section + ".";
    if (const std::string kind = converter.take_string(prefix + "peft_type", "LORA"); kind != "LORA") {
        converter.refuse(prefix + "peft_type", fmt::format("Reins has no {} adapters.", kind), "Use LoRA.");
        return;
    }
    converter.map_keys({{"r", "policy.lora.rank", 8},
                        {"lora_alpha", "policy.lora.alpha", 8},
                        {"modules_to_save", "policy.lora.modules_to_save"},
                        {"ensure_weight_tying", "policy.lora.ensure_weight_tying"}},
                       prefix);
    const std::string base = converter.take_string(prefix + "base_model_name_or_path");
    if (!base.empty() && converter.setting("policy.model").is_null())
        converter.set("policy.model", foreign_model(converter, base));
    import_lora_targets(converter, prefix + "target_modules");
    import_lora_options(converter, prefix);
    converter.ignore(
        {"task_type", "inference_mode", "fan_in_fan_out", "auto_mapping", "megatron_core", "peft_version"},
        prefix);
}

void import_model_and_data(ConfigConverter& converter) {
    for (const char* key : {"model_name", "model_name_or_path"}) {
        if (const std::string name = converter.take_string(key); !name.empty())
            converter.set("policy.model", foreign_model(converter, name));
    }
    for (const auto& [key, setting] : {std::pair{"ref_model", "policy.reference"},
                                       {"ref_model_name_or_path", "policy.reference"},
                                       {"adapter", "policy.adapter"}}) {
        if (const std::string name = converter.take_string(key); !name.empty())
            converter.set(setting, foreign_model(converter, name), key);
    }
    for (const char* prefix : {"", "model_init_kwargs.", "model_init_kwargs.quantization_config.",
                               "quantization_config.", "model.model_extra_configs."})
        import_loading(converter, prefix);
    import_model_config_lora(converter);
    import_peft(converter, "peft_config");
    import_dataset(converter);
}

}  // namespace reins
