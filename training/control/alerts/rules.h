// The alert rules. Each checks for its symptom at the latest step; AlertMonitor decides when to raise an
// alert.
#pragma once

#include "control/alerts/alert_settings.h"
#include "control/alerts/trace.h"

namespace reins {

struct Symptom {
    std::string metric;
    std::string setting;
    std::string text;
    bool is_immediate = false;  // the evidence already spans many steps, so the symptom need not persist
};

using AlertRule = std::optional<Symptom>(const MetricTraces& run, const AlertSettings& settings);

// level_rules.cpp: a metric is past a fixed limit.
AlertRule kl_runaway, kl_negative, first_ratio_off, no_spread, cut_off;
// drift_rules.cpp: a metric has drifted from its level at the start of the run.
AlertRule length_drift, entropy_collapse, repetition;
// reward_rules.cpp: the rewards compared with each other.
AlertRule dominant_reward, reward_hacking;

}  // namespace reins
