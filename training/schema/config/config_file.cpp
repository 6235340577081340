#include "schema/config/config_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "base/json/document_file.h"
#include "base/json/json_limits.h"
#include "schema/config/assignment.h"
#include "schema/config/eval_sets.h"
#include "schema/config/migration.h"
#include "schema/hosts/host_paths.h"
#include "schema/settings/settings.h"
#include "schema/specs/reward_spec.h"

namespace reins {
namespace {

// Makes the paths at and below `key` absolute. A model name counts as a path if it looks like one.
void make_paths_absolute(Json& document, const std::string& key, const fs::path& base) {
    visit_paths(document, key, [&](Json& value, const Setting& setting) {
        const auto text = value.get<std::string>();
        if (text.starts_with("hf://") || text.starts_with(kHostPrefix)) return;
        const fs::path path = base / expand_home(text);
        std::error_code ignored;
        // A run's folder may be followed by @STEP.
        const bool is_folder = text.starts_with('.') || text.starts_with("~/") ||
                               fs::is_directory(path, ignored) ||
                               (text.find('@', 1) != std::string::npos &&
                                fs::is_directory(base / text.substr(0, text.rfind('@')), ignored));
        const bool is_file = !setting.is(kOrText) ||
                             (text.find('{') == std::string::npos &&
                              (text.find('/') != std::string::npos || fs::is_regular_file(path, ignored)));
        if (!text.empty() && (setting.type == SettingType::File ? is_file : is_folder))
            value = path.lexically_normal().string();
    });
}

std::vector<std::string> key_parts(const std::string& key) {
    std::vector<std::string> parts(1);
    for (const char c : key) {
        if (c == '.' || c == '[') {
            parts.emplace_back();
        } else if (c != ']') {
            parts.back() += c;
        }
    }
    return parts;
}

std::optional<size_t> as_index(const std::string& part) {
    size_t index = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), index);
    return error == std::errc() && end == part.data() + part.size() ? std::optional(index) : std::nullopt;
}

// Converts "rewards.0.model" to the settings table's form, "rewards[].model".
std::string to_table_key(const std::string& key) {
    std::string table_key;
    for (const std::string& part : key_parts(key))
        table_key += as_index(part) && table_key != "eval.sets" ? "[]"
                     : table_key.empty()                        ? part
                                                                : "." + part;
    return table_key;
}

// Lets --set address the fields of an eval set that is written as just its file, or whose name is a number.
void expand_eval_set(Json& document, const std::string& key) {
    if (!key.starts_with(kEvalSetPrefix)) return;
    if (const Json* sets = find_value(document, "eval.sets"); sets == nullptr || sets->is_null())
        set_value(document, "eval.sets", Json::object());
    const std::string set_key = key.substr(0, key.find('.', kEvalSetPrefix.size()));
    if (const Json* set = find_value(document, set_key);
        set != nullptr && (set->is_string() || set->is_array()))
        set_value(document, set_key, {{"data", *set}});
}

// `message` is the error if there is no such preset.
fs::path preset_file(const std::string& name, const std::string& key, const std::string& message) {
    std::vector<std::string> names;
    for (const Preset& preset : presets()) names.push_back(preset.name);
    if (std::ranges::find(names, name) != names.end())
        return resource_folder() / "presets" / (name + ".json");
    const std::string closest = nearest(name, names);
    throw InputError(key, message,
                     closest.empty() ? fmt::format("The presets are: {}.", fmt::join(names, ", "))
                                     : fmt::format("Did you mean {}?", closest));
}

std::optional<std::string> preset_of_policy(const Json& document) {
    constexpr std::string_view prefix = "preset:";
    const Json* model = find_value(document, "policy.model");
    if (model == nullptr || !model->is_string() || !model->get<std::string>().starts_with(prefix))
        return std::nullopt;
    return model->get<std::string>().substr(prefix.size());
}

}  // namespace

std::vector<Preset> presets() {
    std::vector<Preset> all;
    for (const Json& entry : read_json_file(resource_folder() / "presets.json")) {
        all.push_back({entry.at("name"), entry.at("title"), entry.at("teaches"),
                       entry.at("download_mb").get<std::map<std::string, int64_t>>()});
    }
    return all;
}

Json load_config(const std::string& file_or_preset) {
    fs::path file = file_or_preset;
    std::error_code ignored;
    if (!fs::exists(file, ignored) || fs::is_directory(file, ignored)) {
        file =
            preset_file(file_or_preset, "",
                        fmt::format("\"{}\" is neither a configuration file nor a preset.", file_or_preset));
    }
    Json document = read_document(file);
    if (!document.is_object()) {
        throw InputError("", file.string() + " contains no settings.",
                         "Write an object with at least policy.model, data.train and rewards.");
    }
    const fs::path folder = fs::absolute(file).parent_path();
    if (const std::optional<RunFolder> run = run_of_config(file))
        document = migrated_config(std::move(document), *run);
    make_paths_absolute(document, "", folder);
    return document;
}

std::optional<Json> first_stage(const Json& document) {
    const std::optional<std::string> name = preset_of_policy(document);
    if (!name) return std::nullopt;
    Json stage =
        load_config(preset_file(*name, "policy.model", fmt::format("\"{}\" is not a preset.", *name)));
    if (preset_of_policy(stage)) {
        throw InputError("policy.model", fmt::format("The preset {} has a first stage of its own.", *name),
                         "Train it, and use its run as the model.");
    }
    for (const char* key : {"seed", "devices"}) {
        if (document.contains(key)) stage[key] = document.at(key);
    }
    return stage;
}

const Json* find_value(const Json& document, const std::string& key) {
    const Json* at = &document;
    for (const std::string& part : key_parts(key)) {
        const auto index = as_index(part);
        if (at->is_array() && index && *index < at->size()) {
            at = &(*at)[*index];
        } else if (at->is_object() && at->contains(part)) {
            at = &(*at)[part];
        } else {
            return nullptr;
        }
    }
    return at;
}

void set_value(Json& document, const std::string& key, Json value) {
    Json* at = &document;
    for (const std::string& part : key_parts(key)) {
        const auto index = as_index(part);
        if (index && at->is_null()) *at = Json::array();
        if (at->is_array()) {
            if (!index || *index > at->size()) {
                throw InputError(
                    key, fmt::format("\"{}\" is not a valid index for a list of {}.", part, at->size()),
                    "Use the item's index, counted from 0, as in rewards.0.weight.");
            }
            at = &(*at)[*index];
        } else if (at->is_object() || at->is_null()) {
            at = &(*at)[part];
        } else {
            throw InputError(key,
                             fmt::format("Cannot set \"{}\" inside a value that is not a section.", part),
                             "Check the key.");
        }
    }
    *at = std::move(value);
}

Assignment parse_assignment(const std::string& assignment) {
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos || equals == 0) {
        throw InputError("", fmt::format("--set {} is not of the form KEY=VALUE.", assignment),
                         "Write it as in --set batch.prompts=32.");
    }
    const std::string key = assignment.substr(0, equals);
    const std::string text = assignment.substr(equals + 1);
    Json value = json_or_discarded(text);
    const Setting* setting = find_setting(run_key_for(to_table_key(key)));
    const auto has_type = [&](SettingType type) { return setting != nullptr && setting->type == type; };
    // A shell strips the quotes from name="123", and JSON has no ".5".
    if (has_type(SettingType::String) && (value.is_number() || value.is_object())) value = text;
    if (value.is_discarded()) value = has_type(SettingType::Number) ? number_or_string(text) : Json(text);
    // The shell strips the quotes from data.train=["a.jsonl","b.jsonl"].
    const bool is_name_list =
        setting != nullptr && (setting->is(kData) || setting->key == "data.extra_columns");
    if (const auto items = is_name_list && value.is_string() ? parse_swept_list(text) : std::nullopt) {
        value = Json::array();
        for (const SweptValue& item : *items) value.push_back(item.text);
    }
    std::string path_key = to_table_key(key);
    if (path_key.ends_with("[]") && value.is_string()) path_key.resize(path_key.size() - 2);
    make_paths_absolute(value, path_key, fs::current_path());
    return {key, path_key, std::move(value)};
}

std::optional<std::vector<SweptValue>> parse_swept_list(const std::string& list) {
    std::vector<SweptValue> values;
    if (const Json parsed = json_or_discarded(list); parsed.is_array()) {
        for (const Json& value : parsed) values.push_back({value.dump(), value});
        return values;
    }
    if (!list.starts_with('[') || list.find_first_of("[]{}\"'", 1) != list.size() - 1 || !list.ends_with(']'))
        return std::nullopt;
    std::istringstream stream(list.substr(1, list.size() - 2) + ",");
    for (std::string item; std::getline(stream, item, ',');) {
        const size_t first = item.find_first_not_of(' ');
        if (first == std::string::npos) return std::nullopt;
        item = item.substr(first, item.find_last_not_of(' ') - first + 1);
        const Json value = json_or_discarded(item);
        values.push_back({item, value.is_discarded() ? Json(item) : value});
    }
    return values;
}

void apply_assignment(Json& document, const std::string& assignment) {
    Assignment parsed = parse_assignment(assignment);
    expand_eval_set(document, parsed.key);
    set_value(document, parsed.key, std::move(parsed.value));
}

}  // namespace reins
