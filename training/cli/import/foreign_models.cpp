// The model, its adapter and its data: TRL's ModelConfig and ScriptArguments, and PEFT's LoraConfig.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assets/hub/dataset_files.h"
#include "assets/hub/dataset_splits.h"
#include "assets/hub/hub_cache.h"
#include "cli/import/trainers.h"

namespace reins {
namespace {

// PEFT picks them by the model's type. Of a hub model, only the name is at hand.
Json peft_default_targets(const Json& model) {
    std::string family = model.is_string() ? model.get<std::string>() : "";
    std::error_code ignored;
    if (const fs::path file = fs::path(family) / "config.json";
        !family.empty() && fs::is_regular_file(file, ignored)) {
        const Json config = read_json_file(file);
        if (config.contains("model_type")) family = config["model_type"].dump();
    }
    std::ranges::transform(family, family.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const auto has = [&](const char* word) { return family.find(word) != std::string::npos; };
    if (has("gpt2") || has("dialogpt") || has("builtin:")) return Json::array({"c_attn"});
    if (has("distilbert")) return Json::array({"q_lin", "v_lin"});
    return has("bert") ? Json::array({"query", "value"}) : Json::array({"q_proj", "v_proj"});
}

void import_lora_targets(Translation& to, const std::string& key) {
    const Json targets = to.take(key);
    const std::string text = targets.is_string() ? targets.get<std::string>() : "";
    if (targets == "all-linear" || targets == Json::array({"all-linear"})) {
        to.set("policy.lora.targets", "all-linear");
    } else if (targets.is_null()) {
        to.set("policy.lora.targets", peft_default_targets(to.setting("policy.model")));
        to.note(key, fmt::format("It is not given, so it is {}, which PEFT takes for this family of models.",
                                 to.setting("policy.lora.targets").dump()));
    } else if (text.find_first_of("*|([\\^$") != std::string::npos &&
               !to.is_overridden("policy.lora.targets")) {
        to.refuse(key, "Reins takes no regular expression for the layers.",
                  R"(List the ends of their names, as in --set 'policy.lora.targets=["q_proj", "v_proj"]'.)");
    } else {
        to.set("policy.lora.targets", targets.is_array() ? targets : Json::array({targets}), key);
    }
}

// The fields that LoraConfig and ModelConfig name alike.
void import_lora_options(Translation& to, const std::string& prefix) {
    to.lack({{"lora_dropout", 0, "Dropout is always off."},
             {"use_dora", false, "The adapter is plain LoRA."},
             {"bias", "none", "Biases stay frozen."},
             {"init_lora_weights", true, "The adapter starts as plain LoRA does."}},
            prefix);
    const Json rank = to.setting("policy.lora.rank");
    const Json alpha = to.setting("policy.lora.alpha");
    if (to.flag(prefix + "use_rslora") && rank.is_number() && alpha.is_number() && rank > 0) {
        to.set("policy.lora.alpha", alpha.get<double>() * std::sqrt(rank.get<double>()));
        to.note(prefix + "use_rslora",
                "Alpha is multiplied by the root of the rank, which gives the same scale.");
    }
}

void import_model_config_lora(Translation& to) {
    if (!to.flag("use_peft")) {
        for (const char* key : {"lora_r", "lora_alpha", "lora_dropout", "lora_target_modules"}) {
            if (!to.take(key).is_null()) to.note(key, "As in TRL, it does nothing without use_peft.");
        }
        return;
    }
    to.carry({{"lora_r", "policy.lora.rank", 16},
              {"lora_alpha", "policy.lora.alpha", 32},
              {"lora_modules_to_save", "policy.lora.modules_to_save"}});
    import_lora_targets(to, "lora_target_modules");
    import_lora_options(to, "");
    if (!to.has("lora_dropout"))
        to.note("lora_dropout", "TRL's default is 0.05. In Reins, dropout is always off.");
}

void import_loading(Translation& to, const std::string& prefix) {
    to.carry({{"model_revision", "policy.revision"}, {"revision", "policy.revision"}}, prefix);
    for (const char* key : {"dtype", "torch_dtype"}) {
        const std::string type = to.text(prefix + key);
        if (type.ends_with("bfloat16")) {
            to.set("policy.precision", "bfloat16");
        } else if (type.ends_with("float16")) {
            to.set("policy.precision", "auto");
            to.note(prefix + key,
                    "Reins has no fp16. It takes bfloat16 where the hardware has it, and else float32.");
        }
    }
    if (to.flag(prefix + "load_in_4bit")) to.set("policy.quantization", "nf4", prefix + "load_in_4bit");
    to.lack(
        {{"load_in_8bit", false, "The weights are not quantized. policy.quantization nf4 takes less memory."},
         {"bnb_4bit_quant_type", "nf4", "The 4-bit type is nf4."}},
        prefix);
    to.drop({"attn_implementation", "trust_remote_code", "device_map", "use_cache", "use_safetensors",
             "low_cpu_mem_usage", "bnb_4bit_*", "use_bnb_nested_quant", "lora_task_type"},
            prefix);
}

// One of a foreign dataset's names as a part of data.train. Empty if it is neither here nor a hub name.
std::string data_part(const Translation& to, const std::string& name, const std::string& selector) {
    const std::string ending = selector.empty() ? "" : "#" + selector;
    if (const fs::path found = to.job().locate(name); !found.empty())
        return found.string() + (fs::is_directory(found) ? ending : "");
    if (const fs::path folder = to.job().locate(fs::path(name).parent_path() / ".");
        has_wildcards(name) && !folder.empty())
        return (folder / fs::path(name).filename()).lexically_normal();
    if (is_hub_address(name)) return name;
    const bool is_file = fs::path(name).has_extension() &&
                         name.find_first_of("0123456789", name.rfind('.')) == std::string::npos;
    return is_hub_name(name) && name.find('/') != std::string::npos && !is_file
               ? "hf://datasets/" + name + ending
               : "";
}

void import_data(Translation& to, const std::string& key, const std::string& setting,
                 const std::string& config, const std::string& split_key, std::string split) {
    if (const size_t cut = split.find_first_of("[+"); cut != std::string::npos) {
        to.note(split_key,
                fmt::format("Reins reads whole splits, so {} became {}.", split, split.substr(0, cut)));
        split.resize(cut);
    }
    Json parts = Json::array();
    // Iterating over a single value gives that value.
    for (const Json& name : to.take(key)) {
        parts.push_back(
            name.is_string()
                ? data_part(to, name, config.empty() ? split : fmt::format("{}/{}", config, split))
                : "");
        if (parts.back() != Json("")) continue;
        if (!to.is_overridden(setting))
            to.note(key,
                    fmt::format(
                        "{} was not found. Name it as {}: a path, or hf://datasets/OWNER/NAME#CONFIG/SPLIT.",
                        name.dump(), setting));
        return;
    }
    if (!parts.empty()) to.set(setting, parts.size() == 1 ? parts[0] : parts, key);
}

void import_dataset(Translation& to) {
    const std::string config = to.text("dataset_config");
    for (const char* key : {"query_dataset", "dataset_name"})
        import_data(to, key, "data.train", config, "dataset_train_split", to.text("dataset_train_split"));
    if (to.has("eval_dataset_name")) {
        import_data(to, "eval_dataset_name", "data.eval", to.text("eval_dataset_config"),
                    "eval_dataset_train_split", to.text("eval_dataset_train_split"));
    } else if (const Json train = to.setting("data.train"),
               when = to.job().settings.value("eval_strategy", Json());
               (when == "steps" || when == "epoch") && train.is_string() && !to.is_overridden("data.train") &&
               !fs::is_regular_file(train.get<std::string>())) {
        import_data(to, "dataset_name", "data.eval", config, "dataset_test_split",
                    to.text("dataset_test_split", "test"));
    }
    to.lack({{"dataset_test_split",
              to.setting("data.eval").is_null() ? Json("test") : to.take("dataset_test_split"),
              "Name the held-out rows as data.eval."}});
    if (to.has("input_length")) {
        to.carry({{"input_length.0", "data.first_tokens.min"}, {"input_length.1", "data.first_tokens.max"}});
        to.take("input_length");
    }
    to.drop({"dataset_streaming", "ignore_bias_buffers"});
}

}  // namespace

std::string foreign_model(const Translation& to, const std::string& name) {
    const fs::path folder = to.job().locate(name);
    return fs::is_directory(folder) ? folder.string() : name;
}

void import_peft(Translation& to, const std::string& section) {
    if (!to.has(section)) return;
    const std::string prefix = section + ".";
    if (const std::string kind = to.text(prefix + "peft_type", "LORA"); kind != "LORA") {
        to.refuse(prefix + "peft_type", fmt::format("Reins has no {} adapters.", kind), "Use LoRA.");
        return;
    }
    to.carry({{"r", "policy.lora.rank", 8},
              {"lora_alpha", "policy.lora.alpha", 8},
              {"modules_to_save", "policy.lora.modules_to_save"},
              {"ensure_weight_tying", "policy.lora.ensure_weight_tying"}},
             prefix);
    const std::string base = to.text(prefix + "base_model_name_or_path");
    if (!base.empty() && to.setting("policy.model").is_null())
        to.set("policy.model", foreign_model(to, base));
    import_lora_targets(to, prefix + "target_modules");
    import_lora_options(to, prefix);
    to.drop(
        {"task_type", "inference_mode", "fan_in_fan_out", "auto_mapping", "megatron_core", "peft_version"},
        prefix);
}

void import_model_and_data(Translation& to) {
    for (const char* key : {"model_name", "model_name_or_path"}) {
        if (const std::string name = to.text(key); !name.empty())
            to.set("policy.model", foreign_model(to, name));
    }
    for (const auto& [key, setting] : {std::pair{"ref_model", "policy.reference"},
                                       {"ref_model_name_or_path", "policy.reference"},
                                       {"adapter", "policy.adapter"}}) {
        if (const std::string name = to.text(key); !name.empty())
            to.set(setting, foreign_model(to, name), key);
    }
    for (const char* prefix : {"", "model_init_kwargs.", "model_init_kwargs.quantization_config.",
                               "quantization_config.", "model.model_extra_configs."})
        import_loading(to, prefix);
    import_model_config_lora(to);
    import_peft(to, "peft_config");
    import_dataset(to);
}

}  // namespace reins
