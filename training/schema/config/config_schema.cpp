#include "schema/config/config_schema.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "schema/config/config.h"
#include "schema/config/eval_sets.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

Json closed_object() {
    return {{"type", "object"}, {"additionalProperties", false}, {"properties", Json::object()}};
}

Json text_schema() {
    return {{"type", "string"}, {"minLength", 1}};
}

Json data_schema() {
    return {{"type", Json::array({"string", "array"})},
            {"minLength", 1},
            {"items", text_schema()},
            {"minItems", 1}};
}

Json number_schema(const Setting& setting, bool whole) {
    const auto bound = [](double value) {
        return value == std::floor(value) ? Json(static_cast<int64_t>(value)) : Json(value);
    };
    Json schema = {{"type", whole ? "integer" : "number"}};
    if (setting.min) schema[setting.is(kAboveMin) ? "exclusiveMinimum" : "minimum"] = bound(*setting.min);
    if (setting.max || whole) schema["maximum"] = bound(setting.max.value_or(INT32_MAX));
    if (setting.key == "version") schema["maximum"] = kConfigVersion;
    return schema;
}

Json type_schema(const Setting& setting) {
    if (setting.is(kData)) return data_schema();
    switch (setting.type) {
        case SettingType::Flag:
            return {{"type", "boolean"}};
        case SettingType::Integer:
        case SettingType::Number:
            return number_schema(setting, setting.type == SettingType::Integer);
        case SettingType::Text:
        case SettingType::File:
        case SettingType::Model:
            return text_schema();
        case SettingType::Choice:
            return {{"enum", setting.choices}};
        case SettingType::TextList:
            return {{"type", "array"}, {"items", text_schema()}};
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
    for (const auto& [algorithm, value] : setting.fallbacks.items())
        text += fmt::format(" The default for {} is {}.", algorithm, value.dump());
    return text;
}

Json setting_schema(const Setting& setting) {
    Json own = type_schema(setting);
    Json words = Json::array();
    if (setting.type == SettingType::TextList) words = setting.choices;
    if (setting.is(kAuto)) words.push_back("auto");
    if (setting.is(kNullable) && !setting.is(kRequired)) {
        // Editors complete a plain list of types better than alternatives.
        if (own.contains("enum")) {
            own["enum"].push_back(nullptr);
        } else if (own["type"].is_array()) {
            own["type"].push_back("null");
        } else {
            own["type"] = Json::array({own["type"], "null"});
        }
    }
    Json schema = {{"title", setting.label}, {"description", schema_description(setting)}};
    schema.update(words.empty() ? own : Json{{"anyOf", Json::array({own, {{"enum", words}}})}});
    if (setting.type == SettingType::Text && !setting.choices.empty()) schema["examples"] = setting.choices;
    if (!setting.is(kRequired)) schema["default"] = setting.fallback;
    return schema;
}

// `key` is dotted, and starts inside `section`.
void add_to_schema(Json& section, std::string_view key, const Setting& setting) {
    const size_t dot = key.find('.');
    const std::string name(key.substr(0, dot));
    // A group may be left out whole.
    const bool is_needed_here =
        setting.group() == nullptr ? setting.only_for.empty() : dot == std::string_view::npos;
    if (setting.is(kRequired) && is_needed_here) {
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

Json having(const std::string& name, const Json& schema) {
    return {{"properties", Json::object({{name, schema}})}, {"required", Json::array({name})}};
}

// The fields that each type needs, and those that it has no use for.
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
        conditions.push_back({{"if", having("type", {{"const", type}})}, {"then", then}});
    }
    return conditions;
}

// Its fields refer to the run's settings that they stand in for.
Json eval_set_schema() {
    Json set = closed_object();
    for (const std::string& field : eval_set_fields()) {
        std::string pointer = "#/properties/";
        for (const char letter : run_setting_for(fmt::format("{}any.{}", kEvalSetPrefix, field)))
            pointer += letter == '.' ? std::string("/properties/") : std::string(1, letter);
        set["properties"][field] = {{"$ref", pointer}};
    }
    const Json nothing = {{"type", "null"}};
    Json& generation = set["properties"]["generation"];
    generation = {{"anyOf", Json::array({generation, nothing})}};
    set["properties"]["data"] = data_schema();
    set["required"] = Json::array({"data"});
    return {{"anyOf", Json::array({data_schema(), set, nothing})}};
}

}  // namespace

Json config_schema() {
    Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                   {"title", "Reins configuration"},
                   {"description", "The output of `reins reference schema`. `reins check` finds more."}};
    schema.update(closed_object());
    schema["properties"]["$schema"] = {{"description", "This schema's path, for editors."},
                                       {"type", "string"}};
    Json reward = closed_object();
    for (const Setting& setting : settings()) {
        const bool of_reward = setting.key.starts_with(kRewardPrefix);
        add_to_schema(of_reward ? reward : schema,
                      std::string_view(setting.key).substr(of_reward ? kRewardPrefix.size() : 0), setting);
    }
    reward["allOf"] = reward_conditions();
    schema["properties"]["rewards"] = {{"description", "The rewards, whose weighted sum is learned from."},
                                       {"type", Json::array({"array", "null"})},
                                       {"items", reward}};
    schema["properties"]["eval"]["properties"]["sets"]["additionalProperties"] = eval_set_schema();

    Json offline = Json::array();
    for (const std::string& name : find_setting("algorithm.name")->choices) {
        if (is_offline(name)) offline.push_back(name);
    }
    schema["if"] = having("algorithm", having("name", {{"enum", offline}}));
    schema["else"] = having("rewards", {{"type", "array"}, {"minItems", 1}});
    return schema;
}

}  // namespace reins
