#include "rewards/environments/environment.h"

#include "rewards/environments/agent_environment.h"
#include "rewards/environments/built_in.h"
#include "rewards/environments/tool_environment.h"

namespace reins {

std::unique_ptr<Environment> make_environment(const Config& config, const PromptMaker& maker,
                                              std::shared_ptr<ToolHost> host) {
    if (config.generation.second_pass) return make_second_pass_environment(maker);
    if (!config.environment) return make_single_turn_environment();
    return config.environment->agent ? make_agent_environment(*config.environment, maker, std::move(host))
                                     : make_tool_environment(*config.environment, maker, std::move(host));
}

}  // namespace reins
