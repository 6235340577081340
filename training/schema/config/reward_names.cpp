#include "schema/config/reward_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/files/files.h"
#include "schema/records/metrics.h"

namespace reins {
namespace {

bool has_only_name_characters(const std::string& name) {
    return std::ranges::all_of(
        name, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) != 0 || c == '_' || c == '-'; });
}

std::string reward_string(const Json& reward, const char* field) {
    const Json value = reward.value(field, Json());
    return value.is_string() ? value.get<std::string>() : "";
}

}  // namespace

void name_rewards(Json& resolved_rewards, std::vector<Problem>& problems) {
    // Reserved for statistics of the total reward.
    std::set<std::string> names = {"min", "max", "median"};
    const auto claim = [&](const std::string& name) {
        return std::ranges::find(metrics(), "reward/" + name, &Metric::name) == metrics().end() &&
               names.insert(name).second;
    };
    std::multiset<std::string> plain_names;
    for (size_t index = 0; index < resolved_rewards.size(); ++index) {
        const std::string name = reward_string(resolved_rewards[index], "name");
        plain_names.insert(name.empty() ? reward_string(resolved_rewards[index], "type") : name);
        const std::string key = fmt::format("rewards[{}].name", index);
        if (!has_only_name_characters(name)) {
            problems.push_back({key, "A reward's name becomes part of a metric name.",
                                "Use only letters, digits, - and _."});
        } else if (!name.empty() && !claim(name)) {
            problems.push_back(
                {key, fmt::format("The metric name reward/{} is taken.", name), "Rename this reward."});
        }
    }
    const auto default_name = [&](const Json& reward, const std::string& type) {
        const std::string file_stem = fs::path(reward_string(reward, "file")).stem();
        for (const std::string& own : {reward_string(reward, "function"), file_stem}) {
            if (plain_names.count(type) > 1 && !own.empty() && has_only_name_characters(own) &&
                !plain_names.contains(own) && claim(own))
                return own;
        }
        std::string name = type;
        for (int number = 2; !claim(name); ++number) name = fmt::format("{}_{}", type, number);
        return name;
    };
    for (Json& reward : resolved_rewards) {
        const std::string type = reward_string(reward, "type");
        if (reward["name"].is_null()) reward["name"] = type.empty() ? type : default_name(reward, type);
    }
}

}  // namespace reins
