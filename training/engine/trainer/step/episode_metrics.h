// What a step's turns say about its episodes and tools.
#pragma once

#include "engine/trainer/step/experience.h"
#include "rewards/environments/tool_host.h"

namespace reins {

// Adds the metrics, and warnings of timeouts and crashes. Only the tools of `host` get metrics by name.
void describe_episodes(const std::vector<Experience>& samples, const ToolHost& host, StepMetrics& metrics,
                       std::vector<std::string>& warnings);

// Throws RewardBroken, with the cause, if every episode ended by a timeout or a crash.
void require_a_working_episode(const std::vector<Experience>& samples);

}  // namespace reins
