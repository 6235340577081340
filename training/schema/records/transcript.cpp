#include "schema/records/transcript.h"

#include <algorithm>

#include "base/text/utf8.h"

namespace reins {
namespace {

const Json& message_member(const Json& object, const char* key) {
    static const Json none;
    return object.contains(key) ? object[key] : none;
}

std::string verbatim_or_json(const Json& value) {
    return value.is_string() ? value.get<std::string>()
                             : value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string message_text(const Json& object, const char* key) {
    const Json& value = message_member(object, key);
    return value.is_null() ? "" : verbatim_or_json(value);
}

RecordedCall recorded_call(const Json& call) {
    const Json& function = call.contains("function") ? call["function"] : call;
    RecordedCall recorded{.name = message_text(function, "name")};
    const Json& arguments = message_member(function, "arguments");
    if (arguments.is_object()) {
        for (const auto& item : arguments.items())
            recorded.arguments.emplace_back(item.key(), verbatim_or_json(item.value()));
    } else if (!arguments.is_null()) {
        recorded.arguments.emplace_back("arguments", verbatim_or_json(arguments));
    }
    return recorded;
}

std::string start_within(std::string text, size_t max_bytes) {
    if (max_bytes == 0 || text.size() <= max_bytes) return text;
    return text.substr(0, floor_character_boundary(text, max_bytes)) + "…";
}

void append_transcript_line(std::string& text, const std::string& line) {
    if (!text.empty() && !line.empty()) text += '\n';
    text += line;
}

}  // namespace

std::string RecordedCall::text() const {
    if (name.empty() && arguments.empty()) return "";
    std::string text = name + '(';
    for (const auto& argument : arguments)
        text += (&argument == arguments.data() ? "" : ", ") + argument.first + '=' + argument.second;
    return text + ')';
}

std::vector<Exchange> exchanges_of(const std::vector<Turn>& turns) {
    std::vector<Exchange> exchanges;
    for (const Turn& turn : turns) {
        if (message_text(turn.message, "role") == "assistant") {
            exchanges.push_back({.policy = &turn});
            for (const Json& call : message_member(turn.message, "tool_calls"))
                exchanges.back().calls.push_back(recorded_call(call));
        } else if (!exchanges.empty()) {
            // Results carry no id, and those of async tools come last.
            std::vector<RecordedCall>& calls = exchanges.back().calls;
            const std::string name = message_text(turn.message, "name");
            const auto asked = std::ranges::find_if(
                calls, [&](const RecordedCall& call) { return call.result == nullptr && call.name == name; });
            (asked != calls.end() ? *asked : calls.emplace_back(RecordedCall{.name = name})).result = &turn;
        }
    }
    return exchanges;
}

std::string turn_content(const Turn& turn) {
    return message_text(turn.message, "content");
}

std::string turn_reasoning(const Turn& turn) {
    return message_text(turn.message, "reasoning_content");
}

std::string policy_transcript(const std::vector<Turn>& turns) {
    std::string text;
    for (const Exchange& exchange : exchanges_of(turns)) {
        append_transcript_line(text, turn_reasoning(*exchange.policy));
        append_transcript_line(text, turn_content(*exchange.policy));
        for (const RecordedCall& call : exchange.calls) append_transcript_line(text, call.text());
    }
    return text;
}

std::string transcript(const std::vector<Turn>& turns, size_t max_bytes) {
    std::string text;
    for (const Exchange& exchange : exchanges_of(turns)) {
        append_transcript_line(text, turn_reasoning(*exchange.policy));
        append_transcript_line(text, turn_content(*exchange.policy));
        for (const RecordedCall& call : exchange.calls) {
            std::string line = start_within(call.text(), max_bytes);
            if (call.result != nullptr)
                line += (line.empty() ? "→ " : " → ") + start_within(turn_content(*call.result), max_bytes);
            append_transcript_line(text, '[' + line + ']');
        }
    }
    return text;
}

}  // namespace reins
