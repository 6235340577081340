// The settings that can change while a run trains, and the checks on such a change.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

struct LiveSetting {
    std::string key;     // a weight's is "rewards.N.weight"
    std::string reward;  // the reward's name, for a weight
};

// The settings that a run with this configuration can change. Trainer::change_settings() applies each.
std::vector<LiveSetting> live_settings(const Json& config);
// Accepts a weight as "rewards[N].weight" and "rewards.NAME.weight" too.
std::optional<LiveSetting> find_live_setting(const Json& config, const std::string& key);
std::string weight_key(size_t reward);

// Parses each "KEY=VALUE" into an object that maps keys to values. Throws InputError.
Json parse_live_change(const std::vector<std::string>& assignments);
// `requested` maps dotted keys to new values. `config` is the run's configuration.
std::vector<Problem> check_live_change(const Json& config, const Json& requested);
// A change that has passed that check, with each key as live_settings() writes it.
Json with_live_keys(const Json& config, const Json& requested);

}  // namespace reins
