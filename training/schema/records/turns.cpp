#include "schema/records/turns.h"

#include <cmath>

#include "base/json/json_limits.h"

namespace reins {

bool is_truncated(const std::string& finish, const std::vector<Turn>& turns) {
    return finish == "length" && (turns.empty() || !turns.back().overflowed);
}

Json turn_messages(const std::vector<Turn>& turns) {
    Json messages = Json::array();
    for (const Turn& turn : turns) messages.push_back(turn.message);
    return messages;
}

Json turn_stats(const std::vector<Turn>& turns) {
    Json all = Json::array();
    for (const Turn& turn : turns) {
        Json stats = Json::object();
        stats["tokens"] = Json::array({turn.begin, turn.end});
        if (turn.seconds > 0) stats["seconds"] = std::round(turn.seconds * 1e6) / 1e6;
        if (!turn.failure.empty()) stats["failure"] = turn.failure;
        if (turn.truncated) stats["truncated"] = true;
        if (turn.overflowed) stats["overflowed"] = true;
        all.push_back(std::move(stats));
    }
    return all;
}

std::vector<Turn> turns_from_record(const Json& record) {
    std::vector<Turn> turns;
    const auto messages = record.find("turns");
    if (messages == record.end() || messages->is_null()) return turns;
    const Json all_stats = record.value("turn_stats", Json());
    for (const Json& message : messages->get_ref<const Json::array_t&>()) {
        // A watched run has no stats.
        const Json stats = turns.size() < all_stats.size() ? all_stats.at(turns.size()) : Json::object();
        const Json span = stats.value("tokens", Json::array({0, 0}));
        const Json ends = {{"begin", span.at(0)}, {"end", span.at(1)}};
        turns.push_back({.message = message.get_ref<const Json::object_t&>(),
                         .begin = integer_field<int64_t>(ends, "begin"),
                         .end = integer_field<int64_t>(ends, "end"),
                         .seconds = stats.value("seconds", 0.0),
                         .failure = stats.value("failure", ""),
                         .truncated = stats.value("truncated", false),
                         .overflowed = stats.value("overflowed", false)});
    }
    return turns;
}

}  // namespace reins
