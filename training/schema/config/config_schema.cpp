#include "schema/config/config_schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "schema/config/config.h"
#include "schema/config/eval_sets.h"
#include "schema/config/sweep_file.h"
#include "schema/settings/settings.h"
#include "schema/specs/algorithm_spec.h"

namespace reins {
namespace {

Json closed_object() {
    return {{"type", "object"}, {"additionalProperties", false}, {"properties", Json::object()}};
}

Json string_schema() {
    return {{"type", "string"}, {"minLength", 1}};
}

Json data_schema() {
    return {{"type", Json::array({"string", "array"})},
            {"minLength", 1},
            {"items", string_schema()},
            {"minItems", 1}};
}

Json number_schema(const Setting& setting, bool is_integer) {
    const auto bound = [](double value) {
        return value == std::floor(value) ? Json(static_cast<int64_t>(value)) : Json(value);
    };
    Json schema = {{"type", is_integer ? "integer" : "number"}};
    if (setting.min) schema[setting.is(kAboveMin) ? "exclusiveMinimum" : "minimum"] = bound(*setting.min);
    if (setting.max || is_integer) schema["maximum"] = bound(setting.max.value_or(INT32_MAX));
    if (setting.key == "version") schema["maximum"] = kConfigVersion;
    return schema;
}

Json type_schema(const Setting& setting) {
    if (setting.is(kData)) return data_schema();
    switch (setting.type) {
        case SettingType::Boolean:
            return {{"type", "boolean"}};
        case SettingType::Integer:
        case SettingType::Number:
            return number_schema(setting, setting.type == SettingType::Integer);
        case SettingType::String:
        case SettingType::File:
        case SettingType::Model:
            return string_schema();
        case SettingType::Choice:
            return {{"enum", setting.choices}};
        case SettingType::StringList:
            return {{"type", "array"}, {"items", string_schema()}};
        case SettingType::IntegerList:
            return {{"type", "array"}, {"items", number_schema(setting, true)}};
        case SettingType::Object:
            return {{"type", "object"}};
        case SettingType::Group:
            break;
    }
    return closed_object();
}

std::string schema_description(const Setting& setting) {
    std::string text = setting.help;
    if (!setting.unit.empty()) text += fmt::format(" Unit: {}.", setting.unit);
    if (!setting.only_for.empty()) text += fmt::format(" For {}.", fmt::join(setting.only_for, ", "));
    for (const auto& [algorithm, value] : setting.algorithm_defaults.items())
        text += fmt::format(" The default for {} is {}.", algorithm, value.dump());
    return text;
}

Json value_or_sweep(const Json& value) {
    const Json sweep = {{"type", "array"}, {"items", value}, {"minItems", 1}, {"uniqueItems", true}};
    return {{"anyOf", Json::array({value, sweep})}};
}

// An environment may stand in for data.train.
bool is_always_required(const Setting& setting) {
    return setting.is(kRequired) && setting.key != "data.train";
}

Json setting_schema(const Setting& setting) {
    Json own = type_schema(setting);
    Json keywords = Json::array();
    if (setting.type == SettingType::StringList) keywords = setting.choices;
    if (setting.is(kAuto)) keywords.push_back("auto");
    if ((setting.is(kNullable) || setting.is(kRequired)) && !is_always_required(setting)) {
        // Editors autocomplete a plain list of types better than anyOf.
        if (own.contains("enum")) {
            own["enum"].push_back(nullptr);
        } else if (own["type"].is_array()) {
            own["type"].push_back("null");
        } else {
            own["type"] = Json::array({own["type"], "null"});
        }
    }
    Json schema = {{"title", setting.label}, {"description", schema_description(setting)}};
    const Json value = keywords.empty() ? own : Json{{"anyOf", Json::array({own, {{"enum", keywords}}})}};
    schema.update(can_be_swept(setting) ? value_or_sweep(value) : value);
    if (setting.type == SettingType::String && !setting.choices.empty()) schema["examples"] = setting.choices;
    if (!setting.is(kRequired)) schema["default"] = setting.default_value;
    return schema;
}

// `key` is dotted, and relative to `section`.
void add_to_schema(Json& section, std::string_view key, const Setting& setting) {
    const size_t dot = key.find('.');
    const std::string name(key.substr(0, dot));
    // A whole group may be omitted.
    const bool is_needed_here =
        setting.group() == nullptr ? setting.only_for.empty() : dot == std::string_view::npos;
    if (is_always_required(setting) && is_needed_here) {
        Json& required = section["required"];
        if (std::find(required.begin(), required.end(), Json(name)) == required.end())
            required.push_back(name);
    }
    Json& own = section["properties"][name];
    if (dot == std::string_view::npos) {
        own = setting_schema(setting);
        return;
    }
    if (own.is_null()) own = closed_object();
    add_to_schema(own, key.substr(dot + 1), setting);
}

Json with_required_property(const std::string& name, const Json& schema) {
    return {{"properties", Json::object({{name, schema}})}, {"required", Json::array({name})}};
}

// The fields that each reward type requires, and those that it forbids.
Json reward_conditions() {
    Json conditions = Json::array();
    for (const std::string& type : find_setting("rewards[].type")->choices) {
        Json then = {{"properties", Json::object()}};
        for (const Setting& setting : settings()) {
            if (!setting.key.starts_with(kRewardPrefix) || setting.only_for.empty()) continue;
            const std::string field = setting.key.substr(kRewardPrefix.size());
            if (!setting.applies_to(type)) then["properties"][field] = false;
            if (setting.applies_to(type) && setting.is(kRequired)) then["required"].push_back(field);
        }
        conditions.push_back({{"if", with_required_property("type", {{"const", type}})}, {"then", then}});
    }
    return conditions;
}

// An eval set's fields refer to the run settings that they override.
Json eval_set_schema() {
    Json set = closed_object();
    for (const std::string& field : eval_set_fields()) {
        std::string pointer = "#/properties/";
        for (const char letter : run_key_for(fmt::format("{}any.{}", kEvalSetPrefix, field)))
            pointer += letter == '.' ? std::string("/properties/") : std::string(1, letter);
        set["properties"][field] = {{"$ref", pointer}};
    }
    const Json null_schema = {{"type", "null"}};
    Json& generation = set["properties"]["generation"];
    generation = {{"anyOf", Json::array({generation, null_schema})}};
    set["properties"]["data"] = data_schema();
    set["required"] = Json::array({"data"});
    return {{"anyOf", Json::array({data_schema(), set, null_schema})}};
}

}  // namespace

Json config_schema() {
    Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                   {"title", "Reins configuration"},
                   {"description",
                    "The output of `reins reference schema`. A list in place of a single value makes "
                    "a sweep. `reins check` checks more."}};
    schema.update(closed_object());
    schema["properties"]["$schema"] = {{"description", "This schema's path, for editors."},
                                       {"type", "string"}};
    Json reward = closed_object();
    for (const Setting& setting : settings()) {
        const bool is_reward_field = setting.key.starts_with(kRewardPrefix);
        add_to_schema(is_reward_field ? reward : schema,
                      std::string_view(setting.key).substr(is_reward_field ? kRewardPrefix.size() : 0),
                      setting);
    }
    reward["allOf"] = reward_conditions();
    schema["properties"]["rewards"] = {{"description", "The rewards. Training maximizes their weighted sum."},
                                       {"type", Json::array({"array", "null"})},
                                       {"items", reward}};
    schema["properties"]["eval"]["properties"]["sets"]["additionalProperties"] = eval_set_schema();

    const Json offline = algorithms_where(&AlgorithmSpec::is_offline);
    schema["if"] = with_required_property(
        "algorithm", with_required_property("name", value_or_sweep({{"enum", offline}})));
    const auto in_environment = [](const char* name) {
        Json environment = with_required_property(name, {{"type", Json::array({"string", "array"})}});
        environment["type"] = "object";
        return with_required_property("environment", environment);
    };
    const auto both = [](const Json& one, const Json& other) {
        return Json{{"allOf", Json::array({one, other})}};
    };
    const Json rewards = with_required_property("rewards", {{"type", "array"}, {"minItems", 1}});
    const Json data = with_required_property("data", with_required_property("train", data_schema()));
    schema["then"] = data;
    schema["else"]["anyOf"] =
        Json::array({both(data, rewards), both(data, in_environment("agent")), in_environment("factory")});
    return schema;
}

}  // namespace reins
