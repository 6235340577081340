#include "schema/config/live_settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "base/json/json_limits.h"
#include "schema/config/config_file.h"
#include "schema/config/unknown_keys.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

constexpr std::array kLiveScalars = {"optimizer.lr", "algorithm.kl.coef"};

Problem why_not_live(const Json& config, const std::string& key) {
    std::vector<std::string> keys;
    for (const LiveSetting& live : live_settings(config))
        keys.push_back(live.reward.empty() ? live.key : fmt::format("{} ({})", live.key, live.reward));
    const std::string hint = fmt::format("A live run can change {}.", fmt::join(keys, ", "));
    const bool is_of_reward = key.starts_with("rewards.") || key.starts_with("rewards[");
    if (is_of_reward && key.ends_with(".weight")) return {key, "The run has no such reward.", hint};
    if (std::ranges::count(kLiveScalars, key) > 0)
        return {key, "The run's algorithm does not use this setting.", "Remove it."};
    const Setting* setting = find_setting(key);
    if (setting == nullptr && find_value(config, key) == nullptr)
        return {key, "There is no such setting.", hint};
    return {key, "This cannot change while the run is live.",
            hint + (setting != nullptr && setting->is(kFixed) ? " For this, start a new run."
                                                              : " For this, stop it and resume with --set.")};
}

}  // namespace

std::string weight_key(size_t reward) {
    return fmt::format("rewards.{}.weight", reward);
}

std::vector<LiveSetting> live_settings(const Json& config) {
    std::vector<LiveSetting> live;
    for (const char* key : kLiveScalars) {
        if (find_value(config, key) != nullptr) live.push_back({key, ""});
    }
    for (size_t reward = 0; find_value(config, weight_key(reward)) != nullptr; ++reward) {
        const Json* name = find_value(config, fmt::format("rewards.{}.name", reward));
        if (name != nullptr && name->is_string())
            live.push_back({weight_key(reward), name->get<std::string>()});
    }
    return live;
}

std::optional<LiveSetting> find_live_setting(const Json& config, const std::string& key) {
    const std::vector<LiveSetting> all = live_settings(config);
    // By index first, since a reward's name may be a number.
    for (const LiveSetting& live : all) {
        if (find_value(config, live.key) == find_value(config, key)) return live;
    }
    for (const LiveSetting& live : all) {
        if (!live.reward.empty() && key == fmt::format("rewards.{}.weight", live.reward)) return live;
    }
    return std::nullopt;
}

Json parse_live_change(const std::vector<std::string>& assignments) {
    Json requested = Json::object();
    for (const std::string& assignment : assignments) {
        const size_t equals = assignment.find('=');
        if (equals == std::string::npos)
            throw InputError("", assignment + " is not KEY=VALUE.",
                             "Write it as in optimizer.lr=5e-6 or rewards.0.weight=0.5.");
        const std::string text = assignment.substr(equals + 1);
        // ".5" and "-.5" are not valid JSON.
        const Json value = json_or_discarded(text.starts_with('.')    ? "0" + text
                                             : text.starts_with("-.") ? "-0" + text.substr(1)
                                                                      : text);
        requested[assignment.substr(0, equals)] = value.is_discarded() ? Json(text) : value;
    }
    return requested;
}

std::vector<Problem> check_live_change(const Json& config, const Json& requested) {
    if (!requested.is_object() || requested.empty())
        return {{"", "No setting was specified.", "Pass one as in optimizer.lr=5e-6."}};
    std::vector<Problem> problems;
    for (const auto& [key, value] : requested.items()) {
        const std::optional<LiveSetting> live = find_live_setting(config, key);
        if (!live) {
            problems.push_back(why_not_live(config, key));
            continue;
        }
        const Setting& setting = *find_setting(live->reward.empty() ? live->key : "rewards[].weight");
        if (setting.accepts(value)) continue;
        problems.push_back(
            {key, fmt::format("{} is not allowed here.", format_value(value)), setting.fix_for(value)});
    }
    return problems;
}

Json with_live_keys(const Json& config, const Json& requested) {
    Json renamed = Json::object();
    for (const auto& [key, value] : requested.items())
        renamed[find_live_setting(config, key).value().key] = value;
    return renamed;
}

}  // namespace reins
