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

std::string note_on_change(const Config& config, const std::string& key) {
    if (key == "algorithm.kl.coef") return config.algorithm.kl.target ? " It adapts from there." : "";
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

// The last change of each setting.
std::map<std::string, RecordedChange> recorded_changes(const RunFolder& run) {
    std::map<std::string, RecordedChange> changes;
    for (const Json& event : events_of_type(run, "change")) {
        if (const Json key = event.value("key", Json()); key.is_string())
            changes[key.get<std::string>()] = {event.at("step").get<int>(), event.value("value", Json()),
                                               event.value("was", Json())};
    }
    return changes;
}

}  // namespace

void Supervisor::restore_live_state() {
    next_step_ = status_.step + 1;
    alert_monitor_ = restore_monitor(folder_, prepared_.plan.config);
    recorded_alerts_.clear();
    for (const Json& event : events_of_type(folder_, "alert"))
        recorded_alerts_.push_back(alert_from_event(event));

    // The newest values apply from the checkpoint on, even if they were first set for a later step.
    const Json saved = status_.checkpoint_step
                           ? Checkpoint(checkpoint_folder(folder_, *status_.checkpoint_step)).config()
                           : Json::object();
    const std::map<std::string, RecordedChange> earlier = recorded_changes(folder_);
    for (const char* key : kLiveSettings) {
        const Json* value = find_value(prepared_.plan.config, key);
        if (value == nullptr) continue;
        const Json* before = find_value(saved, key);
        const auto last = earlier.find(key);
        const bool was_rolled_back = last != earlier.end() && last->second.step > status_.step;
        const bool differs = before != nullptr && *before != *value;
        if (!differs && !was_rolled_back) continue;
        changes_[key] = value->get<double>();
        if (was_rolled_back && last->second.step == next_step_ && last->second.value == *value) continue;
        record_change(key, differs ? *before : last->second.was, *value);
    }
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
    for (const auto& [key, value] : requested.items()) set_value(config, key, value);
    try {
        store_config(folder_, config);
    } catch (const std::system_error& error) {
        return fmt::format("Nothing was changed. {}.", error.what());
    }
    const Json before = std::exchange(prepared_.plan.config, config);
    for (const auto& [key, value] : requested.items()) {
        changes_[key] = value.get<double>();
        record_change(key, *find_value(before, key), value);
    }
    return "";
}

void Supervisor::record_change(const std::string& key, const Json& was, const Json& value) {
    record(make_event(next_step_, "change",
                      fmt::format("{} changed from {} to {}, from step {} on.{}", key, was.dump(),
                                  value.dump(), next_step_, note_on_change(config_, key)),
                      {{"key", key}, {"value", value}, {"was", was}}));
}

}  // namespace reins
