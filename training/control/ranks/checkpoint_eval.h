// Evaluates a checkpoint with ranks of its own, which leave nothing behind.
#pragma once

#include <functional>

#include "schema/messages/rank_messages.h"
#include "schema/records/status.h"

namespace reins {

struct Evaluation {
    Report report;
    std::optional<Diagnosis> failure;  // in place of the report
    bool refused = false;              // the failure is the input's fault
};

// `launch` has the configuration, the models and the checkpoint. `on_alarm` hears of ranks that stand still.
Evaluation evaluate_checkpoint(Launch launch, const std::vector<std::string>& devices, int step,
                               const std::function<void(const Diagnosis&)>& on_alarm);

}  // namespace reins
