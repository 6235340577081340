// Evaluates a checkpoint on temporary ranks.
#pragma once

#include <functional>

#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"

namespace reins {

struct Evaluation {
    Report report;
    std::optional<Diagnosis> failure;  // set instead of the report
};

// `launch` has the configuration, the models and the checkpoint. `on_alarm` is called when ranks stall.
Evaluation evaluate_checkpoint(Launch launch, const std::vector<std::string>& devices, int step,
                               const std::function<void(const Diagnosis&)>& on_alarm);

}  // namespace reins
