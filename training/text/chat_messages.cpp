// Brings the forms that data sets give their messages into one.
#include <fmt/format.h>

#include <map>

#include "contract/problem.h"
#include "text/chat.h"

namespace reins {
namespace {

constexpr const char* kMessageForm = R"(Give each message as {"role": "user", "content": "..."}.)";

InputError message_fault(size_t number, const std::string& fault, const std::string& fix = kMessageForm) {
    return {"", fmt::format("Message {} {}.", number, fault), fix};
}

std::string role_of_speaker(const std::string& speaker, size_t number) {
    static const std::map<std::string, std::string> roles = {
        {"system", "system"},     {"human", "user"},          {"user", "user"},        {"gpt", "assistant"},
        {"chatgpt", "assistant"}, {"assistant", "assistant"}, {"observation", "tool"}, {"tool", "tool"}};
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

Json normalized_message(const Json& message, size_t number) {
    if (!message.is_object())
        throw message_fault(number, fmt::format("is of type {}, not an object", message.type_name()));
    const bool share_gpt = !message.contains("role") && message.contains("from");
    const std::string role_key = share_gpt ? "from" : "role";
    const std::string content_key = share_gpt && !message.contains("content") ? "value" : "content";
    // OpenAI's form of a message that only calls tools.
    const bool only_calls =
        message.value(content_key, Json()).is_null() && !message.value("tool_calls", Json()).empty();
    for (const std::string& key : {role_key, only_calls ? role_key : content_key}) {
        if (!message.contains(key)) throw message_fault(number, fmt::format("has no \"{}\"", key));
    }
    const std::string role = message[role_key].is_string() ? message[role_key].get<std::string>() : "";
    if (role.empty())
        throw message_fault(number, fmt::format("has a \"{}\" that is empty or not text", role_key));

    Json normal = {{"role", share_gpt ? role_of_speaker(role, number) : role},
                   {"content", only_calls ? "" : text_of_content(message[content_key], number)}};
    for (const auto& [key, value] : message.items()) {
        if (key != role_key && key != content_key) normal[key] = value;
    }
    return normal;
}

}  // namespace

Json normalized_chat(const Json& messages) {
    if (!messages.is_array()) throw InputError("", "The messages are not a list.", kMessageForm);
    if (messages.empty()) throw InputError("", "The list of messages is empty.", kMessageForm);
    Json normal = Json::array();
    for (const Json& message : messages) normal.push_back(normalized_message(message, normal.size() + 1));
    return normal;
}

}  // namespace reins
