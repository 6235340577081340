#include "cli/import/foreign_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json/document_file.h"
#include "base/problem.h"
#include "cli/import/script.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

// The section that an entire file belongs in, or "" for a trainer's file.
std::string section_of_file(const Json& document) {
    const auto has_any = [&](std::initializer_list<const char*> keys) {
        return std::ranges::any_of(keys, [&](const char* key) { return document.contains(key); });
    };
    if (has_any({"compute_environment", "distributed_type", "deepspeed_config"})) return "accelerate";
    if (has_any({"zero_optimization", "train_micro_batch_size_per_gpu"})) return "deepspeed";
    return has_any({"peft_type"}) ? "peft_config" : "";
}

void merge_foreign(ForeignJob& job, Json& into, const Json& from, const std::string& prefix) {
    for (const auto& [name, value] : from.items()) {
        Json& old = into[name];
        if (old.is_object() && value.is_object()) {
            merge_foreign(job, old, value, prefix + name + ".");
            continue;
        }
        if (!old.is_null() && old != value)
            job.notes.push_back({prefix + name, "Set twice with different values. The later value is used."});
        old = value;
    }
}

void set_trainer_class(ForeignJob& job, const std::string& name) {
    if (!job.class_name.empty() && !name.empty() && name != job.class_name) {
        throw InputError("", fmt::format("The files describe two jobs, {} and {}.", job.class_name, name),
                         "Import one at a time.");
    }
    if (!name.empty()) job.class_name = name;
}

// Users often nest a script's objects under their class name or variable name.
void add_foreign_document(ForeignJob& job, const Json& document) {
    static const std::map<std::string, std::string> sections = {{"LoraConfig", "peft_config"},
                                                                {"lora_config", "peft_config"},
                                                                {"gen_kwargs", "generation_kwargs"},
                                                                {"generate_kwargs", "generation_kwargs"},
                                                                {"accelerate_config", "accelerate"}};
    static const std::vector<std::string> wrappers = {
        "config", "ppo_config", "grpo_config", "dpo_config", "model_args", "training_args", "script_args"};
    for (const auto& [name, value] : document.items()) {
        const bool is_section = value.is_object() && sections.contains(name);
        const bool is_class = value.is_object() && !is_section && name.ends_with("Config");
        if (is_class && name != "ModelConfig") set_trainer_class(job, name);
        if (is_class || (value.is_object() && std::ranges::find(wrappers, name) != wrappers.end())) {
            add_foreign_document(job, value);
        } else {
            merge_foreign(job, job.settings, Json::object({{is_section ? sections.at(name) : name, value}}),
                          "");
        }
    }
}

Json read_foreign_file(const fs::path& file) {
    Json document = read_document(file);
    if (!document.is_object() || document.empty()) {
        throw InputError("", file.string() + " holds no settings.",
                         "Pass a trainer's configuration as JSON, YAML or a Python script.");
    }
    if (find_value(document, "policy.model") != nullptr)
        throw InputError("", file.string() + " is a Reins configuration already.",
                         "Pass it to `reins train`.");
    return document;
}

// The settings of the Accelerate configs that ship with TRL, by name. Null for any other name.
Json named_launch(const std::string& name) {
    if (name == "single_gpu") return {{"distributed_type", "NO"}, {"mixed_precision", "bf16"}};
    Json launch = {{"num_processes", 8}, {"mixed_precision", "bf16"}};
    if (name == "zero1" || name == "zero2" || name == "zero3") {
        launch["deepspeed_config"]["zero_stage"] = name.back() - '0';
    } else if (name == "fsdp1" || name == "fsdp2") {
        launch["distributed_type"] = "FSDP";
    } else if (name != "multi_gpu") {
        return nullptr;
    }
    return launch;
}

// Loads the file that `path` names into `section`, unless that section is already set.
void follow_reference(ForeignJob& job, const std::string& key, const Json& path, const std::string& section) {
    if (!path.is_string() || job.settings.contains(section)) return;
    if (const fs::path file = job.locate(path.get<std::string>()); !file.empty()) {
        job.settings[section] = read_foreign_file(file);
        job.files.push_back(file);
    } else if (const Json launch = named_launch(path.get<std::string>()); !launch.is_null()) {
        job.settings[section] = launch;
    } else {
        job.notes.push_back(
            {key, fmt::format("{} was not found, so its settings are missing. Pass it as another FILE.",
                              path.get<std::string>())});
    }
}

}  // namespace

fs::path ForeignJob::locate(const std::string& path) const {
    std::vector<fs::path> candidates = {fs::current_path() / path};
    for (const fs::path& file : files) {
        candidates.push_back(file.parent_path() / path);
        // Such paths are often relative to the project root, one level above the config folder.
        candidates.push_back(file.parent_path().parent_path() / path);
    }
    std::error_code ignored;
    const auto found =
        std::ranges::find_if(candidates, [&](const fs::path& at) { return fs::exists(at, ignored); });
    return path.empty() || found == candidates.end() ? fs::path() : found->lexically_normal();
}

PythonName ForeignJob::locate_python(const std::string& reference) const {
    if (const size_t at = reference.rfind(".py:"); at != std::string::npos)
        return {locate(reference.substr(0, at + 3)), reference.substr(at + 4)};
    const size_t dot = reference.rfind('.');
    if (dot == std::string::npos) return {{}, reference};
    std::string path = reference.substr(0, dot);
    std::ranges::replace(path, '.', '/');
    return {locate(path + ".py"), reference.substr(dot + 1)};
}

ForeignJob read_foreign_job(const std::vector<std::string>& files) {
    ForeignJob job;
    Json deepspeed_path;
    for (const std::string& name : files) {
        Json document;
        if (fs::path(name).extension() == ".py") {
            const Json script = read_script(name);
            set_trainer_class(job, script.at("class"));
            for (const auto& [key, message] : script.at("notes").items()) job.notes.push_back({key, message});
            document = script.at("settings");
        } else {
            document = read_foreign_file(name);
            if (const std::string section = section_of_file(document); !section.empty())
                document = Json::object({{section, document}});
        }
        job.files.push_back(fs::absolute(name).lexically_normal());
        if (document.contains("deepspeed") && !document["deepspeed"].is_object()) {
            deepspeed_path = document["deepspeed"];
            document.erase("deepspeed");
        }
        add_foreign_document(job, document);
    }
    follow_reference(job, "accelerate_config", job.settings.value("accelerate_config", Json()), "accelerate");
    job.settings.erase("accelerate_config");
    follow_reference(job, "deepspeed", deepspeed_path, "deepspeed");
    const std::string nested = "accelerate.deepspeed_config.deepspeed_config_file";
    if (const Json* path = find_value(job.settings, nested))
        follow_reference(job, nested, Json(*path), "deepspeed");
    return job;
}

}  // namespace reins
