// A rank's process from launch to exit: it executes the supervisor's commands, and reports why it fails.
#pragma once

#include <functional>

#include "schema/messages/rank_messages.h"

namespace reins {

struct ProcessGroups;

// For a standalone process: sets its thread count, selects its GPU, and calls `serve`.
void serve_on_device(const Launch& launch, void (*serve)(const Launch&));

// Runs a rank over the inherited channel. Returns only on success. `adapt` may replace the process groups.
void run_rank_process(const std::function<void(ProcessGroups&)>& adapt = {});

}  // namespace reins
