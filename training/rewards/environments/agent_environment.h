// Episodes with an OpenRLHF agent, which answers each turn with raw text and a reward.
#pragma once

#include "rewards/environments/environment.h"
#include "rewards/environments/tool_host.h"

namespace reins {

// Keeps a reference to `maker`.
std::unique_ptr<Environment> make_agent_environment(const EnvironmentConfig& config, const PromptMaker& maker,
                                                    std::shared_ptr<ToolHost> host);

// What the agent's reset() gets: {"observation", "label"}.
Json agent_reset_state(const Prompt& prompt);

}  // namespace reins
