#include "schema/settings/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace reins {
namespace {

// Keeps every whole number inside an int.
constexpr double kLargestInteger = 2147483647;

bool in_range(const Setting& setting, double value) {
    if (!std::isfinite(value) || (setting.max && value > *setting.max)) return false;
    return !setting.min || (setting.is(kAboveMin) ? value > *setting.min : value >= *setting.min);
}

bool is_whole_in_range(const Setting& setting, const Json& value) {
    if (!value.is_number()) return false;
    const double number = value.get<double>();
    return number == std::floor(number) && std::abs(number) <= kLargestInteger && in_range(setting, number);
}

bool is_text(const Json& value) {
    return value.is_string() && !value.get_ref<const std::string&>().empty();
}

std::string range_in_words(const Setting& setting) {
    if (!setting.min) return "";
    if (setting.is(kAboveMin)) {
        return fmt::format(" above {}", *setting.min) +
               (setting.max ? fmt::format(" and at most {}", *setting.max) : "");
    }
    return setting.max ? fmt::format(" from {} to {}", *setting.min, *setting.max)
                       : fmt::format(" of at least {}", *setting.min);
}

std::string type_in_words(const Setting& setting) {
    switch (setting.type) {
        case SettingType::Flag:
            return "true or false";
        case SettingType::Integer:
            return "a whole number" + range_in_words(setting);
        case SettingType::Number:
            return "a number" + range_in_words(setting);
        case SettingType::Text:
            return "text";
        case SettingType::Choice:
            return fmt::format("{}{}", setting.choices.size() > 1 ? "one of " : "",
                               fmt::join(setting.choices, ", "));
        case SettingType::File:
            if (setting.is(kData)) return "a file, a pattern, a folder, a hub dataset, or a list of those";
            return setting.is(kOrText) ? "text or a file's path" : "a file's path";
        case SettingType::Model:
            return "a hub name or a folder";
        case SettingType::TextList:
            return "a list of texts" + (setting.choices.empty() ? "" : ", or " + setting.choices.front());
        case SettingType::IntegerList:
            return "a list of whole numbers" + range_in_words(setting);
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

const Json& Setting::fallback_for(const std::string& algorithm) const {
    return fallbacks.contains(algorithm) ? fallbacks[algorithm] : fallback;
}

const Setting* Setting::group() const {
    const Setting* parent = find_setting(key.substr(0, key.rfind('.')));
    return parent != nullptr && parent != this && parent->type == SettingType::Group ? parent : nullptr;
}

std::string Setting::section() const {
    static const std::map<std::string, std::string> titles = {{"policy", "Model"},
                                                              {"data", "Data"},
                                                              {"generation", "Generation"},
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
    return type_in_words(*this) + (is(kAuto) ? ", or auto" : "") + (is(kNullable) ? ", or null" : "");
}

std::string Setting::fix_for(const Json& refused) const {
    const bool is_too_large = type == SettingType::Integer && !max && refused.is_number() &&
                              refused.get<double>() > kLargestInteger;
    return is_too_large ? fmt::format("Give at most {}.", kLargestInteger)
                        : fmt::format("Give {}.", expectation());
}

bool Setting::accepts(const Json& value) const {
    if (value.is_null()) return is(kNullable);
    if (is(kAuto) && value == "auto") return true;
    if (is(kData) && value.is_array())
        return !value.empty() && std::all_of(value.begin(), value.end(), is_text);
    const bool is_a_choice =
        value.is_string() && std::ranges::find(choices, value.get<std::string>()) != choices.end();
    switch (type) {
        case SettingType::Flag:
            return value.is_boolean();
        case SettingType::Integer:
            return is_whole_in_range(*this, value);
        case SettingType::Number:
            return value.is_number() && in_range(*this, value.get<double>());
        case SettingType::Text:
        case SettingType::File:
        case SettingType::Model:
            return is_text(value);
        case SettingType::Choice:
            return is_a_choice;
        case SettingType::TextList:
            return is_a_choice || (value.is_array() && std::all_of(value.begin(), value.end(), is_text));
        case SettingType::IntegerList:
            return value.is_array() && std::all_of(value.begin(), value.end(), [&](const Json& item) {
                       return is_whole_in_range(*this, item);
                   });
        case SettingType::Object:
        case SettingType::Group:
            break;
    }
    return value.is_object();
}

const Setting* find_setting(std::string_view key) {
    std::string general(key);
    if (key.starts_with("rewards[") && key.find("].") != std::string_view::npos) {
        general = std::string(kRewardPrefix).append(key.substr(key.find("].") + 2));
    }
    const auto found = std::ranges::find(settings(), general, &Setting::key);
    return found != settings().end() ? &*found : nullptr;
}

}  // namespace reins
