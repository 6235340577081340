#include "app/config_draft.h"

#include "app/field_text.h"
#include "contract/config.h"

namespace reins::app {
namespace {

constexpr std::string_view kAlgorithmKey = "algorithm.name";

// "rewards[1]." for a reward's field, else empty.
std::string reward_prefix(const std::string& key) {
    return key.starts_with("rewards[") ? key.substr(0, key.find('.') + 1) : "";
}

Json first_reward() {
    return {{"type", find_setting("rewards[].type")->choices.front()}};
}

}  // namespace

ConfigDraft::ConfigDraft(QObject* parent) : QObject(parent) {
    replace({{"version", kConfigVersion}});
    add_reward();
}

Json ConfigDraft::value(const std::string& key) const {
    if (const Json* given = find_value(document_, key)) return *given;
    const Setting* setting = find_setting(key);
    return setting != nullptr ? setting->fallback_for(algorithm()) : Json();
}

std::string ConfigDraft::algorithm() const {
    const Setting& chooser = *find_setting(kAlgorithmKey);
    const Json* given = find_value(document_, chooser.key);
    return (given != nullptr && chooser.accepts(*given) ? *given : chooser.fallback).get<std::string>();
}

bool ConfigDraft::takes_rewards() const {
    return !is_offline(algorithm());
}

bool ConfigDraft::applies(const std::string& key) const {
    const Setting* setting = find_setting(key);
    if (setting == nullptr) return false;
    if (const Setting* group = setting->group();
        group != nullptr && !(applies(group->key) && value(group->key).is_object()))
        return false;
    const std::string prefix = reward_prefix(key);
    if (prefix.empty()) return setting->applies_to(algorithm());
    const Json type = value(prefix + "type");
    return takes_rewards() && setting->applies_to(type.is_string() ? type.get<std::string>() : "");
}

int ConfigDraft::reward_count() const {
    const Json* rewards = find_value(document_, "rewards");
    return rewards != nullptr && rewards->is_array() ? static_cast<int>(rewards->size()) : 0;
}

void ConfigDraft::replace(Json document) {
    document_ = std::move(document);
    switched_off_.clear();
    put_aside_.clear();
    settle(true);
}

void ConfigDraft::set(const std::string& key, const std::optional<Json>& value) {
    const bool is_type = key != "type" && key == reward_prefix(key) + "type";
    // Mending a misspelt type is no change of type.
    const bool is_new_type =
        is_type && find_setting(key)->accepts(this->value(key)) && value.value_or(Json()) != this->value(key);
    value ? put(key, *value) : erase(key);
    if (is_type) drop_inapplicable(reward_prefix(key), is_new_type);
    if (key == kAlgorithmKey) fit_to_algorithm();
    const Setting* setting = find_setting(key);
    settle(is_type || key == kAlgorithmKey || key == "rewards" ||
           (setting != nullptr && setting->type == SettingType::Group));
}

void ConfigDraft::put(const std::string& key, const Json& value) {
    // An opened file may have a single value where this key's section belongs.
    for (size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
        const Json* section = find_value(document_, key.substr(0, dot));
        if (section != nullptr && !section->is_object()) set_value(document_, key.substr(0, dot), nullptr);
    }
    set_value(document_, key, value);
}

void ConfigDraft::fit_to_algorithm() {
    const auto fit = [this](const std::string& key, bool wanted) {
        if (const Json* given = find_value(document_, key); given != nullptr && !wanted) {
            put_aside_[key] = *given;
            erase(key);
        } else if (wanted && put_aside_.contains(key)) {
            put(key, put_aside_.extract(key).mapped());
        }
    };
    for (const Setting& setting : settings()) {
        if (!setting.key.starts_with(kRewardPrefix)) fit(setting.key, setting.applies_to(algorithm()));
    }
    fit("rewards", takes_rewards());
    if (takes_rewards() && reward_count() == 0) document_["rewards"] = Json::array({first_reward()});
}

void ConfigDraft::switch_group(const std::string& key, bool on) {
    if (const Json held = value(key); held.is_object()) switched_off_[key] = held;
    set(key, on ? switched_off_.try_emplace(key, Json::object()).first->second : Json());
}

// Tries each dot as the border between section and name, since an unknown name may itself hold dots.
void ConfigDraft::erase(const std::string& key) {
    if (document_.erase(key) > 0) return;
    for (size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
        const Json* section = find_value(document_, key.substr(0, dot));
        if (section == nullptr || !section->contains(key.substr(dot + 1))) continue;
        Json rest = *section;
        rest.erase(key.substr(dot + 1));
        return set_value(document_, key.substr(0, dot), std::move(rest));
    }
}

// Types share keys but not their meaning: a length's target is no classifier's, nor its model a judge's.
void ConfigDraft::drop_inapplicable(const std::string& prefix, bool is_new_type) {
    for (const Setting& setting : settings()) {
        if (!setting.key.starts_with(kRewardPrefix)) continue;
        const std::string key = prefix + setting.key.substr(kRewardPrefix.size());
        if (!setting.only_for.empty() && (is_new_type || !applies(key))) erase(key);
    }
}

void ConfigDraft::add_reward() {
    if (reward_count() == 0) document_["rewards"] = Json::array();
    document_["rewards"].push_back(first_reward());
    settle(true);
}

void ConfigDraft::remove_reward(int index) {
    if (index >= reward_count()) return;
    document_["rewards"].erase(static_cast<size_t>(index));
    settle(true);
}

void ConfigDraft::settle(bool reshape) {
    resolved_ = resolve_config(document_);
    for (Problem& problem : resolved_.problems) {
        const Setting* setting = find_setting(problem.key);
        if (setting == nullptr || setting->type != SettingType::Object) continue;
        const Json typed = value(problem.key);
        const std::string flaw = typed.is_string() ? flaw_in_object(typed.get<std::string>()) : "";
        if (!flaw.empty())
            problem = {problem.key, flaw, R"(Write it as in {"name": "text", "list": [1, 2]}.)"};
    }
    if (reshape) emit reshaped();
    emit changed();
}

std::string reward_key(const Setting& setting, int index) {
    return "rewards[" + std::to_string(index) + "]." + setting.key.substr(kRewardPrefix.size());
}

void save_config(Json document, const fs::path& file) {
    for (const std::string section : {"policy", "data", "generation", "rewards", "algorithm", "eval"}) {
        if (document.contains(section))
            apply_assignment(document, section + "=" += to_line(document[section]));
    }
    write_file_atomically(file, to_pretty(document));
}

}  // namespace reins::app
