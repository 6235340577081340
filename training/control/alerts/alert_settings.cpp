#include "control/alerts/alert_settings.h"

#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

Json configured_or_null(const Json& document, const std::string& key) {
    const Json* value = find_value(document, key);
    return value != nullptr ? *value : Json();
}

Json configured_or_default(const Json& config, const std::string& key) {
    const Setting& setting = *find_setting(key);
    const Json* value = find_value(config, key);
    return value != nullptr && setting.accepts(*value) ? *value : setting.default_value;
}

bool is_changed(const Json& config, const std::string& key) {
    return configured_or_default(config, key) != find_setting(key)->default_value;
}

bool expects_eos(const Json& config) {
    for (const char* key :
         {"generation.stop_tokens", "generation.stop_strings", "algorithm.missing_end_penalty",
          "algorithm.mask_truncated", "algorithm.length_penalty", "data.chat.system"}) {
        if (is_changed(config, key)) return true;
    }
    for (const Json& reward : configured_or_null(config, "rewards")) {
        if (reward_spec_of(reward).needs_ending) return true;
    }
    return configured_or_null(config, "data.chat.apply") == Json("always");
}

std::vector<WeightedReward> weighted_rewards(const Json& config) {
    std::vector<WeightedReward> rewards;
    int index = 0;
    for (const Json& reward : configured_or_null(config, "rewards")) {
        const std::string key = "rewards[" + std::to_string(index++) + "]";
        const Json name = configured_or_null(reward, "name");
        if (!name.is_string()) continue;
        rewards.push_back(
            {key, name.get<std::string>(), number_from_json(configured_or_null(reward, "weight")).value_or(1),
             configured_or_null(reward, "when").empty(),
             !reward_spec_of(reward).only_measures || !configured_or_null(reward, "target").is_null()});
    }
    return rewards;
}

}  // namespace

AlertSettings alert_settings(const Json& config) {
    const auto limit = [&](const std::string& name) {
        return number_from_json(configured_or_default(config, "alerts." + name));
    };
    const std::string algorithm = configured_or_default(config, "algorithm.name");
    AlertSettings result{.applies = algorithm_spec(algorithm).is_online(),
                         .patience = configured_or_default(config, "alerts.patience").get<int>(),
                         .kl_limit = limit("kl_nats"),
                         .kl_negative = limit("kl_negative"),
                         .first_ratio = limit("first_ratio"),
                         .no_spread = limit("no_spread"),
                         .cut_off = limit("cut_off"),
                         .length_drift = limit("length_drift"),
                         .entropy_collapse = limit("entropy_collapse"),
                         .repetition = limit("repetition"),
                         .dominant_reward = limit("dominant_reward"),
                         .reward_hacking = limit("reward_hacking"),
                         .kl_target = number_from_json(configured_or_null(config, "algorithm.kl.target")),
                         .in_float32 = configured_or_null(config, "policy.precision") == Json("float32"),
                         .expects_eos = expects_eos(config),
                         .rewards = weighted_rewards(config)};
    if (result.kl_target) {
        result.kl_limit = limit("kl_factor");
        if (result.kl_limit) *result.kl_limit *= *result.kl_target;
    }
    if (configured_or_default(config, "alerts.first_ratio") == Json("auto"))
        result.first_ratio = result.in_float32 ? 0.001 : 0.5;
    for (const char* key : {"generation.top_p", "generation.top_k", "generation.min_new_tokens"}) {
        if (is_changed(config, key)) result.sampling_limit = key;
    }
    return result;
}

}  // namespace reins
