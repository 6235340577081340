// The alerts' thresholds, and what they need to know of the task.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

struct WeighedReward {
    std::string key;  // "rewards[0]"
    std::string name;
    double weight = 1;
    bool scores_all = true;      // it has no `when`
    bool more_is_better = true;  // a plain length is neither good nor bad
};

struct AlertSettings {
    bool applies = true;  // the offline algorithms have no alerts
    int patience = 1;
    // Empty where that alert is off.
    std::optional<double> kl_limit;
    std::optional<double> kl_negative;
    std::optional<double> first_ratio;
    std::optional<double> no_spread;
    std::optional<double> cut_off;
    std::optional<double> length_drift;
    std::optional<double> entropy_collapse;
    std::optional<double> repetition;
    std::optional<double> dominant_reward;
    std::optional<double> reward_hacking;

    std::optional<double> kl_target;
    bool in_float32 = false;
    bool asks_for_end = false;
    std::string sampling_limit;  // the setting that keeps sampling from the whole distribution, if any
    std::vector<WeighedReward> rewards;
};

// A watched job's configuration is partial, and an old run's lacks `alerts`. What is missing has its default.
AlertSettings alert_settings(const Json& config);

}  // namespace reins
