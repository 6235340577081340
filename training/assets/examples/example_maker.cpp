#include "assets/examples/example_maker.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "formats/chat/chat.h"
#include "formats/tables/row_fields.h"
#include "schema/records/records.h"

namespace reins {
namespace {

// OpenAI, LLaMA-Factory, Axolotl, ms-swift and slime each have a key for a turn that is not to be learned.
bool is_worth_learning(const Json& message) {
    if (!is_answer(message) || message.value("masked", Json()) == true)
        return false;  // as torchtune marks it
    for (const char* key : {"weight", "loss_weight", "train", "training", "loss", "step_loss_mask"}) {
        const Json weight = message.value(key, Json(1));
        if (weight == Json(0) || weight == Json(false)) return false;
        if (weight == Json(1) || weight == Json(true)) continue;
        throw InputError("",
                         fmt::format("a message has \"{}\": {}, and a turn is learned in full or not at all.",
                                     key, weight.dump()),
                         "Give 0 or 1.");
    }
    for (const char* key : {"train_detail", "training_detail", "loss_scale"}) {
        if (is_absent(message.value(key, Json()))) continue;
        throw InputError(
            "", fmt::format("a message has \"{}\", and a turn is learned in full or not at all.", key),
            "Remove it.");
    }
    return !is_blank(message["content"].get_ref<const std::string&>()) ||
           !message.value("tool_calls", Json()).empty();
}

Json as_messages(const Json& response) {
    return response.is_string() ? Json::array({chat_message("assistant", response)}) : response;
}

std::string shown_response(const Json& response) {
    if (response.is_string()) return response;
    std::string text;
    for (const Json& message : response) {
        if (!is_answer(message)) continue;
        text += (text.empty() ? "" : "\n\n") + message["content"].get<std::string>();
        if (const Json calls = message.value("tool_calls", Json()); !calls.empty()) text += calls.dump();
    }
    return text;
}

// An empty rejected response is kept: it teaches that any answer is better than none.
std::optional<Unusable> fault_of_row(const ExampleRow& row, bool needs_prompt) {
    if (row.responses.empty())
        return is_blank(row.row.prompt) ? std::optional(Unusable::Empty) : std::nullopt;
    for (const Json& response : row.responses) {
        if (response.is_array() && std::none_of(response.begin(), response.end(), is_answer))
            return Unusable::NoAnswer;
    }
    if (row.responses.size() == 2 && row.responses[0] == row.responses[1]) return Unusable::Same;
    if (is_blank(shown_response(row.responses[0]))) return Unusable::Empty;
    const Json& chat = row.row.chat;
    const auto asks_nothing = [](const Json& message) {
        return message["role"] == "system" || (message["role"] == "user" && is_absent(message["content"]));
    };
    if (needs_prompt && row.has_prompt_field &&
        (chat.is_null() ? is_blank(row.row.prompt) : std::all_of(chat.begin(), chat.end(), asks_nothing)))
        return Unusable::EmptyPrompt;
    if (needs_prompt && row.responses[0].is_array() && row.row.chat.is_null()) return Unusable::NoPrompt;
    return std::nullopt;
}

int64_t common_tokens(const Tokens& a, const Tokens& b) {
    return std::ranges::mismatch(a, b).in1 - a.begin();
}

// Finds the tokens of places in a text, in order, by tokenizing each stretch from the last turn's end on.
class TokenFinder {
public:
    TokenFinder(const Tokenizer& tokenizer, std::string_view text, const Tokens& tokens, int64_t start_tokens)
        : tokenizer_(tokenizer), text_(text), tokens_(tokens), token_(start_tokens) {}

    struct Count {
        int64_t whole;  // tokens that lie wholly before the place
        bool is_split;  // the next token spans the place
    };

    Count before(size_t place) const {
        const Tokens stretch = tokenizer_.encode_plain(text_.substr(byte_, place - std::min(place, byte_)));
        const int64_t same =
            std::ranges::mismatch(stretch, std::span(tokens_).subspan(token_)).in1 - stretch.begin();
        return {token_ + same, same < std::ssize(stretch)};
    }

    // Only where the text from `place` on starts with the same tokens by itself.
    void skip_to(size_t place) {
        constexpr size_t probed = 64;
        if (place <= byte_ || place >= text_.size()) return;
        const Count count = before(place);
        size_t end = std::min(text_.size(), place + probed);
        while (end < text_.size() && (text_[end] & 0xC0) == 0x80) ++end;
        const Tokens next = tokenizer_.encode_plain(text_.substr(place, end - place));
        const int64_t same =
            std::ranges::mismatch(next, std::span(tokens_).subspan(count.whole)).in1 - next.begin();
        if (count.is_split || 2 * same <= std::ssize(next)) return;
        byte_ = place;
        token_ = count.whole;
    }

private:
    const Tokenizer& tokenizer_;
    std::string_view text_;
    const Tokens& tokens_;
    size_t byte_ = 0;
    int64_t token_;
};

int64_t first_learned(const ExampleText& text) {
    return std::find(text.learned.begin(), text.learned.end(), true) - text.learned.begin();
}

// Where a token merges with the prompt's end in one text alone, both responses start there, so that their
// probabilities are conditioned on the same tokens.
void align_starts(ExampleText& chosen, ExampleText& rejected) {
    const int64_t start = std::min(first_learned(chosen), first_learned(rejected));
    if (common_tokens(chosen.tokens, rejected.tokens) < start) return;
    for (ExampleText* text : {&chosen, &rejected})
        std::fill(text->learned.begin() + start, text->learned.begin() + first_learned(*text), true);
}

}  // namespace

ExampleMaker::ExampleMaker(const Config& config, const fs::path& folder, const ModelInfo& info,
                           std::time_t today)
    : config_(config),
      context_(info.context),
      limit_(std::min(config.data.max_tokens, info.context)),
      prompts_(config, folder, Tokenizer(folder), info.context, today) {
    if (config.algorithm.trains_reward_model()) {
        classifier_.emplace(prompts_.tokenizer(), prompts_.readable_chat_template(), limit_);
        return;
    }
    end_tokens_ = info.end_tokens;
    if (const auto own = prompts_.tokenizer().end_token()) end_tokens_.insert(end_tokens_.begin(), *own);
    if (end_tokens_.empty()) {
        throw InputError("policy.model", "The model has no end token, so it cannot learn where a text ends.",
                         "Name one as eos_token in its tokenizer_config.json.");
    }
}

void ExampleMaker::end_once(Tokens& tokens) const {
    if (tokens.empty() || std::ranges::find(end_tokens_, tokens.back()) == end_tokens_.end())
        tokens.push_back(end_tokens_.front());
}

// Nothing predicts a first token.
void ExampleMaker::finish(ExampleText& text) const {
    if (config_.data.learn == "all") text.learned.assign(text.tokens.size(), true);
    text.learned.front() = false;
}

// The two are tokenized as one text. A token that spans both belongs to the response.
ExampleText ExampleMaker::completed_text(const std::string& prompt, const std::string& response) const {
    ExampleText text{response, encode_opening(prompts_.tokenizer(), prompt + response)};
    const Tokens opening = encode_opening(prompts_.tokenizer(), prompt);
    int64_t start = common_tokens(text.tokens, opening);
    if (start == std::ssize(text.tokens)) text.tokens.push_back(end_tokens_.front());
    end_once(text.tokens);
    if (opening.empty()) {
        // As generation from an empty prompt starts.
        text.tokens.insert(text.tokens.begin(), end_tokens_.front());
        start = 1;
    }
    text.learned.assign(start, false);
    text.learned.resize(text.tokens.size(), true);
    finish(text);
    return text;
}

ExampleText ExampleMaker::completed_chat(const Prompt& prompt, const Json& response,
                                         bool learns_earlier_turns) {
    const Tokenizer& tokenizer = prompts_.tokenizer();
    const ChatTemplate& chat_template = prompts_.template_for(prompt.is_instruction);
    const Json arguments = chat_arguments(config_.data, prompt.columns);
    if (!ending_) ending_ = answer_ending(chat_template, arguments, tokenizer, end_tokens_);
    const AnswerEnding& ending = *ending_;

    Json messages = prompt.columns[kChatColumn];
    const size_t first = learns_earlier_turns ? 0 : messages.size();
    for (Json& message : as_messages(response)) {
        // The template adds the end token.
        auto& content = message["content"].get_ref<std::string&>();
        for (const std::string& end : ending.spellings) {
            if (is_answer(message) && content.ends_with(end)) content.resize(content.size() - end.size());
        }
        messages.push_back(std::move(message));
    }
    require_roles_shown(chat_template, messages, false, arguments);
    const AnswerSpans spans(chat_template, arguments, ending, messages);
    const std::string_view whole = spans.text();
    const bool is_pair = config_.algorithm.learns_from_pairs();
    const auto is_learned = [&](size_t index) {
        return index >= first && (is_pair ? is_answer : is_worth_learning)(messages[index]);
    };
    spans.places().require_shown(
        [&](size_t index) { return config_.data.learn == "all" || is_learned(index); });

    ExampleText text{shown_response(response), tokenizer.encode_plain(whole)};
    const int64_t plain_tokens = std::ssize(text.tokens);
    if (prompts_.is_laid_out(prompt.is_instruction)) text.tokens = encode_opening(tokenizer, whole);
    text.learned.assign(text.tokens.size(), false);
    TokenFinder finder(tokenizer, whole, text.tokens, std::ssize(text.tokens) - plain_tokens);
    for (size_t index = first; index < messages.size(); ++index) {
        if (!is_learned(index)) continue;
        const TextSpan span = spans.of_message(index);
        const int64_t begin = finder.before(span.begin).whole;
        int64_t end = std::ssize(text.tokens);
        if (span.end < whole.size()) {
            const TokenFinder::Count through = finder.before(span.end);
            end = std::min(end, through.whole + (through.is_split ? 1 : 0));
            finder.skip_to(span.closing);
        }
        std::fill(text.learned.begin() + std::min(begin, end), text.learned.begin() + end, true);
    }
    if (!ending.token && is_answer(messages.back())) {
        end_once(text.tokens);
        text.learned.resize(text.tokens.size(), is_pair || is_worth_learning(messages.back()));
    }
    finish(text);
    return text;
}

std::optional<MadeExample> ExampleMaker::answered(const ExampleRow& row) {
    const std::string& learn = config_.data.learn;
    const bool learns_earlier_turns = learn == "assistant" || (learn == "auto" && row.is_conversation);
    // Only the prompt is cut, and alike for both responses.
    for (int room = std::numeric_limits<int>::max(); room > 0;) {
        std::optional<Prompt> prompt = prompts_.first_pass(row.row, {}, room);
        if (!prompt) break;
        Example example{.prompt = prompt->text, .is_chat = prompt->is_chat};
        int64_t excess = 0;
        for (const Json& response : row.responses) {
            example.texts.push_back(prompt->is_chat ? completed_chat(*prompt, response, learns_earlier_turns)
                                                    : completed_text(prompt->text, response));
            excess = std::max(excess, std::ssize(example.texts.back().tokens) - limit_);
        }
        if (excess > 0) {
            room = config_.data.cut_long ? static_cast<int>(std::ssize(prompt->tokens) - excess) : 0;
            continue;
        }
        if (example.texts.size() == 2) align_starts(example.texts[0], example.texts[1]);
        if (!prompt->is_chat) prompt->tokens = encode_opening(prompts_.tokenizer(), prompt->text);
        if (!prompt->text.empty() &&
            std::ssize(prompt->tokens) + config_.generation.max_new_tokens <= context_)
            example.prompt_tokens = std::move(prompt->tokens);
        example.columns = std::move(prompt->columns);
        return MadeExample{std::move(example), prompt->cut};
    }
    return std::nullopt;
}

std::optional<MadeExample> ExampleMaker::whole_text(const Row& row) const {
    if (config_.data.learn == "completion" || config_.data.learn == "assistant") {
        throw InputError("data.learn", "it is a plain text, with no completion and no assistant.",
                         "Set this to auto, or give rows with a prompt and a completion.");
    }
    const Tokenizer& tokenizer = prompts_.tokenizer();
    Prompt filled = prompts_.unrendered(row);
    filled.columns.erase(kChatColumn);
    ExampleText text{filled.text, encode_opening(tokenizer, filled.text)};
    end_once(text.tokens);
    const int64_t excess = std::ssize(text.tokens) - limit_;
    if (excess > 0) {
        const int64_t start = std::ssize(encode_opening(tokenizer, ""));
        if (!config_.data.cut_long || start + 1 >= limit_) return std::nullopt;
        text.tokens.erase(text.tokens.begin() + start, text.tokens.begin() + start + excess);
        text.response = tokenizer.decode(text.tokens);
    }
    text.learned.assign(text.tokens.size(), true);
    finish(text);
    return MadeExample{{.columns = std::move(filled.columns), .texts = {std::move(text)}}, excess > 0};
}

std::optional<MadeExample> ExampleMaker::scored(const ExampleRow& row,
                                                const ClassifierText& classifier) const {
    const Prompt prompt = prompts_.unrendered(row.row);
    MadeExample made{{.prompt = plain_prompt({prompt.text, "", prompt.columns}),
                      .is_chat = prompt.is_chat,
                      .columns = prompt.columns}};
    for (const Json& response : row.responses) {
        // A reward judges one answer. Any turns before the last count as its prompt.
        Json turns = as_messages(response);
        while (!is_answer(turns.back())) turns.erase(turns.size() - 1);
        const Json answer = turns.back();
        turns.erase(turns.size() - 1);
        RewardInput input{prompt.text, answer["content"], prompt.columns};
        if (row.row.chat.is_null() && !turns.empty()) {
            input.columns[kChatColumn] = as_configured_chat(std::move(turns), "", config_.data.chat, nullptr);
        } else {
            for (Json& turn : turns) input.columns[kChatColumn].push_back(std::move(turn));
        }
        std::optional<ClassifierText::Encoded> encoded =
            classifier.encode_example(input, answer, chat_arguments(config_.data, prompt.columns));
        if (!encoded || (encoded->cut && !config_.data.cut_long)) return std::nullopt;
        made.cut = made.cut || encoded->cut;
        made.example.texts.push_back({shown_response(response), std::move(encoded->tokens)});
    }
    return made;
}

std::variant<MadeExample, Unusable> ExampleMaker::make(const ExampleRow& row) {
    if (const auto fault = fault_of_row(row, !classifier_)) return *fault;
    std::optional<MadeExample> made = classifier_             ? scored(row, *classifier_)
                                      : row.responses.empty() ? whole_text(row.row)
                                                              : answered(row);
    if (!made) return Unusable::TooLong;
    const std::vector<ExampleText>& texts = made->example.texts;
    if (texts.size() == 2 && texts[0].tokens == texts[1].tokens)
        return made->cut ? Unusable::SameOnceCut : Unusable::Same;
    const auto learns_nothing = [](const ExampleText& text) {
        return first_learned(text) == std::ssize(text.tokens);
    };
    if (!classifier_ && std::ranges::any_of(texts, learns_nothing)) return Unusable::Empty;
    made->example.margin = row.margin;
    return std::move(*made);
}

}  // namespace reins
