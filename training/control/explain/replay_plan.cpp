#include "control/explain/replay_plan.h"

#include <algorithm>
#include <array>

#include "assets/checkpoints/retention.h"
#include "control/alerts/alert.h"
#include "control/explain/recorded_step.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/run/watched_run.h"

namespace reins {
namespace {

// A live run may prune a checkpoint between the listing and the lock.
void choose_start(ReplayPlan& plan, bool verifies) {
    for (std::vector<int> steps = checkpoint_steps(plan.run); !steps.empty(); steps.pop_back()) {
        if (steps.back() >= plan.step) continue;
        try {
            Descriptor lock = lock_checkpoint(plan.run, steps.back());
            plan.checkpoint = verifies ? open_verified_checkpoint(plan.run, steps.back())
                                       : Checkpoint(checkpoint_folder(plan.run, steps.back()));
            plan.checkpoint_lock = std::move(lock);
            return;
        } catch (const InputError&) {
            continue;
        }
    }
}

// The shortest time that the run took to start, since a first start may have included a download.
double load_seconds(const RunFolder& run) {
    std::optional<double> shortest;
    std::optional<double> began;
    for (const Json& event : events_of_type(run, "state")) {
        const std::optional<double> time = number_from_json(event.value("time", Json()));
        const Json state = event.value("state", Json());
        if (state == Json("running") && began && time)
            shortest = std::min(*time - *began, shortest.value_or(*time - *began));
        began = state == Json("starting") ? time : std::nullopt;
    }
    return shortest.value_or(0);
}

}  // namespace

Json ReplayPlan::config_at(int replayed_step) const {
    Json config = history.at(replayed_step);
    for (const std::string& assignment : assignments) apply_assignment(config, assignment);
    return config;
}

double ReplayPlan::estimated_seconds() const {
    const Config config = typed_config(config_at(step));
    // A forward pass costs about a third of a training pass. An online step repeats the policy's, and
    // explaining adds four, in float32, which a GPU runs several times slower than bfloat16.
    const auto forward = [&](const StepMetrics& metrics) {
        return metrics.get("time/update").value_or(0) / (3.0 * config.batch.epochs);
    };
    const bool is_float32_slow = config.devices.type != "cpu" && config.policy.precision == "bfloat16";
    double seconds = load_seconds(run) + 4 * forward(recorded.back()) * (is_float32_slow ? 6 : 1);
    for (const StepMetrics& metrics : recorded) {
        seconds += metrics.get("time/update").value_or(0) + metrics.get("time/reference").value_or(0) +
                   (config.algorithm.spec().is_online() ? forward(metrics) : 0);
    }
    return seconds;
}

void check_replay_request(const RunFolder& run, int step, const std::vector<std::string>& assignments) {
    if (const Status status = run.read_status(); !status.watched.empty())
        throw InputError("", why_only_watched(status),
                         "Only a run that Reins trained can be replayed. `reins import` converts the job.");
    constexpr std::array<std::string_view, 7> allowed = {
        "devices.",      "health.",    "batch.micro=", "policy.precision=", "policy.gradient_checkpointing=",
        "policy.model=", "data.train="};
    for (const std::string& assignment : assignments) {
        if (std::ranges::any_of(allowed,
                                [&](std::string_view start) { return assignment.starts_with(start); }))
            continue;
        throw InputError(assignment.substr(0, assignment.find('=')),
                         "A replay keeps this setting as the run had it.",
                         "Set only devices.*, health.*, batch.micro, policy.precision or "
                         "policy.gradient_checkpointing, or policy.model or data.train if they have moved.");
    }
    if (step < 1) throw InputError("--step", "Training steps count from 1.", "Choose a later step.");
    recorded_metrics(run, step);
}

ReplayPlan plan_replay(const RunFolder& run, int step, const std::vector<std::string>& assignments,
                       bool verifies) {
    ReplayPlan plan{run, step, assignments, ConfigHistory(run, step)};
    choose_start(plan, verifies);
    for (int replayed = plan.checkpoint ? plan.checkpoint->step() + 1 : 1; replayed <= step; ++replayed) {
        plan.recorded.push_back(recorded_metrics(run, replayed));
        // Refuse now, and not after the earlier steps have been replayed.
        Json config = plan.config_at(replayed);
        if (config.at("samples").at("token_share") < 1)
            recorded_step(run, plan.recorded.back(), std::move(config));
    }
    return plan;
}

}  // namespace reins
