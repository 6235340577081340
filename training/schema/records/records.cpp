#include "schema/records/records.h"

#include "base/json/json_limits.h"
#include "base/json/json_writer.h"
#include "schema/records/status.h"

#include <cmath>

namespace reins {
namespace {

template <typename Item, typename Append>
void append_list(std::string& text, const char* key, const std::vector<Item>& items, Append append_item) {
    append_json_key(text, key);
    text += '[';
    for (const Item item : items) {
        if (text.back() != '[') text += ',';
        append_item(text, item);
    }
    text += ']';
}

void append_rounded(std::string& text, float value) {
    append_json_number(text, std::round(value * 1e5) / 1e5);
}

void append_null(std::string& text, std::string_view key) {
    append_json_key(text, key);
    text += "null";
}

void append_token_lists(std::string& text, const TokenLists& tokens, bool is_generated) {
    const auto values = [&](const char* key, const std::vector<float>& list) {
        if (list.empty()) return append_null(text, key);
        append_list(text, key, list, append_rounded);
    };
    text += '{';
    append_list(text, "ids", tokens.ids, append_json_integer);
    values("logprob", tokens.logprob);
    values("ref_logprob", tokens.ref_logprob);
    if (is_generated) {
        values("entropy", tokens.entropy);
        values("value", tokens.value);
        values("advantage", tokens.advantage);
    }
    append_list(text, "prompt_ids", tokens.prompt_ids, append_json_integer);
    if (!tokens.mask.empty()) append_list(text, "mask", tokens.mask, append_json_integer);
    text += '}';
}

std::optional<int64_t> stored_length(const Json& sample) {
    if (const auto length = sample.find("length"); length != sample.end() && length->is_number_integer())
        return length->get<int64_t>();
    const auto tokens = sample.find("tokens");
    if (tokens == sample.end() || !tokens->contains("ids")) return std::nullopt;
    return static_cast<int64_t>(tokens->at("ids").size());
}

}  // namespace

std::string to_string(Stream stream) {
    constexpr std::array names = {"metrics", "samples", "events"};
    return names.at(static_cast<size_t>(stream));
}

std::string sample_line(const SampleRecord& sample) {
    std::string line = "{";
    const auto string = [&](const char* key, const std::string& value) {
        append_json_key(line, key);
        append_json_string(line, value);
    };
    const auto integer = [&](const char* key, std::optional<int64_t> value) {
        if (!value) return append_null(line, key);
        append_json_key(line, key);
        append_json_integer(line, *value);
    };
    const auto number = [&](std::string_view key, std::optional<double> value) {
        if (!value) return append_null(line, key);
        append_json_key(line, key);
        append_json_number(line, *value);
    };
    string("id", sample.id);
    integer("step", sample.step);
    string("split", sample.split);
    sample.set.empty() ? append_null(line, "set") : string("set", sample.set);
    integer("rank", sample.rank);
    integer("row", sample.row);
    integer("group", sample.group);
    integer("pass", sample.pass);
    append_json_key(line, "columns");
    append_json(line, sample.columns);
    string("prompt", sample.prompt);
    string("response", sample.response);
    string("finish", sample.finish);
    integer("length", sample.length);
    number("reward", sample.reward);
    append_json_key(line, "rewards");
    line += '{';
    for (const auto& [name, value] : sample.rewards) number(name, value);
    line += '}';
    number("advantage", sample.advantage);
    number("kl", sample.kl);
    if (!sample.turns.empty()) {
        append_json_key(line, "turns");
        append_json(line, turn_messages(sample.turns));
        append_json_key(line, "turn_stats");
        append_json(line, turn_stats(sample.turns));
    }
    // `tokens` is most of the record. It comes last, so that a reader can stop before it.
    append_json_key(line, "tokens");
    if (sample.tokens) append_token_lists(line, *sample.tokens, sample.finish != "given");
    line += sample.tokens ? "}\n" : "null}\n";
    return line;
}

Json to_json(const TokenLists& tokens) {
    std::string text;
    append_token_lists(text, tokens, true);
    return Json::parse(text);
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
                        .length = stored_length(json),
                        .turns = turns_from_record(json)};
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
