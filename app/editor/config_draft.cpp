#include "app/editor/config_draft.h"

#include <algorithm>
#include <cctype>

#include "app/backend/document_fields.h"
#include "app/editor/field_text.h"
#include "schema/config/config.h"
#include "schema/config/environment_settings.h"
#include "schema/config/eval_sets.h"

namespace reins::app {
namespace {

constexpr std::string_view kAlgorithmKey = "algorithm.name";
constexpr size_t kMaxUndoSteps = 500;

// "rewards[1]." for a reward's field, else empty.
std::string reward_prefix(const std::string& key) {
    return key.starts_with("rewards[") ? key.substr(0, key.find('.') + 1) : "";
}

Json first_reward() {
    return {{"type", find_setting("rewards[].type")->choices.front()}};
}

// Null if the key is not set.
const Json* first_value(const Json& document, const std::string& key) {
    const Json* given = find_value(document, key);
    if (!is_sweep(find_setting(key), given)) return given;
    return given->empty() ? nullptr : &given->front();
}

}  // namespace

bool is_fixed_in_fork(const Setting& setting) {
    if (setting.key == "seed") return false;
    const Setting* group = setting.group();
    // If a fixed group marks some members as fixed, its other members may change.
    return setting.is(kFixed) || (group != nullptr && group->is(kFixed) &&
                                  std::ranges::none_of(settings(), [&](const Setting& part) {
                                      return part.is(kFixed) && part.group() == group;
                                  }));
}

Json empty_document() {
    return {{"version", kConfigVersion}, {"rewards", Json::array({first_reward()})}};
}

ConfigDraft::ConfigDraft(QObject* parent) : QObject(parent) {
    replace(empty_document());
    undo_stack_.clear();
}

int64_t ConfigDraft::sweep_size() const {
    constexpr int64_t cap = 1'000'000'000;
    int64_t runs = 1;
    for (const Json& values : sweep_) runs = std::min(runs * static_cast<int64_t>(values.size()), cap);
    return runs;
}

Json ConfigDraft::value(const std::string& key) const {
    if (const Json* given = first_value(current_.document, key)) return *given;
    const Setting* setting = find_setting(key);
    return setting != nullptr ? setting->default_for(algorithm()) : Json();
}

bool ConfigDraft::differs_from_default(const std::string& key) const {
    const Json* given = find_value(current_.document, key);
    return given != nullptr && *given != find_setting(key)->default_for(algorithm());
}

std::string ConfigDraft::algorithm() const {
    const Setting& name_setting = *find_setting(kAlgorithmKey);
    const Json* given = first_value(current_.document, name_setting.key);
    return (given != nullptr && name_setting.accepts(*given) ? *given : name_setting.default_value)
        .get<std::string>();
}

bool ConfigDraft::uses_rewards() const {
    return algorithm_spec(algorithm()).is_online();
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
    return uses_rewards() && setting->applies_to(type.is_string() ? type.get<std::string>() : "");
}

int ConfigDraft::reward_count() const {
    const Json* rewards = find_value(current_.document, "rewards");
    return rewards != nullptr && rewards->is_array() ? static_cast<int>(rewards->size()) : 0;
}

QString ConfigDraft::reward_name(int index) const {
    return string_at(resolved_.document, "rewards." + std::to_string(index) + ".name");
}

bool ConfigDraft::is_locked(const std::string& key) const {
    const Setting* setting = is_fork() ? find_setting(key) : nullptr;
    return setting != nullptr && is_fixed_in_fork(*setting);
}

void ConfigDraft::set_host(const Host& host) {
    if (std::exchange(host_, host) != host) emit changed();
}

void ConfigDraft::replace(Json document, const QString& origin, const QString& fork_parent) {
    current_ = {.document = std::move(document), .origin = origin, .fork_parent = fork_parent};
    commit(true);
}

void ConfigDraft::rewrite(Json document) {
    current_.document = std::move(document);
    commit(true, "the whole document");
}

void ConfigDraft::set(const std::string& key, const std::optional<Json>& value) {
    using enum SettingType;
    const Setting* setting = find_setting(key);
    const bool is_picked =
        setting == nullptr || setting->type == Choice || setting->type == Boolean || setting->type == Group;
    const bool is_typed = !is_picked || (value && value->is_array());
    commit(change(key, value), is_typed ? key : "");
}

void ConfigDraft::apply(const Json& changes) {
    for (const auto& [key, value] : changes.items()) {
        const Setting* setting = find_setting(key);
        if (value.is_null() && (setting == nullptr || !setting->is(kNullable))) {
            change(key, std::nullopt);
        } else if (key.starts_with(kEvalSetPrefix)) {
            apply_assignment(current_.document,
                             key + "=" += to_line(value));  // an eval set may be just a file name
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
    // Fixing a misspelt type does not count as changing the type.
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
        const Json* section = find_value(current_.document, key.substr(0, dot));
        if (section == nullptr || section->is_object()) continue;
        const bool is_item =
            section->is_array() && std::isdigit(static_cast<unsigned char>(key[dot + 1])) != 0;
        if (!is_item) set_value(current_.document, key.substr(0, dot), nullptr);
    }
    set_value(current_.document, key, value);
}

void ConfigDraft::fit_to_algorithm() {
    const auto fit = [this](const std::string& key, bool applicable) {
        if (const Json* given = find_value(current_.document, key); given != nullptr && !applicable) {
            current_.stashed[key] = *given;
            erase(key);
        } else if (applicable && current_.stashed.contains(key)) {
            put(key, current_.stashed.extract(key).mapped());
        }
    };
    for (const Setting& setting : settings()) {
        if (!setting.key.starts_with(kRewardPrefix)) fit(setting.key, setting.applies_to(algorithm()));
    }
    fit("rewards", uses_rewards());
    if (uses_rewards() && reward_count() == 0 && !environment_may_give_reward(current_.document))
        current_.document["rewards"] = Json::array({first_reward()});
}

void ConfigDraft::switch_group(const std::string& key, bool on) {
    if (const Json previous = value(key); previous.is_object()) current_.switched_off[key] = previous;
    set(key, on ? current_.switched_off.try_emplace(key, Json::object()).first->second : Json());
}

// Tries each dot as the boundary between section and name, since an unknown name may contain dots.
void ConfigDraft::erase(const std::string& key) {
    if (current_.document.erase(key) > 0) return;
    for (size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', dot + 1)) {
        const Json* section = find_value(current_.document, key.substr(0, dot));
        if (section == nullptr || !section->contains(key.substr(dot + 1))) continue;
        Json rest = *section;
        rest.erase(key.substr(dot + 1));
        return set_value(current_.document, key.substr(0, dot), std::move(rest));
    }
}

// Reward types share keys but not their meaning: `target` differs between length and classifier rewards, and
// `model` between classifiers and judges.
void ConfigDraft::drop_inapplicable(const std::string& prefix, bool is_new_type) {
    for (const Setting& setting : settings()) {
        if (!setting.key.starts_with(kRewardPrefix)) continue;
        const std::string key = prefix + setting.key.substr(kRewardPrefix.size());
        if (!setting.only_for.empty() && (is_new_type || !applies(key))) erase(key);
    }
}

void ConfigDraft::add_reward() {
    if (reward_count() == 0) current_.document["rewards"] = Json::array();
    current_.document["rewards"].push_back(first_reward());
    commit(true);
}

void ConfigDraft::remove_reward(int index) {
    if (index >= reward_count()) return;
    current_.document["rewards"].erase(static_cast<size_t>(index));
    commit(true);
}

void ConfigDraft::commit(bool restructure, const std::string& merge_key) {
    if (current_.document != committed_.document) {
        if (merge_key.empty() || merge_key != merge_key_) undo_stack_.push_back(committed_);
        if (undo_stack_.size() > kMaxUndoSteps) undo_stack_.erase(undo_stack_.begin());
        redo_stack_.clear();
        merge_key_ = merge_key;
    }
    committed_ = current_;
    resolve(restructure);
}

void ConfigDraft::restore(std::vector<Snapshot>& from, std::vector<Snapshot>& to) {
    if (from.empty()) return;
    to.push_back(std::exchange(current_, std::move(from.back())));
    from.pop_back();
    committed_ = current_;
    merge_key_.clear();
    resolve(true);
}

void ConfigDraft::find_sweep() {
    first_run_ = current_.document;
    sweep_ = Json::object();
    for (const Setting& setting : settings()) {
        const bool is_reward_field = setting.key.starts_with(kRewardPrefix);
        for (int i = 0; i < (is_reward_field ? reward_count() : 1); ++i) {
            const std::string key = is_reward_field ? reward_key(setting, i) : setting.key;
            const Json* given = find_value(current_.document, key);
            if (!is_sweep(&setting, given) || !applies(key)) continue;
            sweep_[key] = *given;
            set_value(first_run_, key, value(key));
        }
    }
}

void ConfigDraft::resolve(bool restructure) {
    find_sweep();
    resolved_ = resolve_config(first_run_);
    for (const auto& [key, values] : sweep_.items()) {
        const std::string error = sweep_error(*find_setting(key), values);
        if (error.empty()) continue;
        std::erase_if(resolved_.problems,
                      [&key = key](const Problem& problem) { return problem.key == key; });
        resolved_.problems.push_back(
            {key, error,
             "Separate the values with commas. Each must be " + find_setting(key)->expectation() + "."});
    }
    for (Problem& problem : resolved_.problems) {
        const Setting* setting = find_setting(problem.key);
        if (setting == nullptr || setting->type != SettingType::Object) continue;
        const Json typed = value(problem.key);
        const std::string error = typed.is_string() ? json_object_error(typed.get<std::string>()) : "";
        if (!error.empty())
            problem = {problem.key, error, R"(Write it like {"name": "text", "list": [1, 2]}.)"};
    }
    if (restructure) emit structure_changed();
    emit changed();
}

std::string reward_key(const Setting& setting, int index) {
    return "rewards[" + std::to_string(index) + "]." + setting.key.substr(kRewardPrefix.size());
}

Json with_absolute_paths(Json document) {
    for (const std::string section :
         {"policy", "data", "generation", "environment", "rewards", "algorithm", "eval"}) {
        if (document.contains(section))
            apply_assignment(document, section + "=" += to_line(document[section]));
    }
    return document;
}

void save_config(Json document, const fs::path& file) {
    write_file_atomically(file, to_pretty(with_absolute_paths(std::move(document))));
}

}  // namespace reins::app
