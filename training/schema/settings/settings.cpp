#include "schema/settings/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace reins {
namespace {

// Every integer setting must fit in an int.
constexpr double kMaxIntegerSetting = 2147483647;

bool in_range(const Setting& setting, double value) {
    if (!std::isfinite(value) || (setting.max && value > *setting.max)) return false;
    return !setting.min || (setting.is(kAboveMin) ? value > *setting.min : value >= *setting.min);
}

bool is_integer_in_range(const Setting& setting, const Json& value) {
    if (!value.is_number()) return false;
    const double number = value.get<double>();
    return number == std::floor(number) && std::abs(number) <= kMaxIntegerSetting &&
           in_range(setting, number);
}

bool is_nonempty_string(const Json& value) {
    return value.is_string() && !value.get_ref<const std::string&>().empty();
}

std::string describe_range(const Setting& setting) {
    if (!setting.min) return "";
    if (setting.is(kAboveMin)) {
        return fmt::format(" above {}", *setting.min) +
               (setting.max ? fmt::format(" and at most {}", *setting.max) : "");
    }
    return setting.max ? fmt::format(" from {} to {}", *setting.min, *setting.max)
                       : fmt::format(" of at least {}", *setting.min);
}

std::string describe_type(const Setting& setting) {
    switch (setting.type) {
        case SettingType::Boolean:
            return "true or false";
        case SettingType::Integer:
            return "an integer" + describe_range(setting);
        case SettingType::Number:
            return "a number" + describe_range(setting);
        case SettingType::String:
            return "a string";
        case SettingType::Choice:
            return fmt::format("{}{}", setting.choices.size() > 1 ? "one of " : "",
                               fmt::join(setting.choices, ", "));
        case SettingType::File:
            if (setting.is(kData)) return "a file, a pattern, a folder, a hub dataset, or a list of those";
            return setting.is(kOrText) ? "a string or a file path" : "a file path";
        case SettingType::Model:
            return "a hub name or a folder";
        case SettingType::StringList:
            return "a list of strings" + (setting.choices.empty() ? "" : ", or " + setting.choices.front());
        case SettingType::IntegerList:
            return "a list of integers" + describe_range(setting);
        case SettingType::Object:
            return "an object";
        case SettingType::Group:
            break;
    }
    return "an object of its settings";
}

}  // namespace

bool Setting::applies_to(std::string_view kind) const {
    return only_for.empty() || std::ranges::find(only_for, kind) != only_for.end();
}

const Json& Setting::default_for(const std::string& algorithm) const {
    return algorithm_defaults.contains(algorithm) ? algorithm_defaults[algorithm] : default_value;
}

const Setting* Setting::group() const {
    const Setting* parent = find_setting(key.substr(0, key.rfind('.')));
    return parent != nullptr && parent != this && parent->type == SettingType::Group ? parent : nullptr;
}

std::string Setting::section() const {
    static const std::map<std::string, std::string> titles = {{"policy", "Model"},
                                                              {"data", "Data"},
                                                              {"generation", "Generation"},
                                                              {"environment", "Environment"},
                                                              {"rewards[]", "Rewards"},
                                                              {"algorithm", "Algorithm"},
                                                              {"batch", "Batch"},
                                                              {"optimizer", "Optimizer"},
                                                              {"devices", "Devices"},
                                                              {"checkpoint", "Checkpoints and health"},
                                                              {"samples", "Checkpoints and health"},
                                                              {"eval", "Evaluation"},
                                                              {"alerts", "Alerts"},
                                                              {"health", "Checkpoints and health"}};
    const auto found = titles.find(key.substr(0, key.find('.')));
    return found != titles.end() ? found->second : "Run";
}

std::string Setting::expectation() const {
    return describe_type(*this) + (is(kAuto) ? ", or auto" : "") + (is(kNullable) ? ", or null" : "");
}

std::string Setting::fix_for(const Json& invalid) const {
    const bool is_too_large = type == SettingType::Integer && !max && invalid.is_number() &&
                              invalid.get<double>() > kMaxIntegerSetting;
    return is_too_large ? fmt::format("Use at most {}.", kMaxIntegerSetting)
                        : fmt::format("Use {}.", expectation());
}

bool Setting::accepts(const Json& value) const {
    if (value.is_null()) return is(kNullable);
    if (is(kAuto) && value == "auto") return true;
    if (is(kData) && value.is_array())
        return !value.empty() && std::all_of(value.begin(), value.end(), is_nonempty_string);
    const bool is_a_choice =
        value.is_string() && std::ranges::find(choices, value.get<std::string>()) != choices.end();
    switch (type) {
        case SettingType::Boolean:
            return value.is_boolean();
        case SettingType::Integer:
            return is_integer_in_range(*this, value);
        case SettingType::Number:
            return value.is_number() && in_range(*this, value.get<double>());
        case SettingType::String:
        case SettingType::File:
        case SettingType::Model:
            return is_nonempty_string(value);
        case SettingType::Choice:
            return is_a_choice;
        case SettingType::StringList:
            return is_a_choice ||
                   (value.is_array() && std::all_of(value.begin(), value.end(), is_nonempty_string));
        case SettingType::IntegerList:
            return value.is_array() && std::all_of(value.begin(), value.end(), [&](const Json& item) {
                       return is_integer_in_range(*this, item);
                   });
        case SettingType::Object:
        case SettingType::Group:
            break;
    }
    return value.is_object();
}

const Setting* find_setting(std::string_view key) {
    std::string table_key(key);
    if (key.starts_with("rewards[") && key.find("].") != std::string_view::npos) {
        table_key = std::string(kRewardPrefix).append(key.substr(key.find("].") + 2));
    }
    const auto found = std::ranges::find(settings(), table_key, &Setting::key);
    return found != settings().end() ? &*found : nullptr;
}

}  // namespace reins
