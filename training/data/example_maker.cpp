#include "data/example_maker.h"

#include <algorithm>
#include <limits>

#include "contract/records.h"
#include "data/row_fields.h"
#include "text/chat.h"
#include "text/stops.h"
#include "text/unicode.h"
#include "text/utf8.h"

namespace reins {
namespace {

bool is_blank(std::string_view text) {
    for (size_t at = 0; at < text.size();) {
        if (!is_whitespace(next_character(text, at))) return false;
    }
    return true;
}

// OpenAI's and LLaMA-Factory's files give a turn that is not to be learned a weight of 0.
bool is_worth_learning(const Json& message) {
    return is_answer(message) && message.value("weight", Json()) != 0 &&
           message.value("loss_weight", Json()) != 0 &&
           (!is_blank(message["content"].get_ref<const std::string&>()) ||
            !message.value("tool_calls", Json()).empty());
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
    if (needs_prompt && row.responses[0].is_array() && row.row.chat.is_null()) return Unusable::NoPrompt;
    return std::nullopt;
}

int64_t common_tokens(const Tokens& a, const Tokens& b) {
    return std::ranges::mismatch(a, b).in1 - a.begin();
}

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

ExampleMaker::ExampleMaker(const Config& config, const fs::path& folder, int context, std::time_t today)
    : config_(config),
      context_(context),
      limit_(std::min(config.data.max_tokens, context)),
      prompts_(config, folder, Tokenizer(folder), context, today) {
    if (config.algorithm.trains_reward_model()) {
        classifier_.emplace(prompts_.tokenizer(), prompts_.readable_chat_template(), limit_);
        return;
    }
    end_tokens_ = read_model_info(folder, ModelRole::Policy).end_tokens;
    if (const auto own = prompts_.tokenizer().end_token()) end_tokens_.insert(end_tokens_.begin(), *own);
    if (end_tokens_.empty()) {
        throw InputError("policy.model", "The model has no end token, so it cannot learn where a text ends.",
                         "Name one as eos_token in its tokenizer_config.json.");
    }
}

std::optional<std::string> ExampleMaker::unknown_stop() const {
    if (!ending_ || !ending_->token) return std::nullopt;
    const Tokens stops = stop_token_set(end_tokens_, prompts_.tokenizer(), config_.generation.stop_tokens);
    if (std::ranges::find(stops, *ending_->token) != stops.end()) return std::nullopt;
    return prompts_.tokenizer().decode(Tokens{*ending_->token}, false);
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
    const Json arguments = chat_arguments(config_.data.chat, prompt.columns);
    if (!ending_) ending_ = answer_ending(chat_template, arguments, tokenizer, end_tokens_);
    const AnswerEnding& ending = *ending_;
    const auto encode = [&](std::string_view text) {
        return prompts_.is_laid_out(prompt.is_instruction) ? encode_opening(tokenizer, text)
                                                           : tokenizer.encode_plain(text);
    };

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
    ExampleText text{shown_response(response), encode(whole)};
    text.learned.assign(text.tokens.size(), false);
    const bool is_pair = config_.algorithm.learns_from_pairs();
    for (size_t index = first; index < messages.size(); ++index) {
        if (!(is_pair ? is_answer : is_worth_learning)(messages[index])) continue;
        const TextSpan span = spans.of_message(index);
        const int64_t begin = common_tokens(text.tokens, encode(whole.substr(0, span.begin)));
        int64_t end = std::ssize(text.tokens);
        if (span.end < whole.size()) {
            const Tokens through = encode(whole.substr(0, span.end));
            end = std::min({end, std::ssize(through), common_tokens(text.tokens, through) + 1});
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
        RewardInput input{prompt.text, "", prompt.columns};
        // A reward judges one answer. Any turns before the last count as its prompt.
        Json turns = as_messages(response);
        while (!is_answer(turns.back())) turns.erase(turns.size() - 1);
        input.response = turns.back()["content"];
        turns.erase(turns.size() - 1);
        if (row.row.chat.is_null() && !turns.empty()) {
            input.columns[kChatColumn] = as_configured_chat(std::move(turns), "", config_.data.chat);
        } else {
            for (Json& turn : turns) input.columns[kChatColumn].push_back(std::move(turn));
        }
        std::optional<ClassifierText::Encoded> encoded = classifier.encode_if_room(input);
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
