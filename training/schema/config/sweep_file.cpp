#include "schema/config/sweep_file.h"

#include <fmt/format.h>

#include "schema/config/config_file.h"

namespace reins {

bool can_be_swept(const Setting& setting) {
    using enum SettingType;
    const bool is_single = setting.type != StringList && setting.type != IntegerList &&
                           setting.type != Object && setting.type != Group;
    return is_single && !setting.is(kHidden) && setting.key != "name" && setting.key != "rewards[].type";
}

bool is_sweep(const Setting* setting, const Json* value) {
    if (setting == nullptr || value == nullptr || !value->is_array() || !can_be_swept(*setting)) return false;
    return !setting->accepts(*value);
}

Json swept_lists(const Json& document) {
    const Json* rewards = find_value(document, "rewards");
    const size_t reward_count = rewards != nullptr && rewards->is_array() ? rewards->size() : 0;
    Json lists = Json::object();
    for (const Setting& setting : settings()) {
        const bool is_reward_field = setting.key.starts_with(kRewardPrefix);
        for (size_t i = 0; i < (is_reward_field ? reward_count : 1); ++i) {
            const std::string key =
                is_reward_field ? fmt::format("rewards[{}].{}", i, setting.key.substr(kRewardPrefix.size()))
                                : setting.key;
            // An empty list is left for preflight to refuse as a value.
            if (const Json* value = find_value(document, key); is_sweep(&setting, value) && !value->empty())
                lists[key] = *value;
        }
    }
    return lists;
}

void refuse_sweep(const Json& document) {
    const Json lists = swept_lists(document);
    if (lists.empty()) return;
    throw InputError(
        lists.begin().key(), "It has a list of values, so the configuration is a sweep.",
        "Queue its runs with `reins queue add FILE`, or choose one value for each list with --set.");
}

}  // namespace reins
