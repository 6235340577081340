#include "schema/records/records.h"

#include "base/json/json_limits.h"
#include "schema/records/status.h"

namespace reins {

std::string to_string(Stream stream) {
    constexpr std::array names = {"metrics", "samples", "events"};
    return names.at(static_cast<size_t>(stream));
}

Json to_json(const SampleRecord& sample) {
    const auto number = [](const std::optional<double>& value) {
        return value ? number_to_json(*value) : Json();
    };
    Json rewards = Json::object();
    for (const auto& [name, value] : sample.rewards) rewards[name] = number(value);
    // `tokens` is most of the record. It comes last, so that a reader can stop before it.
    return {{"id", sample.id},
            {"step", sample.step},
            {"split", sample.split},
            {"set", sample.set.empty() ? Json() : Json(sample.set)},
            {"rank", sample.rank},
            {"row", sample.row},
            {"group", sample.group},
            {"pass", sample.pass},
            {"columns", sample.columns},
            {"prompt", sample.prompt},
            {"response", sample.response},
            {"finish", sample.finish},
            {"length", sample.length ? Json(*sample.length) : Json()},
            {"reward", number(sample.reward)},
            {"rewards", rewards},
            {"advantage", number(sample.advantage)},
            {"kl", number(sample.kl)},
            {"tokens", sample.tokens}};
}

SampleRecord sample_from_json(const Json& json) {
    const auto number = [&](const char* key) { return number_from_json(json.value(key, Json())); };
    SampleRecord sample{.id = json.value("id", ""),
                        .step = integer_field<int>(json, "step"),
                        .split = json.value("split", ""),
                        .rank = integer_field<int>(json, "rank"),
                        .row = integer_field<int64_t>(json, "row"),
                        .group = integer_field<int>(json, "group"),
                        .pass = integer_field<int>(json, "pass"),
                        .columns = json.value("columns", Json::object()),
                        .prompt = json.value("prompt", ""),
                        .response = json.value("response", ""),
                        .finish = json.value("finish", ""),
                        .reward = number("reward"),
                        .advantage = number("advantage"),
                        .kl = number("kl"),
                        .tokens = json.value("tokens", Json::object())};
    if (const Json set = json.value("set", Json()); !set.is_null()) sample.set = set;
    const Json rewards = json.value("rewards", Json::object());
    for (const auto& [name, value] : rewards.items())
        sample.rewards.emplace_back(name, number_from_json(value));
    return sample;
}

Json make_event(int step, const std::string& type, const std::string& text, const Json& details) {
    Json event = {{"time", seconds_since_1970()}, {"step", step}, {"type", type}, {"text", text}};
    event.update(details);
    return event;
}

}  // namespace reins
