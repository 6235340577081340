// How a chat template writes tool calls and their results, learned by rendering a probe.
#pragma once

#include "formats/chat/chat_template.h"
#include "formats/chat/tool_calls.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins {

class ToolChat {
public:
    // `arguments` are the template's variables. Throws InputError, under data.chat.template, that says why
    // the template cannot show tools, calls or results, or that its calls cannot be parsed.
    ToolChat(ChatTemplate chat_template, Tokenizer tokenizer, Json arguments);

    TokenId end_token() const { return end_token_; }  // that the template writes after a call

    // The message is never null: with an invalid call, the entire turn is its content. `truncated` means that
    // the token limit ended the turn.
    ParsedTurn parse(std::span<const TokenId> turn, bool truncated, const Json& tools) const;

    // The ids from the end of `turn` to the start of the assistant's next one. They begin with the end token
    // if `turn` lacks one. `results` are {"role": "tool", "name", "content"}, and cannot spell a control
    // token.
    Tokens result_tokens(std::span<const TokenId> turn, const Json& results) const;

private:
    std::string render_after_call(const std::string& name, const Json& results) const;
    bool adopt_syntax(CallSyntax syntax, std::string_view probe);
    bool has_end_token(std::span<const TokenId> turn) const;

    ChatTemplate template_;
    Tokenizer tokenizer_;
    Json arguments_;
    TurnFormat format_;
    TokenId end_token_ = 0;
    std::string prefill_;  // the part of a turn that the generation prompt writes, such as "<think>\n"
};

}  // namespace reins
