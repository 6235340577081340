// Finds where each part of a chat stands in its rendering, for any chat template: it renders the chat once
// more, with a mark in each part.
#pragma once

#include <functional>
#include <map>

#include "formats/chat/chat_template.h"

namespace reins {

class ChatPlaces {
public:
    // `messages` are normalized, and `text` is the rendering of for_template(messages). Keeps references to
    // all.
    ChatPlaces(const ChatTemplate& chat_template, const Json& messages, bool add_generation_prompt,
               const Json& arguments, const std::string& text);

    // A place near the end of a message's content, the same in every rendering, and the end itself. Both are
    // empty for an answer with no text, and for a message that the template leaves out.
    std::optional<size_t> place_of(size_t index) const;
    std::optional<size_t> content_end(size_t index) const;

    // Throws InputError, with a message that goes after a row's place, if the text lacks a content, a tool
    // call or a tool, or the reasoning of a message that `is_learned`.
    void require_shown(const std::function<bool(size_t index)>& is_learned = {}) const;

private:
    enum class Part { Content, Reasoning, Call };
    struct Mark {
        size_t message = 0;
        Part part = Part::Content;
        bool is_shown = false;
        std::optional<size_t> place;  // empty where a mark has changed how the text around it is written
    };

    std::string new_mark(size_t message, Part part);
    void mark_message(Json& message, size_t index);
    void find_marks(const std::string& marked);

    const ChatTemplate& template_;
    const Json& messages_;
    bool add_generation_prompt_;
    const Json& arguments_;
    const std::string& text_;
    std::vector<Mark> marks_;
    std::map<size_t, size_t> content_marks_;  // by message
};

}  // namespace reins
