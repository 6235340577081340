// The rules. Each says whether its sign shows at the latest step; AlertWatch decides when that is an alert.
#pragma once

#include "control/alerts/alert_settings.h"
#include "control/alerts/trace.h"

namespace reins {

struct Sign {
    std::string metric;
    std::string setting;
    std::string text;
    bool at_once = false;  // its evidence spans many steps already, so it need not last
};

using AlertRule = std::optional<Sign>(const Traces& run, const AlertSettings& settings);

// level_rules.cpp: a figure is past a fixed limit.
AlertRule kl_runaway, kl_negative, first_ratio_off, no_spread, cut_off;
// drift_rules.cpp: a figure has left the level at which the run began.
AlertRule length_drift, entropy_collapse, repetition;
// reward_rules.cpp: the rewards against each other.
AlertRule dominant_reward, reward_hacking;

}  // namespace reins
