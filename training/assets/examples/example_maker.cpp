#include "assets/examples/example_maker.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/prefix.h"
#include "base/text/utf8.h"
#include "formats/chat/chat.h"
#include "formats/tables/row_fields.h"
#include "schema/records/records.h"

namespace reins {
namespace {

// OpenAI, LLaMA-Factory, Axolotl, ms-swift and slime each have a key that excludes a turn from the loss.
bool is_trainable_turn(const Json& message) {
    if (!is_answer(message) || message.value("masked", Json()) == true)
        return false;  // as torchtune marks it
    for (const char* key : {"weight", "loss_weight", "train", "training", "loss", "step_loss_mask"}) {
        const Json weight = message.value(key, Json(1));
        if (weight == Json(0) || weight == Json(false)) return false;
        if (weight == Json(1) || weight == Json(true)) continue;
        throw InputError(
            "",
            fmt::format("a message has \"{}\": {}, but a turn is trained on in full or not at all.", key,
                        weight.dump()),
            "Use 0 or 1.");
    }
    for (const char* key : {"train_detail", "training_detail", "loss_scale"}) {
        if (is_absent(message.value(key, Json()))) continue;
        throw InputError(
            "", fmt::format("a message has \"{}\", but a turn is trained on in full or not at all.", key),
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
std::optional<SkipReason> skip_reason_of(const ExampleRow& row, bool needs_prompt) {
    if (row.responses.empty())
        return is_blank(row.row.prompt) ? std::optional(SkipReason::Empty) : std::nullopt;
    for (const Json& response : row.responses) {
        if (response.is_array() && std::none_of(response.begin(), response.end(), is_answer))
            return SkipReason::NoAnswer;
    }
    if (row.responses.size() == 2 && row.responses[0] == row.responses[1]) return SkipReason::Same;
    if (is_blank(shown_response(row.responses[0]))) return SkipReason::Empty;
    const Json& chat = row.row.chat;
    const auto asks_nothing = [](const Json& message) {
        return message["role"] == "system" || (message["role"] == "user" && is_absent(message["content"]));
    };
    if (needs_prompt && row.has_prompt_field &&
        (chat.is_null() ? is_blank(row.row.prompt) : std::all_of(chat.begin(), chat.end(), asks_nothing)))
        return SkipReason::EmptyPrompt;
    if (needs_prompt && row.responses[0].is_array() && row.row.chat.is_null()) return SkipReason::NoPrompt;
    return std::nullopt;
}

// Maps ascending byte offsets in a text to token indices, by tokenizing from the end of the previous turn.
class TokenFinder {
public:
    TokenFinder(const Tokenizer& tokenizer, std::string_view text, const Tokens& tokens, int64_t start_tokens)
        : tokenizer_(tokenizer), text_(text), tokens_(tokens), token_(start_tokens) {}

    struct Count {
        int64_t full;   // tokens that end at or before the offset
        bool is_split;  // the next token spans the offset
    };

    Count before(size_t offset) const {
        const Tokens segment = tokenizer_.encode_plain(text_.substr(byte_, offset - std::min(offset, byte_)));
        const int64_t same =
            std::ranges::mismatch(segment, std::span(tokens_).subspan(token_)).in1 - segment.begin();
        return {token_ + same, same < std::ssize(segment)};
    }

    // Advances only if the text from `offset` on, tokenized alone, starts with the same tokens.
    void skip_to(size_t offset) {
        constexpr size_t probed = 64;
        if (offset <= byte_ || offset >= text_.size()) return;
        const Count count = before(offset);
        const size_t end = ceil_character_boundary(text_, std::min(text_.size(), offset + probed));
        const Tokens next = tokenizer_.encode_plain(text_.substr(offset, end - offset));
        const int64_t same =
            std::ranges::mismatch(next, std::span(tokens_).subspan(count.full)).in1 - next.begin();
        if (count.is_split || 2 * same <= std::ssize(next)) return;
        byte_ = offset;
        token_ = count.full;
    }

private:
    const Tokenizer& tokenizer_;
    std::string_view text_;
    const Tokens& tokens_;
    size_t byte_ = 0;
    int64_t token_;
};

int64_t first_loss_token(const Trajectory& text) {
    return std::find(text.loss_mask.begin(), text.loss_mask.end(), true) - text.loss_mask.begin();
}

// The tokens before the first loss become the prompt.
Trajectory with_prompt_split_off(const Trajectory& text) {
    const int64_t start = first_loss_token(text);
    return {.prompt = Tokens(text.response.begin(), text.response.begin() + start),
            .response = Tokens(text.response.begin() + start, text.response.end()),
            .loss_mask = std::vector<bool>(text.loss_mask.begin() + start, text.loss_mask.end())};
}

// If a token merges with the end of the prompt in only one text, both responses start at that token, so that
// their probabilities are conditioned on the same tokens.
void align_starts(Trajectory& chosen, Trajectory& rejected) {
    const int64_t start = std::min(first_loss_token(chosen), first_loss_token(rejected));
    if (std::cmp_less(common_prefix_length(chosen.response, rejected.response), start)) return;
    for (Trajectory* text : {&chosen, &rejected})
        std::fill(text->loss_mask.begin() + start, text->loss_mask.begin() + first_loss_token(*text), true);
}

}  // namespace

ExampleMaker::ExampleMaker(const Config& config, const fs::path& folder, const ModelInfo& info,
                           std::time_t today)
    : config_(config),
      max_positions_(info.max_positions),
      limit_(std::min(config.data.max_tokens, info.max_positions)),
      prompts_(config, folder, Tokenizer(folder), info.max_positions, today) {
    if (config.algorithm.spec().trains_reward_model) {
        classifier_.emplace(prompts_.tokenizer(), prompts_.readable_chat_template(), limit_);
        return;
    }
    eos_token_ids_ = info.eos_token_ids;
    if (const auto own = prompts_.tokenizer().eos_token())
        eos_token_ids_.insert(eos_token_ids_.begin(), *own);
    if (eos_token_ids_.empty()) {
        throw InputError("policy.model", "The model has no EOS token, so it cannot learn where a text ends.",
                         "Set eos_token in its tokenizer_config.json.");
    }
}

void ExampleMaker::ensure_eos(Tokens& tokens) const {
    if (tokens.empty() || std::ranges::find(eos_token_ids_, tokens.back()) == eos_token_ids_.end())
        tokens.push_back(eos_token_ids_.front());
}

// Applies data.learn. The first token is never in the loss, since nothing predicts it.
void ExampleMaker::finish_loss_mask(Trajectory& text) const {
    if (config_.data.learn == LearnedTokens::All) text.loss_mask.assign(text.response.size(), true);
    text.loss_mask.front() = false;
}

// Prompt and response are tokenized as one text. A token that spans both belongs to the response.
Trajectory ExampleMaker::encode_completion(const std::string& prompt, const std::string& response) const {
    Trajectory text{.response = encode_with_bos(prompts_.tokenizer(), prompt + response)};
    const Tokens opening = encode_with_bos(prompts_.tokenizer(), prompt);
    auto start = static_cast<int64_t>(common_prefix_length(text.response, opening));
    if (start == std::ssize(text.response)) text.response.push_back(eos_token_ids_.front());
    ensure_eos(text.response);
    if (opening.empty()) {
        // Generation from an empty prompt starts the same way.
        text.response.insert(text.response.begin(), eos_token_ids_.front());
        start = 1;
    }
    text.loss_mask.assign(start, false);
    text.loss_mask.resize(text.response.size(), true);
    finish_loss_mask(text);
    return text;
}

Trajectory ExampleMaker::encode_chat_response(const Prompt& prompt, const Json& response,
                                              bool learns_earlier_turns) {
    const Tokenizer& tokenizer = prompts_.tokenizer();
    const ChatTemplate& chat_template = prompts_.template_for(prompt.is_instruction);
    const Json arguments = chat_arguments(config_.data, prompt.columns);
    if (!ending_) ending_ = answer_ending(chat_template, arguments, tokenizer, eos_token_ids_);
    const AnswerEnding& ending = *ending_;

    Json messages = prompt.columns[kChatColumn];
    const size_t first = learns_earlier_turns ? 0 : messages.size();
    for (Json& message : as_messages(response)) {
        // The template adds the EOS token.
        auto& content = message["content"].get_ref<std::string&>();
        for (const std::string& end : ending.token_strings) {
            if (is_answer(message) && content.ends_with(end)) content.resize(content.size() - end.size());
        }
        messages.push_back(std::move(message));
    }
    require_roles_rendered(chat_template, messages, false, arguments);
    const AnswerSpans spans(chat_template, arguments, ending, messages);
    const std::string_view full = spans.text();
    const bool is_pair = config_.algorithm.spec().reads_pairs();
    const auto is_learned = [&](size_t index) {
        return index >= first && (is_pair ? is_answer : is_trainable_turn)(messages[index]);
    };
    spans.places().require_rendered(
        [&](size_t index) { return config_.data.learn == LearnedTokens::All || is_learned(index); });

    Trajectory text{.response = tokenizer.encode_plain(full)};
    const int64_t plain_tokens = std::ssize(text.response);
    if (prompts_.uses_instruction_template(prompt.is_instruction))
        text.response = encode_with_bos(tokenizer, full);
    text.loss_mask.assign(text.response.size(), false);
    TokenFinder finder(tokenizer, full, text.response, std::ssize(text.response) - plain_tokens);
    for (size_t index = first; index < messages.size(); ++index) {
        if (!is_learned(index)) continue;
        const TextSpan span = spans.of_message(index);
        const int64_t begin = finder.before(span.begin).full;
        int64_t end = std::ssize(text.response);
        if (span.end < full.size()) {
            const TokenFinder::Count through = finder.before(span.end);
            end = std::min(end, through.full + (through.is_split ? 1 : 0));
            finder.skip_to(span.closing);
        }
        std::fill(text.loss_mask.begin() + std::min(begin, end), text.loss_mask.begin() + end, true);
    }
    if (!ending.token && is_answer(messages.back())) {
        ensure_eos(text.response);
        text.loss_mask.resize(text.response.size(), is_pair || is_trainable_turn(messages.back()));
    }
    finish_loss_mask(text);
    return text;
}

std::optional<EncodedExample> ExampleMaker::response_example(const ExampleRow& row) {
    const LearnedTokens learn = config_.data.learn;
    const bool learns_earlier_turns =
        learn == LearnedTokens::Assistant || (learn == LearnedTokens::Auto && row.is_conversation);
    // Only the prompt is truncated, and equally for both responses.
    for (int prompt_limit = std::numeric_limits<int>::max(); prompt_limit > 0;) {
        std::optional<Prompt> prompt = prompts_.first_pass(row.row, {}, prompt_limit);
        if (!prompt) break;
        Example example{.prompt = prompt->text, .is_chat = prompt->is_chat};
        int64_t excess = 0;
        for (const Json& response : row.responses) {
            example.texts.push_back(
                {shown_response(response), prompt->is_chat
                                               ? encode_chat_response(*prompt, response, learns_earlier_turns)
                                               : encode_completion(prompt->text, response)});
            excess = std::max(excess, example.texts.back().trajectory.length() - limit_);
        }
        if (excess > 0) {
            prompt_limit =
                config_.data.truncate_long ? static_cast<int>(std::ssize(prompt->tokens) - excess) : 0;
            continue;
        }
        if (example.texts.size() == 2) align_starts(example.texts[0].trajectory, example.texts[1].trajectory);
        if (!prompt->is_chat) prompt->tokens = encode_with_bos(prompts_.tokenizer(), prompt->text);
        if (!prompt->text.empty() &&
            std::ssize(prompt->tokens) + config_.generation.max_new_tokens <= max_positions_)
            example.prompt_tokens = std::move(prompt->tokens);
        example.columns = std::move(prompt->columns);
        return EncodedExample{std::move(example), prompt->truncated};
    }
    return std::nullopt;
}

std::optional<EncodedExample> ExampleMaker::plain_text_example(const Row& row) const {
    if (config_.data.learn == LearnedTokens::Completion || config_.data.learn == LearnedTokens::Assistant) {
        throw InputError("data.learn", "it is plain text, with no completion and no assistant message.",
                         "Set this to auto, or use rows with a prompt and a completion.");
    }
    const Tokenizer& tokenizer = prompts_.tokenizer();
    Prompt filled = prompts_.unrendered(row);
    filled.columns.erase(kChatColumn);
    Trajectory text{.response = encode_with_bos(tokenizer, filled.text)};
    ensure_eos(text.response);
    const int64_t excess = std::ssize(text.response) - limit_;
    if (excess > 0) {
        const int64_t start = std::ssize(encode_with_bos(tokenizer, ""));
        if (!config_.data.truncate_long || start + 1 >= limit_) return std::nullopt;
        text.response.erase(text.response.begin() + start, text.response.begin() + start + excess);
        filled.text = tokenizer.decode(text.response);
    }
    text.loss_mask.assign(text.response.size(), true);
    finish_loss_mask(text);
    return EncodedExample{
        {.columns = std::move(filled.columns), .texts = {{std::move(filled.text), std::move(text)}}},
        excess > 0};
}

std::optional<EncodedExample> ExampleMaker::reward_model_example(const ExampleRow& row,
                                                                 const ClassifierText& classifier) const {
    const Prompt prompt = prompts_.unrendered(row.row);
    EncodedExample result{{.prompt = plain_prompt({prompt.text, "", prompt.columns}),
                           .is_chat = prompt.is_chat,
                           .columns = prompt.columns}};
    for (const Json& response : row.responses) {
        // A reward model scores one answer. Any turns before the last count as its prompt.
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
        if (!encoded || (encoded->truncated && !config_.data.truncate_long)) return std::nullopt;
        result.truncated = result.truncated || encoded->truncated;
        result.example.texts.push_back({shown_response(response), {.response = std::move(encoded->tokens)}});
    }
    return result;
}

std::variant<EncodedExample, SkipReason> ExampleMaker::make(const ExampleRow& row) {
    if (const auto reason = skip_reason_of(row, !classifier_)) return *reason;
    std::optional<EncodedExample> result = classifier_             ? reward_model_example(row, *classifier_)
                                           : row.responses.empty() ? plain_text_example(row.row)
                                                                   : response_example(row);
    if (!result) return SkipReason::TooLong;
    std::vector<ExampleText>& texts = result->example.texts;
    if (texts.size() == 2 && texts[0].trajectory.response == texts[1].trajectory.response)
        return result->truncated ? SkipReason::SameAfterTruncation : SkipReason::Same;
    for (ExampleText& text : texts) {
        if (classifier_) break;
        if (text.trajectory.loss_tokens() == 0) return SkipReason::Empty;
        text.trajectory = with_prompt_split_off(text.trajectory);
    }
    result->example.margin = row.margin;
    return std::move(*result);
}

}  // namespace reins
