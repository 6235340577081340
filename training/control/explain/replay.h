// Replays steps on temporary ranks, checks them against the records, and explains the last.
#pragma once

#include <functional>
#include <variant>

#include "control/explain/replay_plan.h"
#include "schema/records/status.h"
#include "schema/replies/explain_reply.h"

namespace reins {

struct ReplayHooks {
    std::function<fs::path(const std::string& setting, const PlannedModel&)> fetch;
    std::function<void(const ExplainProgress&)> on_progress;
    std::function<void(const Diagnosis&)> on_alarm;  // when ranks stall
    // The prompt to show for a line of samples.jsonl.
    std::function<std::string(const std::string& line)> gist;
};

// Loads no reward. Returns why the ranks failed, if they did. Throws InputError.
std::variant<Explanation, Diagnosis> explain_by_replay(ReplayPlan plan, const ReplayHooks& hooks);

}  // namespace reins
