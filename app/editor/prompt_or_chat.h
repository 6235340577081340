// A typed prompt, which is a chat if it is a JSON list of messages.
#pragma once

#include "app/editor/field_text.h"

namespace reins::app {

// A text that merely starts with a bracket stays a text.
inline Json prompt_or_chat(const QString& text) {
    const std::string wrapped = "{\"chat\": " + text.toStdString() + "}";
    if (text.trimmed().startsWith('[') && flaw_in_object(wrapped).empty()) {
        if (Json chat = Json::parse(wrapped)["chat"]; !chat.empty() && chat.front().is_object()) return chat;
    }
    return text.toStdString();
}

}  // namespace reins::app
