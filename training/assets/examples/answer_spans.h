// Finds what the assistant writes in a rendered chat, for any chat template. A template may move or rewrite
// earlier turns, so the text of a shorter chat is no guide; places are found by marking a message instead.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/chat/chat_spans.h"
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
    std::string text;                    // all that follows the last answer of a chat
    std::optional<TokenId> token;        // the first special token in that
    std::vector<std::string> spellings;  // of it and of the model's end tokens
};

AnswerEnding answer_ending(const ChatTemplate& chat_template, const Json& arguments,
                           const Tokenizer& tokenizer, const Tokens& end_tokens);

class AnswerSpans {
public:
    // Keeps references to all four.
    AnswerSpans(const ChatTemplate& chat_template, const Json& arguments, const AnswerEnding& ending,
                const Json& messages);

    const std::string& text() const { return text_; }
    const ChatPlaces& places() const { return places_; }
    // Of an assistant's message: from where generation would start, through the token that ends the turn and
    // any line break after it.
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
    ChatPlaces places_;
};

}  // namespace reins
