// Normalizes the message formats that datasets use.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json/json_limits.h"
#include "base/problem.h"
#include "formats/chat/chat.h"

namespace reins {
namespace {

constexpr const char* kMessageFormatFix = R"(Write each message as {"role": "user", "content": "..."}.)";

InputError message_error(size_t number, const std::string& cause,
                         const std::string& fix = kMessageFormatFix) {
    return {"", fmt::format("Message {} {}.", number, cause), fix};
}

std::string role_of_speaker(const std::string& speaker, size_t number) {
    static const std::map<std::string, std::string> roles = {
        {"system", "system"},    {"human", "user"},        {"user", "user"},
        {"gpt", "assistant"},    {"chatgpt", "assistant"}, {"assistant", "assistant"},
        {"observation", "tool"}, {"tool", "tool"},         {"function_call", "assistant"}};
    if (roles.contains(speaker)) return roles.at(speaker);
    throw message_error(number, fmt::format("is from \"{}\", which is not a known role", speaker),
                        R"(Use "system", "human" or "gpt", or write the message with "role" and "content".)");
}

std::string text_of_part(const Json& part, size_t number) {
    if (part.is_object()) {
        const Json type = part.value("type", Json("text"));
        if (type != "text") {
            throw message_error(number, fmt::format("has a part of type {}", type.dump()),
                                "Reins trains on text only: remove that part.");
        }
        for (const char* key : {"text", "value"}) {
            if (part.contains(key) && part[key].is_string()) return part[key];
        }
    }
    throw message_error(number, "has a part that holds no text",
                        R"(Write each part as {"type": "text", "text": "..."}.)");
}

std::string text_of_content(const Json& content, size_t number) {
    if (content.is_string()) return content;
    if (content.is_null())
        throw message_error(number, "has null content",
                            R"(Use a string, or "" if the message only calls tools.)");
    if (!content.is_array())
        throw message_error(number, fmt::format("has content of type {}, not a string", content.type_name()));
    std::string text;
    for (const Json& part : content) text += text_of_part(part, number);
    return text;
}

Json as_tool_calls(const Json& calls, const std::string& key, size_t number) {
    Json list = calls.is_string() ? json_or_discarded(calls.get_ref<const std::string&>()) : calls;
    if (!list.is_array()) list = Json::array({list});
    for (Json& call : list) {
        if (call.contains("name") && key != "tool_calls") call = {{"type", "function"}, {"function", call}};
        if (call.contains("name") || (call.contains("function") && call["function"].contains("name")))
            continue;
        throw message_error(number, fmt::format("has a {} that names no function", key),
                            R"(Write each call as {"name": "...", "arguments": {...}}.)");
    }
    return list;
}

// LLaMA-Factory stores a tool call as the message's content, after any reasoning.
void extract_call_from_content(Json& message, size_t number) {
    constexpr std::string_view closing = "</think>";
    auto& content = message["content"].get_ref<std::string&>();
    const size_t at = content.find(closing);
    const size_t start = at == std::string::npos ? 0 : content.find_first_not_of('\n', at + closing.size());
    Json calls = as_tool_calls(content.substr(std::min(start, content.size())), "function_call", number);
    content.resize(start);
    message["role"] = "assistant";
    message["tool_calls"] = std::move(calls);
}

void copy_other_keys(const Json& message, const std::array<std::string, 2>& skipped, Json& normalized,
                     size_t number) {
    for (const auto& [key, value] : message.items()) {
        // Tables pad with nulls, but templates test whether a key is present.
        if (key == skipped[0] || key == skipped[1] || value.is_null()) continue;
        const bool has_value = !value.empty() && value != Json("");
        if (key == "tool_calls" || key == "function_call") {
            if (Json calls = has_value ? as_tool_calls(value, key, number) : Json(); !calls.empty())
                normalized["tool_calls"] = std::move(calls);
        } else if (has_value && (key == "refusal" || key == "audio" || key == "image" || key == "images")) {
            throw message_error(number,
                                fmt::format("has \"{}\", which text-only templates do not render", key),
                                "Move its text into the content, or remove it.");
        } else if (std::ranges::count(kReasoningKeys, key) > 0 && !value.is_string()) {
            throw message_error(number, fmt::format("has a \"{}\" that is not a string", key),
                                "Write it as one string.");
        } else {
            normalized[key] = value;
        }
    }
}

bool quotes_string_arguments(const ChatTemplate& chat_template) {
    const Json probe = Json::parse(R"([{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "",
        "tool_calls": [{"id": "abcdefghi", "type": "function", "function": {"name": "f", "arguments": "{\"k\": 1}"}}]}])");
    try {
        return chat_template.render(probe, false).find(R"({"k": 1})") == std::string::npos;
    } catch (const InputError&) {
        return true;
    }
}

Json normalized_message(const Json& message, size_t number) {
    if (!message.is_object())
        throw message_error(number, fmt::format("is of type {}, not an object", message.type_name()));
    const bool share_gpt = !message.contains("role") && message.contains("from");
    const std::string role_key = share_gpt ? "from" : "role";
    const std::string content_key = share_gpt && !message.contains("content") ? "value" : "content";
    // OpenAI's form of a message that only calls tools.
    const bool only_calls =
        message.value(content_key, Json()).is_null() &&
        (!message.value("tool_calls", Json()).empty() || !message.value("function_call", Json()).empty());
    for (const std::string& key : {role_key, only_calls ? role_key : content_key}) {
        if (!message.contains(key)) throw message_error(number, fmt::format("has no \"{}\"", key));
    }
    const std::string role = message[role_key].is_string() ? message[role_key].get<std::string>() : "";
    if (role.empty())
        throw message_error(number, fmt::format("has a \"{}\" that is empty or not a string", role_key));

    Json normalized = {{"role", share_gpt ? role_of_speaker(role, number) : role},
                       {"content", only_calls ? "" : text_of_content(message[content_key], number)}};
    copy_other_keys(message, {role_key, content_key}, normalized, number);
    if (role == "function_call") extract_call_from_content(normalized, number);
    // Aliases: OpenAI's older name, Gemini's name, and capitalized forms.
    static const std::map<std::string, std::string> aliases = {{"function", "tool"},
                                                               {"model", "assistant"},
                                                               {"Assistant", "assistant"},
                                                               {"User", "user"},
                                                               {"System", "system"}};
    if (aliases.contains(role)) normalized["role"] = aliases.at(role);
    return normalized;
}

}  // namespace

std::string reasoning_of(const Json& message) {
    for (const char* key : kReasoningKeys) {
        if (const auto found = message.find(key);
            found != message.end() && found->is_string() && *found != Json(""))
            return *found;
    }
    return "";
}

Json for_template(const ChatTemplate& chat_template, Json messages) {
    std::optional<bool> needs_objects;
    for (Json& message : messages) {
        if (const std::string reasoning = reasoning_of(message); !reasoning.empty()) {
            for (const char* key : kReasoningKeys) message[key] = reasoning;
        }
        if (!message.contains("tool_calls")) continue;
        for (Json& call : message["tool_calls"]) {
            Json& function = call.contains("function") ? call["function"] : call;
            if (!function.contains("arguments") || !function["arguments"].is_string()) continue;
            if (!needs_objects) needs_objects = quotes_string_arguments(chat_template);
            Json parsed = json_or_discarded(function["arguments"].get_ref<const std::string&>());
            if (*needs_objects && parsed.is_object()) function["arguments"] = std::move(parsed);
        }
    }
    return messages;
}

bool mentions_all_tools(std::string_view text, const Json& tools) {
    return std::all_of(tools.begin(), tools.end(), [&](const Json& tool) {
        const Json& function = tool.contains("function") ? tool["function"] : tool;
        const Json& name = function.contains("name") ? function["name"] : function;
        return !name.is_string() || text.find(name.get_ref<const std::string&>()) != std::string_view::npos;
    });
}

Json normalized_chat(const Json& messages) {
    if (!messages.is_array()) throw InputError("", "The messages are not a list.", kMessageFormatFix);
    if (messages.empty()) throw InputError("", "The list of messages is empty.", kMessageFormatFix);
    Json normalized = Json::array();
    for (const Json& message : messages)
        normalized.push_back(normalized_message(message, normalized.size() + 1));
    return normalized;
}

}  // namespace reins
