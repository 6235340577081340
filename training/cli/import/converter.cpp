#include "cli/import/converter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json/document_file.h"
#include "schema/config/config_file.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

// Python reads "1e-5", 10_000 and +1 as numbers, and YAML's yes and no as booleans.
Json coerce_like_python(const Json& value) {
    if (!value.is_string()) return value;
    std::string text = value.get<std::string>();
    if (text == "None") return nullptr;
    if (text == "yes" || text == "on" || text == "true" || text == "True") return true;
    if (text == "no" || text == "off" || text == "false" || text == "False") return false;
    std::erase(text, '_');
    const Json number = number_or_string(text.starts_with('+') ? text.substr(1) : text);
    return number.is_number() ? number : value;
}

bool is_integer_valued(const Json& value) {
    return value.is_number() && std::abs(value.get<double>()) < 1e15 &&
           value.get<double>() == std::floor(value.get<double>());
}

Json in_table_order(const Json& config) {
    Json ordered = Json::object();
    for (const Setting& setting : settings()) {
        const std::string section = setting.key.substr(0, setting.key.find_first_of(".["));
        if (config.contains(section) && !ordered.contains(section)) ordered[section] = config[section];
    }
    return ordered;
}

}  // namespace

ConfigConverter::ConfigConverter(ForeignJob job, std::vector<std::string> assignments)
    : job_(std::move(job)), assignments_(std::move(assignments)) {
    for (const std::string& assignment : assignments_) {
        // Skip overrides that index into the rewards list, which does not exist yet.
        if (!assignment.starts_with("rewards.") && !assignment.starts_with("rewards["))
            apply_assignment(overrides_, assignment);
    }
}

const Json* ConfigConverter::find(const std::string& key) const {
    const Json* value = find_value(job_.settings, key);
    return value != nullptr && !value->is_null() && *value != "None" ? value : nullptr;
}

bool ConfigConverter::has(const std::string& key) const {
    return find(key) != nullptr;
}

Json ConfigConverter::take(const std::string& key) {
    taken_.insert(key);
    return has(key) ? *find(key) : Json();
}

void ConfigConverter::refuse_type(const std::string& key, const Json& value, const std::string& expected) {
    refuse(key,
           value.dump(-1, ' ', true, Json::error_handler_t::replace).substr(0, 80) + " is not allowed here.",
           fmt::format("Use {}.", expected));
}

std::string ConfigConverter::take_string(const std::string& key, const std::string& default_value) {
    const Json value = take(key);
    if (value.is_string()) return value.get<std::string>();
    if (value.is_structured()) refuse_type(key, value, "a string");
    return value.is_null() || value.is_structured() ? default_value : value.dump();
}

bool ConfigConverter::take_bool(const std::string& key, bool default_value) {
    const Json value = coerce_like_python(take(key));
    if (value.is_boolean()) return value.get<bool>();
    if (!value.is_null()) refuse_type(key, value, "true or false");
    return default_value;
}

double ConfigConverter::take_number(const std::string& key, double default_value) {
    const Json value = coerce_like_python(take(key));
    if (value.is_number()) return value.get<double>();
    if (!value.is_null()) refuse_type(key, value, "a number");
    return default_value;
}

int64_t ConfigConverter::take_int(const std::string& key, int64_t default_value, int64_t min_value,
                                  int64_t max_value) {
    const Json value = coerce_like_python(take(key));
    if (is_integer_valued(value) && value >= min_value && value <= max_value) return value.get<int64_t>();
    if (!value.is_null())
        refuse_type(key, value, fmt::format("an integer from {} to {}", min_value, max_value));
    return default_value;
}

void ConfigConverter::map_keys(const std::vector<MappedKey>& keys, const std::string& prefix) {
    for (const MappedKey& key : keys) {
        const std::string from = prefix + key.from;
        const Setting& setting = *find_setting(key.to);
        Json value = take(from);
        const bool turned_off = find_value(job_.settings, from) != nullptr && setting.is(kNullable);
        if (value.is_null() && !turned_off) {
            if (key.default_value) set(key.to, *key.default_value);
            continue;
        }
        if (!setting.accepts(value)) value = coerce_like_python(value);
        if (setting.type == SettingType::Integer && is_integer_valued(value)) value = value.get<int64_t>();
        set(key.to, value, from);
    }
}

void ConfigConverter::note_unsupported(const std::vector<UnsupportedKey>& keys, const std::string& prefix) {
    for (const UnsupportedKey& key : keys) {
        const Json value = take(prefix + key.key);
        if (!value.empty() && value != key.neutral && coerce_like_python(value) != key.neutral)
            note(prefix + key.key, fmt::format("Not carried over. {}", key.instead));
    }
}

void ConfigConverter::ignore(const std::vector<std::string>& keys, const std::string& prefix) {
    for (const std::string& key : keys) ignored_.push_back(prefix + key);
}

void ConfigConverter::set(const std::string& key, Json value, const std::string& origin) {
    set_value(config_, key, std::move(value));
    origins_[key] = origin;
}

Json ConfigConverter::setting(const std::string& key) const {
    const Json* value = find_value(is_overridden(key) ? overrides_ : config_, key);
    return value != nullptr ? *value : Json();
}

bool ConfigConverter::is_overridden(const std::string& key) const {
    return std::ranges::any_of(assignments_, [&](const std::string& assignment) {
        const std::string assigned = assignment.substr(0, assignment.find('='));
        return key == assigned || key.starts_with(assigned + ".");
    });
}

void ConfigConverter::note(const std::string& key, const std::string& message) {
    job_.notes.push_back({key, message});
}

void ConfigConverter::refuse(const std::string& key, const std::string& message, const std::string& fix) {
    problems_.push_back({key, message, fix});
}

void ConfigConverter::list_unread(const Json& section, const std::string& prefix,
                                  std::vector<ImportNote>& notes) const {
    for (const auto& [name, value] : section.items()) {
        const std::string key = prefix + name;
        if (taken_.contains(key) || value.empty()) continue;
        const bool is_ignored = std::ranges::any_of(ignored_, [&](const std::string& pattern) {
            return pattern.ends_with('*') ? key.starts_with(pattern.substr(0, pattern.size() - 1))
                                          : key == pattern;
        });
        const auto inner = taken_.lower_bound(key + ".");
        const bool is_partly_read =
            value.is_object() && inner != taken_.end() && inner->starts_with(key + ".");
        if (is_ignored && !is_partly_read) {
            notes.push_back({key, "Ignored, with no effect on what is learned."});
        } else if (value.is_object()) {
            list_unread(value, key + ".", notes);
        } else {
            std::vector<std::string> siblings;
            for (const std::string& known : taken_) {
                if (known.starts_with(prefix) && !has(known)) siblings.push_back(known.substr(prefix.size()));
            }
            const std::string suggestion = name.size() < 100 ? nearest(name, siblings) : "";
            notes.push_back(
                {key, "Not carried over: Reins has no counterpart." +
                          (suggestion.empty() ? "" : fmt::format(" Did you mean {}?", suggestion))});
        }
    }
}

Imported ConfigConverter::finish(const std::string& source) {
    static const std::map<std::string, std::string> to_add = {
        {"policy.model", "Still to add: the model to train, as in --set policy.model=gpt2."},
        {"data.train", "Still to add: the training data, as in --set data.train=train.jsonl."},
        {"rewards",
         R"(Still to add: a reward, as in --set 'rewards=[{"type": "python", "file": "reward.py"}]'.)"}};
    Imported imported{in_table_order(config_), source, job_.notes};
    list_unread(job_.settings, "", imported.notes);
    for (const std::string& assignment : assignments_) apply_assignment(imported.config, assignment);

    std::vector<Problem> problems = problems_;
    for (Problem problem : resolve_config(imported.config).problems) {
        const std::string origin = origins_.contains(problem.key) ? origins_.at(problem.key) : "";
        if (to_add.contains(problem.key) && find_value(imported.config, problem.key) == nullptr) {
            imported.notes.push_back({problem.key, to_add.at(problem.key)});
        } else if (problem.level == Problem::Level::Warning) {
            imported.notes.push_back({problem.key, problem.message});
        } else if (origin.empty() || std::ranges::find(problems_, origin, &Problem::key) == problems_.end()) {
            if (!origin.empty() && !is_overridden(problem.key))
                problem.key = fmt::format("{} (from {})", problem.key, origin);
            problems.push_back(problem);
        }
    }
    if (!problems.empty()) throw InputError(problems);
    return imported;
}

}  // namespace reins
