#include "control/alerts/alert_monitor.h"

#include <algorithm>
#include <array>

#include "control/alerts/rules.h"

namespace reins {
namespace {

struct NamedRule {
    const char* name;
    AlertRule* find_symptom;
};

// A step's alerts are printed in this order, so the most informative rules come last.
constexpr std::array<NamedRule, 10> kAlertRules = {{{"first_ratio", first_ratio_off},
                                                    {"no_spread", no_spread},
                                                    {"dominant_reward", dominant_reward},
                                                    {"cut_off", cut_off},
                                                    {"length_drift", length_drift},
                                                    {"entropy_collapse", entropy_collapse},
                                                    {"kl_negative", kl_negative},
                                                    {"kl_runaway", kl_runaway},
                                                    {"repetition", repetition},
                                                    {"reward_hacking", reward_hacking}}};

// Doubles with each alert, so that a metric that hovers at its limit does not flood a long run with alerts.
int quiet_steps_to_clear(int times_raised) {
    return 10 << std::min(times_raised, 20);
}

}  // namespace

AlertMonitor::AlertMonitor(const Json& config) : settings_(alert_settings(config)) {}

std::vector<Alert> AlertMonitor::add_step(const StepMetrics& metrics) {
    std::vector<Alert> alerts = due_alerts(metrics);
    for (const Alert& alert : alerts) mark_raised(alert);
    return alerts;
}

void AlertMonitor::restore_step(const StepMetrics& metrics, const std::vector<Alert>& recorded) {
    due_alerts(metrics);
    for (const Alert& alert : recorded) {
        if (alert.step == step_) mark_raised(alert);
    }
}

std::vector<Alert> AlertMonitor::due_alerts(const StepMetrics& metrics) {
    const int step = metrics.step();
    if (!settings_.applies || step <= step_) return {};
    if (std::ranges::any_of(weight_changes_, [&](const WeightChange& change) {
            return change.step > step_ && change.step <= step;
        }))
        traces_.forget_rewards();
    for (WeightedReward& reward : settings_.rewards)
        reward.weight = weight_at(weight_changes_, reward.name, step, reward.weight);
    step_ = step;
    traces_.add_step(step, metrics);
    std::vector<Alert> alerts;
    for (const auto& [name, find_symptom] : kAlertRules) {
        RuleState& state = states_[name];
        const std::optional<Symptom> symptom = find_symptom(traces_, settings_);
        state.symptom_steps = symptom ? state.symptom_steps + 1 : 0;
        state.quiet_steps = symptom ? 0 : state.quiet_steps + 1;
        if (state.quiet_steps >= quiet_steps_to_clear(state.times_raised)) state.is_active = false;
        if (symptom && !state.is_active &&
            (symptom->is_immediate || state.symptom_steps >= settings_.patience))
            alerts.push_back({name, symptom->metric, symptom->setting, symptom->text, step,
                              step - state.symptom_steps + 1});
    }
    return alerts;
}

void AlertMonitor::mark_raised(const Alert& alert) {
    RuleState& state = states_[alert.name];
    state.is_active = true;
    state.quiet_steps = 0;
    ++state.times_raised;
}

}  // namespace reins
