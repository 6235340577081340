#include "assets/examples/answer_spans.h"

#include <algorithm>

#include "base/prefix.h"
#include "base/problem.h"
#include "formats/chat/chat.h"
#include "formats/tables/row_fields.h"

namespace reins {
namespace {

// Only letters, so that no template filter changes it.
constexpr std::string_view kContentMarker = "ReinsMarksTheEndOfThisContent";

std::optional<std::string> after_marker(const std::string& text) {
    const size_t at = text.rfind(kContentMarker);
    if (at == std::string::npos) return std::nullopt;
    return text.substr(at + kContentMarker.size());
}

Json first_messages(const Json& messages, size_t count) {
    Json first(messages.begin(), messages.begin() + static_cast<std::ptrdiff_t>(count));
    return first;
}

}  // namespace

AnswerEnding answer_ending(const ChatTemplate& chat_template, const Json& arguments,
                           const Tokenizer& tokenizer, const Tokens& eos_token_ids) {
    const Json chat =
        Json::array({chat_message("user", "Hi"), chat_message("assistant", std::string(kContentMarker))});
    const std::optional<std::string> after = after_marker(chat_template.render(chat, false, arguments));
    if (!after) {
        throw InputError("data.chat.template", "The chat template leaves out the assistant's messages.",
                         "Use a template that writes them.");
    }
    AnswerEnding ending{*after};
    const auto token_string = [&](TokenId id, bool skip_special) {
        return tokenizer.decode_continuation(Tokens{id}, skip_special);
    };
    for (const TokenId id : tokenizer.encode_plain(ending.text)) {
        const bool is_special = token_string(id, true).empty() && !token_string(id, false).empty();
        if (!is_special && std::ranges::find(eos_token_ids, id) == eos_token_ids.end()) continue;
        ending.token = id;
        break;
    }
    Tokens closing = eos_token_ids;
    if (ending.token) closing.push_back(*ending.token);
    for (const TokenId id : closing) {
        if (std::string text = tokenizer.decode(Tokens{id}, false); !text.empty())
            ending.token_strings.push_back(std::move(text));
    }
    return ending;
}

AnswerSpans::AnswerSpans(const ChatTemplate& chat_template, const Json& arguments, const AnswerEnding& ending,
                         const Json& messages)
    : template_(chat_template),
      arguments_(arguments),
      ending_(ending),
      messages_(messages),
      text_(chat_template.render(for_template(chat_template, messages), false, arguments)),
      places_(chat_template, messages, false, arguments, text_) {}

// Renders only the preceding messages, so that the cost stays linear in the chat's length.
std::optional<std::string> AnswerSpans::opening_after(size_t index) const {
    size_t first = index;
    while (first > 0 && messages_[first]["role"] != "user" && !is_answer(messages_[first])) --first;
    Json window = Json::array();
    if (first > 0 && is_answer(messages_[first])) window.push_back(chat_message("user", "Hi"));
    for (size_t at = first; at <= index; ++at) window.push_back(messages_[at]);
    Json arguments = arguments_;
    if (arguments.value("tools", Json()).size() > 1)
        arguments["tools"] = Json::array({arguments_["tools"][0]});
    try {
        const std::string prompt = template_.render(for_template(template_, window), true, arguments);
        const auto offset =
            ChatLocator(template_, window, true, arguments, prompt).anchor_of(window.size() - 1);
        return offset ? std::optional(prompt.substr(*offset)) : std::nullopt;
    } catch (const InputError&) {
        return std::nullopt;  // the template needs the complete chat
    }
}

size_t AnswerSpans::turn_start(size_t index) const {
    if (index == 0) {
        Json marked = messages_;
        marked[0]["content"] = kContentMarker;
        return common_prefix_length(text_,
                                    template_.render(for_template(template_, marked), false, arguments_));
    }
    const std::optional<size_t> previous = places_.anchor_of(index - 1);
    if (const std::optional<std::string> opening = previous ? opening_after(index - 1) : std::nullopt)
        return previous.value() +
               common_prefix_length(std::string_view(text_).substr(previous.value()), *opening);
    return common_prefix_length(
        text_, template_.render(for_template(template_, first_messages(messages_, index)), true, arguments_));
}

size_t AnswerSpans::next_content(size_t index) const {
    while (++index < messages_.size()) {
        if (const std::optional<size_t> offset = places_.anchor_of(index)) return *offset;
    }
    return text_.size();
}

// For a turn that is not closed by an EOS token.
size_t AnswerSpans::plain_turn_end(size_t index, size_t from, size_t limit) const {
    const std::string_view turn = std::string_view(text_).substr(from, limit - from);
    if (!messages_[index].contains("tool_calls")) return from + common_prefix_length(turn, ending_.text);
    std::string_view ending = ending_.text;
    for (const std::string& token_string : ending_.token_strings)
        ending = ending.substr(0, ending.find(token_string));
    const bool is_blank = ending.find_first_not_of(" \n") == std::string_view::npos;
    const size_t at = is_blank ? turn.rfind('\n') : turn.find(ending);
    if (at != std::string_view::npos) return from + at + std::max<size_t>(1, ending.size());
    throw InputError("", "the chat template does not show where a turn with tool_calls ends.",
                     "Set data.chat.template to a template that closes each turn with a special token.");
}

TextSpan AnswerSpans::turn_closing(size_t index, size_t from) const {
    const std::string_view text = text_;
    const bool is_last = index + 1 == messages_.size();
    if (is_last && !ending_.token) return {text.size(), text.size()};
    // Some templates write the EOS token only after the last turn.
    const size_t limit = std::max(from, next_content(index));
    TextSpan closing{limit, limit};
    // The template's own token is last in the list and nearest in the text, so it bounds the search for the
    // others.
    for (size_t left = ending_.token_strings.size(); left > 0; --left) {
        const std::string& token_string = ending_.token_strings[left - 1];
        if (const size_t at = text.substr(0, closing.begin).find(token_string, from);
            at != std::string_view::npos)
            closing = {at, at + token_string.size()};
    }
    if (!is_last && (!ending_.token || closing.begin == limit)) {
        const size_t end = plain_turn_end(index, from, limit);
        return {end, end};
    }
    const size_t end = std::min(text.find_first_not_of('\n', closing.end), text.size());
    // Some templates close the whole chat with a second token.
    const bool closes_chat =
        std::ranges::find(ending_.token_strings, text.substr(end)) != ending_.token_strings.end();
    return {closing.begin, is_last && closes_chat ? text.size() : end};
}

TextSpan AnswerSpans::of_message(size_t index) const {
    const size_t begin = turn_start(index);
    // The content may itself contain the text of an EOS token, so the search starts after it.
    const size_t from = std::max(begin, places_.content_end(index).value_or(begin));
    const TextSpan closing = turn_closing(index, from);
    return {begin, closing.end, closing.begin};
}

}  // namespace reins
