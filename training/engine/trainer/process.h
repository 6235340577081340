// A rank's process from its launch to its end: it follows orders, and says why it fails.
#pragma once

#include <functional>

#include "schema/messages/rank_messages.h"

namespace reins {

struct Groups;

// For a process that is no rank of a run. It takes its share of the cores and its GPU, and calls `serve`.
void serve_on_device(const Launch& launch, void (*serve)(const Launch&));

// Over the channel that it has inherited. Returns only if all went well. `adapt` may replace the groups.
void work_as_rank(const std::function<void(Groups&)>& adapt = {});

}  // namespace reins
