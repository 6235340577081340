#include "rewards/kinds.h"

#include <map>

#include "rewards/math/math_reward.h"
#include "rewards/python/python_reward.h"
#include "rewards/rules.h"
#include "rewards/servers/http_reward.h"
#include "rewards/servers/judge_reward.h"
#include "rewards/servers/secrets.h"

namespace reins {
namespace {

struct RewardKind {
    std::unique_ptr<Reward> (*make)(const RewardConfig&, const RewardContext&);
    // Null if creating the reward is fast and has no side effects, so that it serves as the check.
    void (*check)(const RewardConfig&) = nullptr;
    // Null if the reward needs only the text.
    void (*check_input)(const RewardConfig&, const RewardInput&) = nullptr;
};

std::unique_ptr<Reward> make_rule(const RewardConfig& config, const RewardContext& /*context*/) {
    return make_rule_reward(config);
}

const RewardKind* find_kind(const RewardConfig& config) {
    static const std::map<std::string, RewardKind> kinds = {
        {"python", {make_python_reward, check_python_reward, check_python_input}},
        {"http", {make_http_reward, nullptr, check_http_input}},
        {"judge", {make_judge_reward, nullptr, check_judge_input}},
        {"math", {make_math_reward, check_math_reward, check_math_input}},
        {"regex", {make_rule}},
        {"length", {make_rule}},
    };
    const auto found = kinds.find(config.type);
    return found != kinds.end() ? &found->second : nullptr;
}

}  // namespace

std::unique_ptr<Reward> make_reward(const RewardConfig& config, const RewardContext& context) {
    const RewardKind* kind = find_kind(config);
    return kind != nullptr ? kind->make(config, context) : nullptr;
}

void disable_custom_interpreter(RewardConfig& config) {
    // The default interpreter is the user's own, so it is safe whoever wrote the config.
    if (config.type == "python" && config.fields.at("interpreter") != "python3")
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
