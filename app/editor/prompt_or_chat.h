// Parses a typed prompt: a JSON list of messages is a chat, and anything else is plain text.
#pragma once

#include "app/editor/field_text.h"

namespace reins::app {

// Text that merely starts with a bracket stays plain text.
inline Json prompt_or_chat(const QString& text) {
    const std::string wrapped = "{\"chat\": " + text.toStdString() + "}";
    if (text.trimmed().startsWith('[') && json_object_error(wrapped).empty()) {
        if (Json chat = Json::parse(wrapped)["chat"]; !chat.empty() && chat.front().is_object()) return chat;
    }
    return text.toStdString();
}

}  // namespace reins::app
