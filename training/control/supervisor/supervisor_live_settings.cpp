// How the supervisor raises alerts, and applies changes to the settings of a live run.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "assets/checkpoints/checkpoint.h"
#include "control/alerts/recorded_run.h"
#include "control/supervisor/supervisor.h"
#include "schema/config/config_file.h"
#include "schema/config/live_settings.h"

namespace reins {
namespace {

std::string note_on_change(const Json& document, const LiveSetting& setting) {
    const Config config = typed_config(document);
    if (!setting.reward.empty()) {
        if (std::ranges::all_of(config.rewards,
                                [](const RewardConfig& reward) { return reward.weight == 0; }))
            return " Every reward now has weight 0, so the rewards teach nothing.";
        return config.evaluates() ? " Total rewards, in evaluation too, are not comparable across this step."
                                  : " Total rewards are not comparable across this step.";
    }
    if (setting.key == "algorithm.kl.coef") return config.algorithm.kl.target ? " It adapts from there." : "";
    const bool is_scheduled =
        config.optimizer.schedule != LrSchedule::Constant || config.optimizer.warmup_steps > 0;
    return is_scheduled ? " It is the peak, which the schedule scales." : "";
}

// A "change" event.
struct RecordedChange {
    int step = 0;  // the first step with the new value
    Json value;
    Json was;
};

std::optional<RecordedChange> last_change(const std::vector<Json>& events, const LiveSetting& setting) {
    std::optional<RecordedChange> last;
    for (const Json& event : events) {
        if (setting.reward.empty() ? event.value("key", Json()) == Json(setting.key)
                                   : event.value("reward", Json()) == Json(setting.reward))
            last = {event.at("step").get<int>(), event.value("value", Json()), event.value("was", Json())};
    }
    return last;
}

// A resume may have moved a reward to another index, so a weight is found by its reward's name.
const Json* saved_value(const Json& saved, const LiveSetting& setting) {
    for (const LiveSetting& earlier : live_settings(saved)) {
        if (setting.reward.empty() ? earlier.key == setting.key : earlier.reward == setting.reward)
            return find_value(saved, earlier.key);
    }
    return nullptr;
}

}  // namespace

void Supervisor::restore_live_state() {
    next_step_ = status_.step + 1;
    recorded_alerts_.clear();
    for (const Json& event : events_of_type(folder_, "alert"))
        recorded_alerts_.push_back(alert_from_event(event));

    // The newest values apply from the checkpoint on, even if they were first set for a later step.
    const Json saved = status_.checkpoint_step
                           ? Checkpoint(checkpoint_folder(folder_, *status_.checkpoint_step)).config()
                           : Json::object();
    const std::vector<Json> events = events_of_type(folder_, "change");
    for (const LiveSetting& setting : live_settings(prepared_.plan.config)) {
        const Json& value = *find_value(prepared_.plan.config, setting.key);
        const Json* before = saved_value(saved, setting);
        const std::optional<RecordedChange> last = last_change(events, setting);
        const bool was_rolled_back = last && last->step > status_.step;
        const bool differs = before != nullptr && *before != value;
        if (!differs && !was_rolled_back) continue;
        changes_[setting.key] = value.get<double>();
        if (was_rolled_back && last->step == next_step_ && last->value == value) continue;
        record_change(setting.key, differs ? *before : last.value().was, value);
    }
    // Last, since the monitor reads the weight changes that were just recorded.
    alert_monitor_ = restore_monitor(folder_, prepared_.plan.config);
}

void Supervisor::raise_alerts(const StepMetrics& metrics) {
    for (const Alert& alert : alert_monitor_->add_step(metrics)) {
        // A step that is repeated after a resume or a restart would raise the same alert again.
        if (std::ranges::any_of(recorded_alerts_, [&](const Alert& old) {
                return old.step == alert.step && old.name == alert.name;
            }))
            continue;
        record(alert_event(alert));
    }
}

std::string Supervisor::on_set(const Json& requested) {
    if (has_ended(status_.state)) return "The run has ended. Use `reins resume` with --set.";
    if (status_.state == RunState::Starting)
        return "The run is still starting. Try again once it is training.";
    if (stop_requested_) return "The run is stopping. Use `reins resume` with --set.";
    if (next_step_ > config_.steps) return "The run has no step left that this could apply to.";
    std::vector<std::string> refusals;
    for (const Problem& problem : check_live_change(prepared_.plan.config, requested))
        refusals.push_back(describe(problem));
    if (!refusals.empty()) return fmt::format("{}", fmt::join(refusals, " "));

    Json config = prepared_.plan.config;
    const Json accepted = with_live_keys(config, requested);
    for (const auto& [key, value] : accepted.items()) set_value(config, key, value);
    try {
        store_config(folder_, config);
    } catch (const std::system_error& error) {
        return fmt::format("Nothing was changed. {}.", error.what());
    }
    const Json before = std::exchange(prepared_.plan.config, config);
    for (const auto& [key, value] : accepted.items()) {
        changes_[key] = value.get<double>();
        record_change(key, *find_value(before, key), value);
    }
    alert_monitor_->set_weight_changes(weight_changes(folder_));
    return "";
}

void Supervisor::record_change(const std::string& key, const Json& was, const Json& value) {
    const LiveSetting setting = find_live_setting(prepared_.plan.config, key).value();
    Json details = {{"key", key}, {"value", value}, {"was", was}};
    if (!setting.reward.empty()) details["reward"] = setting.reward;
    record(make_event(
        next_step_, "change",
        fmt::format("{} changed from {} to {}, from step {} on.{}",
                    setting.reward.empty() ? key : fmt::format("{} ({})", key, setting.reward), was.dump(),
                    value.dump(), next_step_, note_on_change(prepared_.plan.config, setting)),
        details));
}

}  // namespace reins
