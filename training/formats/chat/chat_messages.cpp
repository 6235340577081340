// Brings the forms that data sets give their messages into one.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/json/json_limits.h"
#include "base/problem.h"
#include "formats/chat/chat.h"

namespace reins {
namespace {

constexpr const char* kMessageForm = R"(Give each message as {"role": "user", "content": "..."}.)";

InputError message_fault(size_t number, const std::string& fault, const std::string& fix = kMessageForm) {
    return {"", fmt::format("Message {} {}.", number, fault), fix};
}

std::string role_of_speaker(const std::string& speaker, size_t number) {
    static const std::map<std::string, std::string> roles = {
        {"system", "system"},    {"human", "user"},        {"user", "user"},
        {"gpt", "assistant"},    {"chatgpt", "assistant"}, {"assistant", "assistant"},
        {"observation", "tool"}, {"tool", "tool"},         {"function_call", "assistant"}};
    if (roles.contains(speaker)) return roles.at(speaker);
    throw message_fault(number, fmt::format("is from \"{}\", which stands for no known role", speaker),
                        R"(Use "system", "human" or "gpt", or give the message a "role" and a "content".)");
}

std::string text_of_part(const Json& part, size_t number) {
    if (part.is_object()) {
        const Json type = part.value("type", Json("text"));
        if (type != "text") {
            throw message_fault(number, fmt::format("has a part of type {}", type.dump()),
                                "Reins trains on text only: take that part out.");
        }
        for (const char* key : {"text", "value"}) {
            if (part.contains(key) && part[key].is_string()) return part[key];
        }
    }
    throw message_fault(number, "has a part that holds no text",
                        R"(Give each part as {"type": "text", "text": "..."}.)");
}

std::string text_of_content(const Json& content, size_t number) {
    if (content.is_string()) return content;
    if (content.is_null())
        throw message_fault(number, "has null content", R"(Give it text, or "" if it only calls tools.)");
    if (!content.is_array())
        throw message_fault(number, fmt::format("has content of type {}, not text", content.type_name()));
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
        throw message_fault(number, fmt::format("has a {} that names no function", key),
                            R"(Give each call as {"name": "...", "arguments": {...}}.)");
    }
    return list;
}

// LLaMA-Factory writes a call as the turn's text, after any reasoning.
void take_call_from_content(Json& message, size_t number) {
    constexpr std::string_view closing = "</think>";
    auto& content = message["content"].get_ref<std::string&>();
    const size_t at = content.find(closing);
    const size_t start = at == std::string::npos ? 0 : content.find_first_not_of('\n', at + closing.size());
    Json calls = as_tool_calls(content.substr(std::min(start, content.size())), "function_call", number);
    content.resize(start);
    message["role"] = "assistant";
    message["tool_calls"] = std::move(calls);
}

void copy_other_keys(const Json& message, const std::array<std::string, 2>& taken, Json& normal,
                     size_t number) {
    for (const auto& [key, value] : message.items()) {
        // A table pads with nulls, and templates ask whether a key is there.
        if (key == taken[0] || key == taken[1] || value.is_null()) continue;
        const bool is_filled = !value.empty() && value != Json("");
        if (key == "tool_calls" || key == "function_call") {
            if (Json calls = is_filled ? as_tool_calls(value, key, number) : Json(); !calls.empty())
                normal["tool_calls"] = std::move(calls);
        } else if (is_filled && (key == "refusal" || key == "audio" || key == "image" || key == "images")) {
            throw message_fault(number, fmt::format("has \"{}\", which no text template writes", key),
                                "Move its text into the content, or remove it.");
        } else if (std::ranges::count(kReasoningKeys, key) > 0 && !value.is_string()) {
            throw message_fault(number, fmt::format("has a \"{}\" that is not text", key),
                                "Write it as one string.");
        } else {
            normal[key] = value;
        }
    }
}

bool quotes_text_arguments(const ChatTemplate& chat_template) {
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
        throw message_fault(number, fmt::format("is of type {}, not an object", message.type_name()));
    const bool share_gpt = !message.contains("role") && message.contains("from");
    const std::string role_key = share_gpt ? "from" : "role";
    const std::string content_key = share_gpt && !message.contains("content") ? "value" : "content";
    // OpenAI's form of a message that only calls tools.
    const bool only_calls =
        message.value(content_key, Json()).is_null() &&
        (!message.value("tool_calls", Json()).empty() || !message.value("function_call", Json()).empty());
    for (const std::string& key : {role_key, only_calls ? role_key : content_key}) {
        if (!message.contains(key)) throw message_fault(number, fmt::format("has no \"{}\"", key));
    }
    const std::string role = message[role_key].is_string() ? message[role_key].get<std::string>() : "";
    if (role.empty())
        throw message_fault(number, fmt::format("has a \"{}\" that is empty or not text", role_key));

    Json normal = {{"role", share_gpt ? role_of_speaker(role, number) : role},
                   {"content", only_calls ? "" : text_of_content(message[content_key], number)}};
    copy_other_keys(message, {role_key, content_key}, normal, number);
    if (role == "function_call") take_call_from_content(normal, number);
    // OpenAI's older name, Gemini's, and those with a capital.
    static const std::map<std::string, std::string> other_names = {{"function", "tool"},
                                                                   {"model", "assistant"},
                                                                   {"Assistant", "assistant"},
                                                                   {"User", "user"},
                                                                   {"System", "system"}};
    if (other_names.contains(role)) normal["role"] = other_names.at(role);
    return normal;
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
    std::optional<bool> wants_objects;
    for (Json& message : messages) {
        if (const std::string reasoning = reasoning_of(message); !reasoning.empty()) {
            for (const char* key : kReasoningKeys) message[key] = reasoning;
        }
        if (!message.contains("tool_calls")) continue;
        for (Json& call : message["tool_calls"]) {
            Json& function = call.contains("function") ? call["function"] : call;
            if (!function.contains("arguments") || !function["arguments"].is_string()) continue;
            if (!wants_objects) wants_objects = quotes_text_arguments(chat_template);
            Json parsed = json_or_discarded(function["arguments"].get_ref<const std::string&>());
            if (*wants_objects && parsed.is_object()) function["arguments"] = std::move(parsed);
        }
    }
    return messages;
}

bool names_all_tools(std::string_view text, const Json& tools) {
    return std::all_of(tools.begin(), tools.end(), [&](const Json& tool) {
        const Json& function = tool.contains("function") ? tool["function"] : tool;
        const Json& name = function.contains("name") ? function["name"] : function;
        return !name.is_string() || text.find(name.get_ref<const std::string&>()) != std::string_view::npos;
    });
}

Json normalized_chat(const Json& messages) {
    if (!messages.is_array()) throw InputError("", "The messages are not a list.", kMessageForm);
    if (messages.empty()) throw InputError("", "The list of messages is empty.", kMessageForm);
    Json normal = Json::array();
    for (const Json& message : messages) normal.push_back(normalized_message(message, normal.size() + 1));
    return normal;
}

}  // namespace reins
