// Finds the assistant's spans in a rendered chat, for any chat template.
// A template may move or rewrite earlier turns, so rendering a shorter chat does not give the offsets. They
// are found by putting a marker in a message instead.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/chat/chat_locator.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins {

// In bytes.
struct TextSpan {
    size_t begin = 0;
    size_t end = 0;
    size_t closing = 0;  // where the token that ends the turn starts
};

// How a template closes an answer.
struct AnswerEnding {
    std::string text;                        // everything that follows the last answer of a chat
    std::optional<TokenId> token;            // the first special token in `text`
    std::vector<std::string> token_strings;  // of the model's EOS tokens and of `token`
};

AnswerEnding answer_ending(const ChatTemplate& chat_template, const Json& arguments,
                           const Tokenizer& tokenizer, const Tokens& eos_token_ids);

class AnswerSpans {
public:
    // Keeps references to all four arguments.
    AnswerSpans(const ChatTemplate& chat_template, const Json& arguments, const AnswerEnding& ending,
                const Json& messages);

    const std::string& text() const { return text_; }
    const ChatLocator& places() const { return places_; }
    // The span of an assistant message: from where generation would start, through the token that ends the
    // turn and any line break after it.
    TextSpan of_message(size_t index) const;

private:
    // What the template writes from the end of message `index` to where the next answer starts.
    std::optional<std::string> opening_after(size_t index) const;
    size_t turn_start(size_t index) const;
    TextSpan turn_closing(size_t index, size_t from) const;
    size_t next_content(size_t index) const;
    size_t plain_turn_end(size_t index, size_t from, size_t limit) const;

    const ChatTemplate& template_;
    const Json& arguments_;
    const AnswerEnding& ending_;
    const Json& messages_;
    std::string text_;
    ChatLocator places_;
};

}  // namespace reins
