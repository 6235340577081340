#include "control/alerts/alert_monitor.h"

#include <algorithm>
#include <array>

#include "control/alerts/rules.h"

namespace reins {
namespace {

struct NamedRule {
    const char* name;
    AlertRule* find_sign;
};

// Of one step's alerts the window shows the last, so the most telling stand last.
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

// It doubles each time, so that a figure that hovers at its limit does not fill a long run with alerts.
int quiet_steps_to_clear(int times_raised) {
    return 10 << std::min(times_raised, 20);
}

}  // namespace

AlertWatch::AlertWatch(const Json& config) : settings_(alert_settings(config)) {}

std::vector<Alert> AlertWatch::add_step(const Json& metrics) {
    std::vector<Alert> alerts = due_alerts(metrics);
    for (const Alert& alert : alerts) mark_as_said(alert);
    return alerts;
}

void AlertWatch::recall_step(const Json& metrics, const std::vector<Alert>& recorded) {
    due_alerts(metrics);
    for (const Alert& alert : recorded) {
        if (alert.step == step_) mark_as_said(alert);
    }
}

std::vector<Alert> AlertWatch::due_alerts(const Json& metrics) {
    const int step = metrics.value("step", 0);
    if (!settings_.applies || step <= step_) return {};
    step_ = step;
    traces_.add_step(step, metrics);
    std::vector<Alert> alerts;
    for (const auto& [name, find_sign] : kAlertRules) {
        RuleState& state = states_[name];
        const std::optional<Sign> sign = find_sign(traces_, settings_);
        state.shown = sign ? state.shown + 1 : 0;
        state.quiet = sign ? 0 : state.quiet + 1;
        if (state.quiet >= quiet_steps_to_clear(state.times_raised)) state.stands = false;
        if (sign && !state.stands && (sign->at_once || state.shown >= settings_.patience))
            alerts.push_back({name, sign->metric, sign->setting, sign->text, step, step - state.shown + 1});
    }
    return alerts;
}

void AlertWatch::mark_as_said(const Alert& alert) {
    RuleState& state = states_[alert.name];
    state.stands = true;
    state.quiet = 0;
    ++state.times_raised;
}

}  // namespace reins
