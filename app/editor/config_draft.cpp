#include "app/editor/config_draft.h"

#include <cctype>

#include "app/editor/field_text.h"
#include "schema/config/config.h"
#include "schema/config/eval_sets.h"

namespace reins::app {
namespace {

constexpr std::string_view kAlgorithmKey = "algorithm.name";
constexpr size_t kMostUndoSteps = 500;

// "rewards[1]." for a reward's field, else empty.
std::string reward_prefix(const std::string& key) {
    return key.starts_with("rewards[") ? key.substr(0, key.find('.') + 1) : "";
}

Json first_reward() {
    return {{"type", find_setting("rewards[].type")->choices.front()}};
}

bool is_sweep(const Setting* setting, const Json* given) {
    return setting != nullptr && given != nullptr && given->is_array() && can_be_swept(*setting) &&
           !setting->accepts(*given);
}

// Null if the key is not given.
const Json* first_value(const Json& document, const std::string& key) {
    const Json* given = find_value(document, key);
    if (!is_sweep(find_setting(key), given)) return given;
    return given->empty() ? nullptr : &given->front();
}

}  // namespace

bool can_be_swept(const Setting& setting) {
    using enum SettingType;
    const bool is_single = setting.type != TextList && setting.type != IntegerList &&
                           setting.type != Object && setting.type != Group;
    return is_single && !setting.is(kHidden) && setting.key != "name" && setting.key != "rewards[].type";
}

ConfigDraft::ConfigDraft(QObject* parent) : QObject(parent) {
    replace({{"version", kConfigVersion}, {"rewards", Json::array({first_reward()})}});
    past_.clear();
}

int64_t ConfigDraft::sweep_size() const {
    constexpr int64_t countless = 1'000'000'000;
    int64_t runs = 1;
    for (const Json& values : sweep_) runs = std::min(runs * static_cast<int64_t>(values.size()), countless);
    return runs;
}

Json ConfigDraft::value(const std::string& key) const {
    if (const Json* given = first_value(now_.document, key)) return *given;
    const Setting* setting = find_setting(key);
    return setting != nullptr ? setting->fallback_for(algorithm()) : Json();
}

bool ConfigDraft::differs_from_default(const std::string& key) const {
    const Json* given = find_value(now_.document, key);
    return given != nullptr && *given != find_setting(key)->fallback_for(algorithm());
}

std::string ConfigDraft::algorithm() const {
    const Setting& chooser = *find_setting(kAlgorithmKey);
    const Json* given = first_value(now_.document, chooser.key);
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
    const Json* rewards = find_value(now_.document, "rewards");
    return rewards != nullptr && rewards->is_array() ? static_cast<int>(rewards->size()) : 0;
}

void ConfigDraft::set_host(const Host& host) {
    if (std::exchange(host_, host) != host) emit changed();
}

void ConfigDraft::replace(Json document, const QString& origin) {
    now_ = {.document = std::move(document), .origin = origin};
    commit(true);
}

void ConfigDraft::rewrite(Json document) {
    now_.document = std::move(document);
    commit(true, "the whole document");
}

void ConfigDraft::set(const std::string& key, const std::optional<Json>& value) {
    using enum SettingType;
    const Setting* setting = find_setting(key);
    const bool is_picked =
        setting == nullptr || setting->type == Choice || setting->type == Flag || setting->type == Group;
    const bool is_typed = !is_picked || (value && value->is_array());
    commit(change(key, value), is_typed ? key : "");
}

void ConfigDraft::apply(const Json& changes) {
    for (const auto& [key, value] : changes.items()) {
        const Setting* setting = find_setting(key);
        if (value.is_null() && (setting == nullptr || !setting->is(kNullable))) {
            change(key, std::nullopt);
        } else if (key.starts_with(kEvalSetPrefix)) {
            apply_assignment(now_.document,
                             key + "=" += to_line(value));  // a set may be given as its file alone
        } else {
            change(key, std::make_optional<Json>(value));
        }
    }
    commit(true);
}

void ConfigDraft::reset(const std::string& key) {
    change(key, std::nullopt);
    commit(true);
}

bool ConfigDraft::change(const std::string& key, const std::optional<Json>& value) {
    const bool is_type = key != "type" && key == reward_prefix(key) + "type";
    // Mending a misspelt type is no change of type.
    const bool is_new_type =
        is_type && find_setting(key)->accepts(this->value(key)) && value.value_or(Json()) != this->value(key);
    value ? put(key, *value) : erase(key);
    if (is_type) drop_inapplicable(reward_prefix(key), is_new_type);
    if (key == kAlgorithmKey) fit_to_algorithm();
    const Setting* setting = find_setting(key);
    return is_type || key == kAlgorithmKey || key == "rewards" ||
           (setting != nullptr && setting->type == SettingType::Group);
}

void ConfigDraft::put(const std::string& key, const Json& value) {
    // An opened file may have a single value where this key's section belongs.
    for (size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
        const Json* section = find_value(now_.document, key.substr(0, dot));
        if (section == nullptr || section->is_object()) continue;
        const bool is_item =
            section->is_array() && std::isdigit(static_cast<unsigned char>(key[dot + 1])) != 0;
        if (!is_item) set_value(now_.document, key.substr(0, dot), nullptr);
    }
    set_value(now_.document, key, value);
}

void ConfigDraft::fit_to_algorithm() {
    const auto fit = [this](const std::string& key, bool wanted) {
        if (const Json* given = find_value(now_.document, key); given != nullptr && !wanted) {
            now_.put_aside[key] = *given;
            erase(key);
        } else if (wanted && now_.put_aside.contains(key)) {
            put(key, now_.put_aside.extract(key).mapped());
        }
    };
    for (const Setting& setting : settings()) {
        if (!setting.key.starts_with(kRewardPrefix)) fit(setting.key, setting.applies_to(algorithm()));
    }
    fit("rewards", takes_rewards());
    if (takes_rewards() && reward_count() == 0) now_.document["rewards"] = Json::array({first_reward()});
}

void ConfigDraft::switch_group(const std::string& key, bool on) {
    if (const Json held = value(key); held.is_object()) now_.switched_off[key] = held;
    set(key, on ? now_.switched_off.try_emplace(key, Json::object()).first->second : Json());
}

// Tries each dot as the border between section and name, since an unknown name may itself hold dots.
void ConfigDraft::erase(const std::string& key) {
    if (now_.document.erase(key) > 0) return;
    for (size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
        const Json* section = find_value(now_.document, key.substr(0, dot));
        if (section == nullptr || !section->contains(key.substr(dot + 1))) continue;
        Json rest = *section;
        rest.erase(key.substr(dot + 1));
        return set_value(now_.document, key.substr(0, dot), std::move(rest));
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
    if (reward_count() == 0) now_.document["rewards"] = Json::array();
    now_.document["rewards"].push_back(first_reward());
    commit(true);
}

void ConfigDraft::remove_reward(int index) {
    if (index >= reward_count()) return;
    now_.document["rewards"].erase(static_cast<size_t>(index));
    commit(true);
}

void ConfigDraft::commit(bool reshape, const std::string& typed_in) {
    if (now_.document != committed_.document) {
        if (typed_in.empty() || typed_in != typed_in_) past_.push_back(committed_);
        if (past_.size() > kMostUndoSteps) past_.erase(past_.begin());
        future_.clear();
        typed_in_ = typed_in;
    }
    committed_ = now_;
    settle(reshape);
}

void ConfigDraft::travel(std::vector<Version>& from, std::vector<Version>& to) {
    if (from.empty()) return;
    to.push_back(std::exchange(now_, std::move(from.back())));
    from.pop_back();
    committed_ = now_;
    typed_in_.clear();
    settle(true);
}

void ConfigDraft::find_sweep() {
    first_run_ = now_.document;
    sweep_ = Json::object();
    for (const Setting& setting : settings()) {
        const bool of_reward = setting.key.starts_with(kRewardPrefix);
        for (int i = 0; i < (of_reward ? reward_count() : 1); ++i) {
            const std::string key = of_reward ? reward_key(setting, i) : setting.key;
            const Json* given = find_value(now_.document, key);
            if (!is_sweep(&setting, given) || !applies(key)) continue;
            sweep_[key] = *given;
            set_value(first_run_, key, value(key));
        }
    }
}

void ConfigDraft::settle(bool reshape) {
    find_sweep();
    resolved_ = resolve_config(first_run_);
    for (const auto& [key, values] : sweep_.items()) {
        const std::string flaw = flaw_in_sweep(*find_setting(key), values);
        if (flaw.empty()) continue;
        std::erase_if(resolved_.problems,
                      [&key = key](const Problem& problem) { return problem.key == key; });
        resolved_.problems.push_back(
            {key, flaw, "Separate the values by commas. Each is " + find_setting(key)->expectation() + "."});
    }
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

Json with_absolute_paths(Json document) {
    for (const std::string section : {"policy", "data", "generation", "rewards", "algorithm", "eval"}) {
        if (document.contains(section))
            apply_assignment(document, section + "=" += to_line(document[section]));
    }
    return document;
}

void save_config(Json document, const fs::path& file) {
    write_file_atomically(file, to_pretty(with_absolute_paths(std::move(document))));
}

}  // namespace reins::app
