// The alert thresholds, and the facts about the task that the rules need.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"

namespace reins {

struct WeightedReward {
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
    bool expects_eos = false;
    std::string sampling_limit;  // the setting that truncates the sampling distribution, if any
    std::vector<WeightedReward> rewards;
};

// Missing settings get their defaults: a watched job's configuration is partial, and an old run's lacks
// `alerts`.
AlertSettings alert_settings(const Json& config);

}  // namespace reins
