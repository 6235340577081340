// Episodes with TRL's tools and environments, by the rules of its tool loop.
#pragma once

#include "rewards/environments/environment.h"
#include "rewards/environments/tool_host.h"

namespace reins {

// Keeps a reference to `maker`. Throws InputError if the chat template cannot be used with tools.
std::unique_ptr<Environment> make_tool_environment(const EnvironmentConfig& config, const PromptMaker& maker,
                                                   std::shared_ptr<ToolHost> host);

// The keyword arguments of reset(): the row's columns, and its prompt if it has one.
Json reset_arguments(const Prompt& prompt);

}  // namespace reins
