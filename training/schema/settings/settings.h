// The one table of settings. It drives parsing, validation, --set, the form and the reference page.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"

namespace reins {

enum class SettingType {
    Flag,
    Integer,
    Number,
    Text,
    Choice,
    File,   // a path; a relative one starts at the configuration's folder
    Model,  // a hub name or a folder
    TextList,
    IntegerList,
    Object,  // any JSON object; its keys are the user's
    Group,   // null, or an object of the settings whose keys start with its own
};

enum SettingTrait : unsigned {
    kRequired = 1U << 0,
    kNullable = 1U << 1,  // null turns it off
    kAuto = 1U << 2,      // a number that may also be "auto"
    kAdvanced = 1U << 3,  // folded away in the form
    kHidden = 1U << 4,    // not in the form
    kAboveMin = 1U << 5,  // `min` itself is out of range
    kFixed = 1U << 6,     // cannot change when a run resumes
    kOrText = 1U << 7,    // a file that may also be a program's name, or the text itself
    kLong = 1U << 8,      // text that can have several lines
    kData = 1U << 9,      // a file that may also be a pattern, a folder, a hub dataset, or a list of those
};

struct Setting {
    std::string key;  // dotted; the fields of a reward are "rewards[].name" and so on
    std::string label;
    SettingType type = SettingType::Text;
    Json fallback;  // the default
    std::string help;
    unsigned traits = 0;
    std::optional<double> min;
    std::optional<double> max;
    std::string unit;
    // Of a Choice, all that it takes. Of a text or a list of texts, the words with a meaning of their own.
    std::vector<std::string> choices;
    // The reward types, or for other keys the algorithms, that it applies to. Empty means all.
    std::vector<std::string> only_for;
    Json fallbacks = Json::object();  // by algorithm, where the default is another

    bool is(SettingTrait trait) const { return (traits & trait) != 0; }
    bool applies_to(std::string_view kind) const;
    const Json& fallback_for(const std::string& algorithm) const;
    // The Group that it belongs to, and that must not be null for it to apply. Null if there is none.
    const Setting* group() const;
    // The form's section: Run, Model, Data, Generation, Rewards, Algorithm, Batch, Optimizer, Devices, ...
    std::string section() const;
    // "a whole number of at least 1, or null"
    std::string expectation() const;
    bool accepts(const Json& value) const;
    // What to give in place of a value that it does not accept: "Give a whole number of at least 1."
    std::string fix_for(const Json& refused) const;
};

inline constexpr std::string_view kRewardPrefix = "rewards[].";
inline constexpr int kConfigVersion = 2;

// In the order of the form and of config.json.
const std::vector<Setting>& settings();
// Takes "rewards[2].type" as well as "rewards[].type". Null if there is none.
const Setting* find_setting(std::string_view key);

}  // namespace reins
