#include "rewards/kinds.h"

#include "rewards/code/code_reward.h"
#include "rewards/environments/environment_reward.h"
#include "rewards/math/math_reward.h"
#include "rewards/python/python_reward.h"
#include "rewards/rules.h"
#include "rewards/servers/http_reward.h"
#include "rewards/servers/judge_reward.h"
#include "rewards/servers/secrets.h"

namespace reins {
namespace {

const RewardKind* find_kind(const RewardConfig& config) {
    const auto found = reward_kinds().find(config.type);
    return found != reward_kinds().end() ? &found->second : nullptr;
}

}  // namespace

const std::map<std::string, RewardKind>& reward_kinds() {
    static const std::map<std::string, RewardKind> kinds = {
        {"python", {make_python_reward, check_python_reward, check_python_input}},
        {"http", {make_http_reward, nullptr, check_http_input}},
        {"judge", {make_judge_reward, nullptr, check_judge_input}},
        {"math", {make_math_reward, check_math_reward, check_math_input}},
        {"code", {make_code_reward, check_code_reward, check_code_input}},
        {"regex", {make_regex_reward}},
        {"length", {make_length_reward}},
        {"environment", {make_environment_reward}},
    };
    return kinds;
}

std::unique_ptr<Reward> make_reward(const RewardConfig& config, const RewardContext& context) {
    const RewardKind* kind = find_kind(config);
    return kind != nullptr ? kind->make(config, context) : nullptr;
}

void disable_custom_interpreter(RewardConfig& config) {
    // The default interpreter is the user's own, so it is safe whoever wrote the config.
    if (config.fields.contains("interpreter") && config.fields.at("interpreter") != "python3")
        config.fields["interpreter"] = nullptr;
}

void check_reward(const RewardConfig& config) {
    refuse_stored_secrets(config);
    const RewardKind* kind = find_kind(config);
    if (kind != nullptr && kind->check != nullptr) return kind->check(config);
    make_reward(config, {});
}

void check_reward_input(const RewardConfig& config, const RewardInput& input) {
    reward_text(config, input);
    const RewardKind* kind = find_kind(config);
    if (kind != nullptr && kind->check_input != nullptr) kind->check_input(config, input);
}

}  // namespace reins
