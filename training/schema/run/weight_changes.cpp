#include "schema/run/weight_changes.h"

#include <algorithm>

#include "base/json/json_limits.h"
#include "base/json/json_lines.h"

namespace reins {

std::vector<WeightChange> weight_changes(const RunFolder& run) {
    std::vector<WeightChange> changes;
    for (const FileLine& line : read_lines(run.stream(Stream::Events), 0, INT64_MAX)) {
        if (line.text.find("\"change\"") == std::string::npos) continue;
        const Json event = json_or_discarded(line.text);
        const auto field = [&](const char* key) {
            return event.is_object() ? event.value(key, Json()) : Json();
        };
        if (field("type") != Json("change") || !field("step").is_number_integer() ||
            !field("reward").is_string() || !field("was").is_number() || !field("value").is_number())
            continue;
        WeightChange change{field("step").get<int>(), field("reward").get<std::string>(),
                            field("was").get<double>(), field("value").get<double>()};
        const auto is_superseded = [&](const WeightChange& old) {
            return old.reward == change.reward && old.step >= change.step;
        };
        if (const auto first = std::ranges::find_if(changes, is_superseded); first != changes.end())
            change.was = first->was;
        std::erase_if(changes, is_superseded);
        if (change.was != change.value) changes.push_back(std::move(change));
    }
    return changes;
}

double weight_at(const std::vector<WeightChange>& changes, const std::string& reward, int step,
                 double configured) {
    for (const WeightChange& change : changes) {
        if (change.reward != reward) continue;
        if (change.step > step) return change.was;
        configured = change.value;
    }
    return configured;
}

Json with_weights_at(Json config, const std::vector<WeightChange>& changes, int step) {
    if (changes.empty() || !config.contains("rewards")) return config;
    for (Json& reward : config.at("rewards"))
        reward["weight"] = weight_at(changes, reward.value("name", ""), step, reward.value("weight", 1.0));
    return config;
}

}  // namespace reins
