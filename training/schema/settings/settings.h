// The table of settings, which drives parsing, validation, --set, the form and the reference page.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"

namespace reins {

enum class SettingType {
    Boolean,
    Integer,
    Number,
    String,
    Choice,
    File,   // a path; a relative one starts at the configuration's folder
    Model,  // a hub name or a folder
    StringList,
    IntegerList,
    Object,  // any JSON object, with user-defined keys
    Group,   // null, or an object of the settings nested under its key
};

enum SettingTrait : unsigned {
    kRequired = 1U << 0,
    kNullable = 1U << 1,   // null turns it off
    kAuto = 1U << 2,       // a number that may also be "auto"
    kAdvanced = 1U << 3,   // collapsed in the form
    kHidden = 1U << 4,     // not in the form
    kAboveMin = 1U << 5,   // `min` itself is out of range
    kFixed = 1U << 6,      // cannot change when a run resumes
    kOrText = 1U << 7,     // a file that may also be a program name, or inline text
    kMultiline = 1U << 8,  // a string that can have several lines
    kData = 1U << 9,       // a file that may also be a pattern, a folder, a hub dataset, or a list of those
};

struct Setting {
    std::string key;  // dotted; the fields of a reward are "rewards[].name" and so on
    std::string label;
    SettingType type = SettingType::String;
    Json default_value;
    std::string help;  // the form shows "Null uses X" as "Not set, it uses X", so follow "Null" with a verb
    unsigned traits = 0;
    std::optional<double> min;
    std::optional<double> max;
    std::string unit;
    // For a Choice, all valid values. For a String or a StringList, the keywords with a special meaning.
    std::vector<std::string> choices;
    // The algorithms that the setting applies to, or for a reward's field, the reward types. Empty means all.
    // A table row sets it from a trait, or leaves it to the specs that list the setting.
    std::vector<std::string> only_for;
    Json algorithm_defaults = Json::object();  // from the specs: overrides `default_value`, by algorithm

    bool is(SettingTrait trait) const { return (traits & trait) != 0; }
    bool applies_to(std::string_view kind) const;
    const Json& default_for(const std::string& algorithm) const;
    // The Group that contains this setting, or null. The setting applies only if that group's value is not
    // null.
    const Setting* group() const;
    // The form's section: Run, Model, Data, Generation, Rewards, Algorithm, Batch, Optimizer, Devices, ...
    std::string section() const;
    // "an integer of at least 1, or null"
    std::string expectation() const;
    bool accepts(const Json& value) const;
    // The fix for a value that accepts() rejects: "Use an integer of at least 1."
    std::string fix_for(const Json& invalid) const;
};

inline constexpr std::string_view kRewardPrefix = "rewards[].";
inline constexpr int kConfigVersion = 2;

// In the order of the form and of config.json.
const std::vector<Setting>& settings();
// Accepts "rewards[2].type" as well as "rewards[].type". Null if there is no such setting.
const Setting* find_setting(std::string_view key);

}  // namespace reins
