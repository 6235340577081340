// Locates each part of a chat in its rendered text, for any template, by rendering again with markers.
#pragma once

#include <functional>
#include <map>

#include "formats/chat/chat_template.h"

namespace reins {

class ChatLocator {
public:
    // `messages` are normalized, and `text` is the rendering of for_template(messages). Keeps references to
    // its arguments.
    ChatLocator(const ChatTemplate& chat_template, const Json& messages, bool add_generation_prompt,
                const Json& arguments, const std::string& text);

    // Byte offsets in `text`: an anchor near the end of a message's content, the same in every rendering, and
    // the exact end. Both are nullopt for an assistant message without text, and for a message that the
    // template drops.
    std::optional<size_t> anchor_of(size_t index) const;
    std::optional<size_t> content_end(size_t index) const;

    // Throws InputError if `text` lacks a content, a tool call, a tool, or the reasoning of a message for
    // which `is_learned` holds. The caller prefixes the error with the row's location.
    void require_rendered(const std::function<bool(size_t index)>& is_learned = {}) const;

private:
    enum class Part { Content, Reasoning, Call };
    struct Marker {
        size_t message = 0;
        Part part = Part::Content;
        bool is_rendered = false;
        std::optional<size_t> offset;  // nullopt if the marker changed how the text around it renders
    };

    std::string new_marker(size_t message, Part part);
    void mark_message(Json& message, size_t index);
    void find_markers(const std::string& marked);

    const ChatTemplate& template_;
    const Json& messages_;
    bool add_generation_prompt_;
    const Json& arguments_;
    const std::string& text_;
    std::vector<Marker> markers_;
    std::map<size_t, size_t> content_markers_;  // by message
};

}  // namespace reins
