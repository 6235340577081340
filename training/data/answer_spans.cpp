#include "data/answer_spans.h"

#include <algorithm>

#include "contract/problem.h"
#include "data/row_fields.h"

namespace reins {
namespace {

// Letters alone, so that no filter of a template changes it.
constexpr std::string_view kContentMark = "ReinsMarksTheEndOfThisContent";

size_t common_start(std::string_view a, std::string_view b) {
    return std::ranges::mismatch(a, b).in1 - a.begin();
}

std::optional<std::string> after_mark(const std::string& text) {
    const size_t at = text.rfind(kContentMark);
    if (at == std::string::npos) return std::nullopt;
    return text.substr(at + kContentMark.size());
}

Json first_messages(const Json& messages, size_t count) {
    Json first(messages.begin(), messages.begin() + static_cast<std::ptrdiff_t>(count));
    return first;
}

}  // namespace

AnswerEnding answer_ending(const ChatTemplate& chat_template, const Json& arguments,
                           const Tokenizer& tokenizer, const Tokens& end_tokens) {
    const Json chat =
        Json::array({chat_message("user", "Hi"), chat_message("assistant", std::string(kContentMark))});
    const std::optional<std::string> after = after_mark(chat_template.render(chat, false, arguments));
    if (!after) {
        throw InputError("data.chat.template", "The chat template leaves out the assistant's messages.",
                         "Give one that writes them.");
    }
    AnswerEnding ending{*after};
    const auto spelling = [&](TokenId id, bool skip_special) {
        return tokenizer.decode_continuation(Tokens{id}, skip_special);
    };
    for (const TokenId id : tokenizer.encode_plain(ending.text)) {
        const bool is_special = spelling(id, true).empty() && !spelling(id, false).empty();
        if (!is_special && std::ranges::find(end_tokens, id) == end_tokens.end()) continue;
        ending.token = id;
        break;
    }
    Tokens closing = end_tokens;
    if (ending.token) closing.push_back(*ending.token);
    for (const TokenId id : closing) {
        if (std::string text = tokenizer.decode(Tokens{id}, false); !text.empty())
            ending.spellings.push_back(std::move(text));
    }
    return ending;
}

AnswerSpans::AnswerSpans(const ChatTemplate& chat_template, const Json& arguments, const AnswerEnding& ending,
                         const Json& messages)
    : template_(chat_template),
      arguments_(arguments),
      ending_(ending),
      messages_(messages),
      text_(chat_template.render(messages, false, arguments)) {}

std::optional<std::string> AnswerSpans::after_content(size_t index, size_t count,
                                                      bool add_generation_prompt) const {
    Json marked = first_messages(messages_, count);
    marked[index]["content"].get_ref<std::string&>() += kContentMark;
    return after_mark(template_.render(marked, add_generation_prompt, arguments_));
}

std::optional<size_t> AnswerSpans::content_end(size_t index) const {
    const std::optional<std::string> after = after_content(index, messages_.size(), false);
    if (!after) return std::nullopt;
    return text_.rend() - std::mismatch(text_.rbegin(), text_.rend(), after->rbegin(), after->rend()).first;
}

size_t AnswerSpans::turn_start(size_t index) const {
    if (index == 0) {
        Json marked = messages_;
        marked[0]["content"] = kContentMark;
        return common_start(text_, template_.render(marked, false, arguments_));
    }
    const std::string prompt = template_.render(first_messages(messages_, index), true, arguments_);
    if (text_.starts_with(prompt)) return prompt.size();
    const std::optional<size_t> previous = content_end(index - 1);
    const std::optional<std::string> opening = after_content(index - 1, index, true);
    if (!previous || !opening) return common_start(text_, prompt);
    return *previous + common_start(std::string_view(text_).substr(*previous), *opening);
}

size_t AnswerSpans::turn_end(size_t from, bool is_last) const {
    if (!ending_.token)
        return is_last ? text_.size()
                       : from + common_start(std::string_view(text_).substr(from), ending_.text);
    TextSpan closing{text_.size(), text_.size()};
    for (const std::string& spelling : ending_.spellings) {
        if (const size_t at = text_.find(spelling, from); at < closing.begin)
            closing = {at, at + spelling.size()};
    }
    const size_t end = std::min(text_.find_first_not_of('\n', closing.end), text_.size());
    // Some templates close the whole chat with a second token.
    const bool closes_chat =
        std::ranges::find(ending_.spellings, std::string_view(text_).substr(end)) != ending_.spellings.end();
    return is_last && closes_chat ? text_.size() : end;
}

TextSpan AnswerSpans::of_message(size_t index) const {
    const size_t begin = turn_start(index);
    // The content may itself spell an end token, so the search starts after it.
    const size_t from = std::max(begin, content_end(index).value_or(begin));
    return {begin, turn_end(from, index + 1 == messages_.size())};
}

}  // namespace reins
