// From a list of messages to the tokens that a model sees.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/json/json.h"
#include "formats/chat/chat_template.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins {

// Checks a list of {"role", "content"}, and keeps their other keys. ShareGPT's {"from", "value"}, and content
// given as a list of text parts, are turned into that form. Throws InputError, naming the message at fault.
Json normalized_chat(const Json& messages);

// The keys under which data and templates keep a message's reasoning.
inline constexpr std::array kReasoningKeys = {"reasoning_content", "reasoning", "thinking"};
std::string reasoning_of(const Json& message);  // "" if it has none

// Normalized messages in the spelling that the template reads: reasoning under each of its keys, and a tool
// call's arguments as an object where the template would write JSON text in quotes.
Json for_template(const ChatTemplate& chat_template, Json messages);

bool names_all_tools(std::string_view text, const Json& tools);

// Many templates skip a role that they do not know, so a misspelt one would lose its message unseen. Throws
// InputError for that, as render_chat() does.
void require_roles_shown(const ChatTemplate& chat_template, const Json& messages, bool add_generation_prompt,
                         const Json& arguments);

struct RenderedChat {
    Json messages;
    std::string text;
    Tokens tokens;
    bool cut = false;
};

// The tokenizer adds no special tokens, so a template's own start or end token stands exactly once.
RenderedChat render_chat(const ChatTemplate& chat_template, const Tokenizer& tokenizer, Json messages,
                         bool add_generation_prompt, const Json& arguments);

// The same within `limit` tokens, for normalized messages. Text goes from the start of contents, never from
// the template: earlier turns first, then the last user message, then the system prompt, and a final
// assistant message last of all. Empty if the template cannot fit even with a little content in each message.
std::optional<RenderedChat> fit_chat(const ChatTemplate& chat_template, const Tokenizer& tokenizer,
                                     Json messages, bool add_generation_prompt, const Json& arguments,
                                     int64_t limit);

}  // namespace reins
