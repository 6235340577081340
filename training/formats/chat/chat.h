// Turns a list of messages into the tokens that a model sees.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/json/json.h"
#include "formats/chat/chat_template.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins {

// Validates a list of {"role", "content"} messages, and keeps their other keys. Converts ShareGPT's {"from",
// "value"}, and content that is a list of text parts, to that form. Throws InputError naming the bad message.
Json normalized_chat(const Json& messages);

// The keys under which data and templates keep a message's reasoning.
inline constexpr std::array kReasoningKeys = {"reasoning_content", "reasoning", "thinking"};
std::string reasoning_of(const Json& message);  // "" if it has none

// Adapts normalized messages to the template: copies reasoning to each of kReasoningKeys, and parses a tool
// call's string arguments into an object if the template would otherwise quote them.
Json for_template(const ChatTemplate& chat_template, Json messages);

bool mentions_all_tools(std::string_view text, const Json& tools);

// Throws InputError if the template drops a message because of its role. Many templates silently skip an
// unknown role, such as a misspelt one. render_chat() makes this check too.
void require_roles_rendered(const ChatTemplate& chat_template, const Json& messages,
                            bool add_generation_prompt, const Json& arguments);

struct RenderedChat {
    Json messages;
    std::string text;
    Tokens tokens;
    bool truncated = false;
};

// The tokenizer adds no special tokens here, so the template's own BOS or EOS token appears exactly once.
RenderedChat render_chat(const ChatTemplate& chat_template, const Tokenizer& tokenizer, Json messages,
                         bool add_generation_prompt, const Json& arguments);

// render_chat() within `limit` tokens, for normalized messages. Truncates contents from the left, never the
// template's own text: earlier turns first, then the last user message, then the system prompt, and last a
// final assistant message. Returns nullopt if the chat does not fit even with minimal contents.
std::optional<RenderedChat> fit_chat(const ChatTemplate& chat_template, const Tokenizer& tokenizer,
                                     Json messages, bool add_generation_prompt, const Json& arguments,
                                     int64_t limit);

}  // namespace reins
