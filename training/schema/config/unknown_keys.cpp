#include "schema/config/unknown_keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "schema/settings/foreign_names.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

bool is_section(const std::string& key) {
    return std::ranges::any_of(settings(), [&](const Setting& s) { return s.key.starts_with(key + "."); });
}

// The names directly inside a section. `section` includes its trailing dot.
std::vector<std::string> keys_in(const std::string& section) {
    const std::string prefix = section.starts_with("rewards[") ? std::string(kRewardPrefix) : section;
    std::vector<std::string> names;
    for (const Setting& setting : settings()) {
        if (!setting.key.starts_with(prefix)) continue;
        const std::string rest = setting.key.substr(prefix.size());
        const std::string name = rest.substr(0, rest.find_first_of(".["));
        if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
    return names;
}

// Suggests the closest name in the same section, unless another section has the exact name or the only close
// one.
std::string suggestion(const std::string& section, const std::string& name) {
    std::vector<std::string> leaves;
    for (const Setting& setting : settings())
        leaves.push_back(setting.key.substr(setting.key.rfind('.') + 1));
    const std::string here = nearest(name, keys_in(section));
    const std::string anywhere = nearest(name, leaves);
    if (!here.empty() && anywhere != name) return fmt::format("Did you mean {}{}?", section, here);
    if (anywhere.empty()) return fmt::format("The keys here are: {}.", fmt::join(keys_in(section), ", "));
    return fmt::format("Did you mean {}?",
                       settings()[std::ranges::find(leaves, anywhere) - leaves.begin()].key);
}

// Empty if no other trainer has this name.
std::string foreign_suggestion(const std::string& name, const std::string& algorithm) {
    const std::vector<const ForeignName*> found = find_foreign_names(name, algorithm);
    if (found.empty()) return "";
    const ForeignName& foreign = *found.front();
    std::string key = foreign.key;
    if (key.starts_with(kRewardPrefix)) key.insert(key.find(']'), "0");
    std::vector<std::string> sentences = {
        key.empty() ? fmt::format("Reins has no counterpart of {}'s {}.", foreign.library, foreign.name)
                    : fmt::format("Did you mean {}? It is {}'s {}.", key, foreign.library, foreign.name),
        foreign.difference, why_not_applicable(foreign, algorithm)};
    std::erase(sentences, "");
    return fmt::format("{}", fmt::join(sentences, " "));
}

// verl nests its settings, so an unknown section is explained by the first known name inside it.
std::string foreign_suggestion_within(const std::string& key, const Json& value,
                                      const std::string& algorithm) {
    std::string found = foreign_suggestion(key, algorithm);
    for (auto member = value.begin(); value.is_object() && found.empty() && member != value.end(); ++member)
        found = foreign_suggestion_within(fmt::format("{}.{}", key, member.key()), *member, algorithm);
    return found;
}

}  // namespace

std::string format_value(const Json& value) {
    std::string text = to_line(value);
    text.pop_back();
    return text.size() > 80 ? text.substr(0, 77) + "..." : text;
}

void find_unknown_keys(const Json& object, const std::string& prefix, const std::string& algorithm,
                       std::vector<Problem>& problems) {
    for (const auto& [name, value] : object.items()) {
        const std::string key = prefix + name;
        if (key == "$schema" && value.is_string()) continue;  // for editors
        if (name.find_first_of(".[") != std::string::npos) {
            const std::string foreign =
                find_setting(key) != nullptr ? "" : foreign_suggestion(key, algorithm);
            problems.push_back(
                {key, "A key in a file cannot be dotted.",
                 R"(Nest it, as in {"batch": {"prompts": 32}}.)" + (foreign.empty() ? "" : " " + foreign)});
        } else if (const Setting* setting = find_setting(key); setting != nullptr || key == "rewards") {
            if (setting != nullptr && setting->type == SettingType::Group && value.is_object())
                find_unknown_keys(value, key + ".", algorithm, problems);
        } else if (!is_section(key)) {
            std::string fix = foreign_suggestion_within(key, value, algorithm);
            if (fix.empty()) fix = foreign_suggestion(name, algorithm);
            problems.push_back(
                {key, "There is no such setting.", fix.empty() ? suggestion(prefix, name) : fix});
        } else if (value.is_object()) {
            find_unknown_keys(value, key + ".", algorithm, problems);
        } else {
            problems.push_back(
                {key, fmt::format("This is a section, but it is set to {}.", format_value(value)),
                 fmt::format("Put its settings inside it: {}.", fmt::join(keys_in(key + "."), ", "))});
        }
    }
}

}  // namespace reins
