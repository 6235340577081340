#include "assets/examples/prompt_maker.h"

#include <algorithm>

#include "assets/datasets/row_parts.h"
#include "base/problem.h"
#include "base/text/utf8.h"
#include "formats/chat/chat.h"
#include "formats/chat/chat_locator.h"
#include "formats/tables/row_fields.h"
#include "schema/records/records.h"

namespace reins {
namespace {

constexpr const char* kInstructionTemplate =
    "{% for message in messages %}"
    "{% if message.role == 'assistant' %}"
    "{{ 'Response:\\n' ~ message.content ~ eos_token ~ ('' if loop.last else '\\n\\n') }}"
    "{% else %}"
    "{{ ('' if message.role == 'system' else 'Instruction:\\n') ~ message.content ~ '\\n\\n' }}"
    "{% endif %}"
    "{% endfor %}"
    "{{ 'Response:\\n' if add_generation_prompt else '' }}";

Tokens with_bos(const Tokenizer& tokenizer, Tokens tokens) {
    constexpr TokenId no_token = -1;
    Tokens start = tokenizer.add_special_tokens({no_token});
    start.erase(std::ranges::find(start, no_token), start.end());
    if (std::ranges::mismatch(start, tokens).in1 != start.end())
        tokens.insert(tokens.begin(), start.begin(), start.end());
    return tokens;
}

void add_columns(Prompt& prompt, Json columns) {
    columns.update(prompt.columns);
    prompt.columns = std::move(columns);
}

}  // namespace

Json as_configured_chat(Json chat, const std::string& text, const ChatConfig& config,
                        const ChatTemplate* chat_template) {
    if (chat.is_null() && (config.wrap == WrapText::Always ||
                           (config.wrap == WrapText::ForChatModel && chat_template != nullptr &&
                            !chat_template->is_already_applied(text))))
        chat = Json::array({chat_message("user", text)});
    if (!chat.is_null() && config.system && chat.front()["role"] != "system")
        chat.insert(chat.begin(), chat_message("system", *config.system));
    return chat;
}

Tokens encode_with_bos(const Tokenizer& tokenizer, std::string_view text) {
    return with_bos(tokenizer, tokenizer.encode_plain(text));
}

std::string Prompt::content() const {
    return is_chat ? columns[kChatColumn].back()["content"].get<std::string>() : text;
}

std::string response_text(const Prompt& prompt, const Tokens& response, const Tokenizer& tokenizer) {
    return prompt.is_chat ? tokenizer.decode(response) : tokenizer.decode_continuation(response);
}

PromptMaker::PromptMaker(const Config& config, const fs::path& model_folder, Tokenizer tokenizer,
                         int max_positions, std::time_t today)
    : data_(config.data),
      has_rewards_(!config.rewards.empty()),
      second_(config.generation.second_pass),
      tokenizer_(std::move(tokenizer)),
      max_positions_(max_positions),
      limits_{std::min(data_.max_prompt_tokens, max_positions - config.generation.max_response_tokens(0)),
              max_positions - config.generation.max_response_tokens(1)} {
    try {
        chat_template_ = data_.chat.custom_template ? ChatTemplate(*data_.chat.custom_template, model_folder)
                                                    : ChatTemplate::of_model(model_folder);
        if (chat_template_) chat_template_ = chat_template_->with_time(today);
        if (!chat_template_) instruction_template_.emplace(kInstructionTemplate, model_folder);
    } catch (const InputError&) {
        template_error_ = std::current_exception();
    }
}

const std::optional<ChatTemplate>& PromptMaker::readable_chat_template() const {
    if (template_error_)
        with_setting_key("data.chat.template", [&] { std::rethrow_exception(template_error_); });
    return chat_template_;
}

const ChatTemplate& PromptMaker::template_for(bool is_instruction) const {
    if (const auto& own = readable_chat_template()) return *own;
    if (is_instruction && instruction_template_) return *instruction_template_;
    throw InputError("data.chat.template", "The prompts are chats, and the model has no chat template.",
                     "Set a template here, or choose a chat model.");
}

// Until add_columns(), a prompt's columns hold only its chat.
Prompt PromptMaker::render(const Draft& draft, bool validate) const {
    std::string content = draft.text_template.fill(draft.values);
    if (draft.chat.is_null()) {
        Tokens tokens = encode_with_bos(tokenizer_, content);
        if (tokens.empty()) tokens.push_back(tokenizer_.eos_token().value_or(0));
        return {std::move(content), std::move(tokens), Json::object()};
    }
    Json messages = draft.chat;
    messages.back()["content"] = std::move(content);
    const ChatTemplate& chat_template = template_for(draft.is_instruction);
    Json arguments = template_arguments(draft.values);
    if (draft.tools) arguments["tools"] = draft.tools->empty() ? Json() : *draft.tools;
    RenderedChat chat =
        render_chat(chat_template, tokenizer_, for_template(chat_template, messages), true, arguments);
    if (draft.observation_bytes > 0) {
        Json escaped = for_template(chat_template, messages);
        auto& last = escaped.back()["content"].get_ref<std::string&>();
        const size_t start = last.size() - std::min(last.size(), draft.observation_bytes);
        last = last.substr(0, start) + tokenizer_.escape_control_tokens(last.substr(start));
        if (last != messages.back()["content"].get_ref<const std::string&>())
            chat.tokens = tokenizer_.encode_escaped(chat_template.render(escaped, true, arguments));
    }
    if (validate && !draft.tools && (messages.size() > 1 || arguments.contains("tools")))
        ChatLocator(chat_template, messages, true, arguments, chat.text).require_rendered();
    if (uses_instruction_template(draft.is_instruction)) chat.tokens = encode_with_bos(tokenizer_, chat.text);
    if (chat.tokens.empty())
        throw InputError("data.chat.template", "The chat template writes nothing.",
                         "Use a template that writes the messages.");
    return {std::move(chat.text), std::move(chat.tokens), {{kChatColumn, std::move(messages)}}, true};
}

// Slices the original text by the length of what remains, since decoding could change the text.
std::string PromptMaker::drop_leading_tokens(const std::string& text, int64_t tokens, bool escaped) const {
    if (text.empty()) return text;
    const Tokens ids = escaped ? tokenizer_.encode_escaped(tokenizer_.escape_control_tokens(text))
                               : tokenizer_.encode_plain(text);
    const size_t kept =
        tokenizer_.decode_continuation(std::span(ids).subspan(std::min<size_t>(tokens, ids.size())), false)
            .size();
    return text.substr(ceil_character_boundary(text, text.size() - std::min(kept, text.size() - 1)));
}

// If an exchange's first message would become empty, the entire exchange is dropped, so that turns still
// alternate.
bool PromptMaker::shorten_history(Json& chat, int64_t tokens) const {
    if (chat.is_null()) return false;
    const auto last = chat.end() - 1;
    const auto oldest =
        std::find_if(chat.begin(), last, [](const Json& message) { return message["role"] != "system"; });
    const auto next =
        oldest == last ? chat.end() : std::find_if(oldest + 1, chat.end(), [](const Json& message) {
            return message["role"] == "user";
        });
    if (next == chat.end()) return false;
    if (std::string rest = drop_leading_tokens((*oldest)["content"], tokens); !rest.empty()) {
        (*oldest)["content"] = std::move(rest);
    } else {
        chat.erase(oldest, next);
    }
    return true;
}

bool PromptMaker::shorten_longest_value(Draft& draft, int64_t tokens) const {
    std::string name;
    std::string text;
    for (const std::string& candidate : draft.text_template.names()) {
        const Json* value = find_column(draft.values, candidate);
        if (value->is_string() && !data_.draw.contains(candidate) &&
            value->get_ref<const std::string&>().size() > text.size()) {
            name = candidate;
            text = *value;
        }
    }
    if (!text.empty()) draft.values[name] = drop_leading_tokens(text, tokens, draft.observation_bytes > 0);
    return !text.empty();
}

// Drops the oldest exchanges, as long as the chat is still too long without them. The search starts from the
// newest, so that a long chat is not rendered once for each of its turns.
void PromptMaker::drop_old_exchanges(Draft& draft, int64_t full_tokens, int limit) const {
    const Json full_chat = draft.chat;
    const auto oldest = std::find_if(full_chat.begin(), full_chat.end(),
                                     [](const Json& message) { return message["role"] != "system"; });
    std::vector<Json::const_iterator> starts;  // of the exchanges, newest first
    for (auto message = full_chat.end(); oldest != full_chat.end() && --message != oldest;) {
        if ((*message)["role"] == "user") starts.push_back(message);
    }
    starts.push_back(oldest);
    const auto keep_from = [&](int64_t start) {
        draft.chat = Json(full_chat.begin(), oldest);
        draft.chat.insert(draft.chat.end(), starts[start], full_chat.end());
    };
    // The first start that does not fit is in [low, high].
    int64_t low = 0;
    int64_t high = std::ssize(starts) - 1;
    int64_t tokens_before_low = 0;
    int64_t tokens_at_high = full_tokens;
    const auto probe = [&](int64_t start) {
        keep_from(start);
        const int64_t tokens = std::ssize(render(draft).tokens);
        if (tokens <= limit) {
            low = start + 1;
            tokens_before_low = tokens;
        } else {
            high = start;
            tokens_at_high = tokens;
        }
    };
    while (2 * low < high) probe(2 * low);
    // Exchanges are often alike in length, so interpolate first. Bisection then bounds the worst case.
    for (int guesses = 3; low < high; --guesses) {
        const int64_t fitting =
            (high - low + 1) * (limit - tokens_before_low) / (tokens_at_high - tokens_before_low);
        probe(guesses > 0 ? std::clamp(low - 1 + fitting, low, high - 1) : (low + high) / 2);
    }
    keep_from(high);
}

// Truncates earlier turns first, then the values filled into the template. The template's own text and the
// system prompt stay.
std::optional<Prompt> PromptMaker::render_truncated(Draft& draft, int limit) const {
    for (bool truncated = false;; truncated = true) {
        Prompt prompt = render(draft, !truncated);
        prompt.truncated = truncated;
        prompt.is_instruction = draft.is_instruction;
        const int64_t excess = std::ssize(prompt.tokens) - limit;
        if (excess <= 0) return prompt;
        if (!truncated && draft.chat.size() > 2) {
            drop_old_exchanges(draft, std::ssize(prompt.tokens), limit);
            continue;
        }
        if (!shorten_history(draft.chat, excess) && !shorten_longest_value(draft, excess))
            return std::nullopt;
    }
}

void PromptMaker::refuse_reserved_columns(const Json& columns) const {
    std::vector<std::string> reserved = {kChatColumn, kPlainPromptColumn};
    for (const auto& drawn : data_.draw.items()) reserved.push_back(drawn.key());
    if (data_.prompt_template) reserved.emplace_back(kRawPromptColumn);
    if (second_)
        reserved.insert(reserved.end(), {kPassPromptColumns[0], kPassPromptColumns[1],
                                         kPassResponseColumns[0], kPassResponseColumns[1]});
    for (const std::string& name : reserved) {
        if (columns.contains(name))
            throw InputError(
                "", "The row has a column \"" + name + "\", and this run adds a column with the same name.",
                "Rename the column.");
    }
}

Json PromptMaker::chat_of(const Row& row, const std::string& text, bool for_policy) const {
    if (row.was_plain && !row.chat.is_null() && for_policy && readable_chat_template() &&
        template_for(false).is_already_applied(text)) {
        throw InputError(
            "", "The prompt has the chat template in it already, and lacks the row's system prompt or tools.",
            "Write the prompt as plain text, or list those fields in data.extra_columns.");
    }
    const bool depends_on_model =
        for_policy && row.chat.is_null() && data_.chat.wrap == WrapText::ForChatModel;
    const ChatTemplate* own = depends_on_model && readable_chat_template() ? &template_for(false) : nullptr;
    return as_configured_chat(row.chat, text, data_.chat, own);
}

PromptMaker::Draft PromptMaker::first_draft(const Row& row, std::string text, Json& columns,
                                            bool for_policy) const {
    if (data_.prompt_template) columns[kRawPromptColumn] = text;
    Draft draft{TextTemplate(data_.prompt_template.value_or("{prompt}")), columns, Json(),
                row.is_instruction};
    draft.values["prompt"] = std::move(text);
    draft.chat = chat_of(
        row, with_setting_key("data.template", [&] { return draft.text_template.fill(draft.values); }),
        for_policy);
    return draft;
}

Prompt PromptMaker::unrendered(const Row& row) const {
    refuse_reserved_columns(row.columns);
    Prompt prompt{.columns = row.columns};
    Draft draft = first_draft(row, row.prompt, prompt.columns, false);
    prompt.text = draft.text_template.fill(draft.values);
    prompt.is_chat = !draft.chat.is_null();
    if (prompt.is_chat) {
        draft.chat.back()["content"] = prompt.text;
        prompt.columns[kChatColumn] = std::move(draft.chat);
    }
    return prompt;
}

std::optional<Prompt> PromptMaker::first_pass(const Row& row, const PromptChoices& choices, int limit) const {
    refuse_reserved_columns(row.columns);
    Json columns = row.columns;
    columns.update(choices.drawn);

    std::string text = row.prompt;
    if (Tokens plain = choices.first_tokens ? tokenizer_.encode_plain(text) : Tokens();
        std::ssize(plain) > choices.first_tokens.value_or(0)) {
        plain.resize(choices.first_tokens.value_or(0));
        text = tokenizer_.decode(plain, false);
        // Keep the exact tokens, which may end inside a character.
        if (Tokens tokens = with_bos(tokenizer_, std::move(plain));
            chat_of(row, text, true).is_null() && !data_.prompt_template && std::ssize(tokens) <= limit) {
            return Prompt{std::move(text), std::move(tokens), std::move(columns)};
        }
    }
    Draft draft = first_draft(row, std::move(text), columns);
    std::optional<Prompt> prompt = render_truncated(draft, limit);
    if (!prompt || (prompt->truncated && draft.values["prompt"].get_ref<const std::string&>().empty()))
        return std::nullopt;
    if (has_rewards_ && prompt->is_chat && data_.chat.wrap != WrapText::Always &&
        (row.chat.is_null() || row.was_plain))
        columns[kPlainPromptColumn] = true;
    add_columns(*prompt, std::move(columns));
    return prompt;
}

std::optional<Prompt> PromptMaker::second_pass(const Prompt& first, const std::string& response) const {
    const SecondPassConfig& config = second_.value();
    Json chat = first.is_chat ? first.columns[kChatColumn] : Json();
    Json columns = first.columns;
    columns[kPassPromptColumns[0]] = first.content();
    columns[kPassResponseColumns[0]] = response;
    Json values = columns;
    values["prompt"] = columns[kPassPromptColumns[0]];
    values["response"] = response;
    if (config.follow_up) {
        if (!first.is_chat) {
            throw InputError("generation.second_pass.follow_up",
                             "The prompts are plain text, which has no turns.",
                             "Set it to false, or set data.chat.apply to always.");
        }
        columns.erase(kPlainPromptColumn);
        chat.push_back(chat_message("assistant", response));
        chat.push_back(chat_message("user", ""));
    }
    std::optional<Prompt> prompt = with_setting_key("generation.second_pass.template", [&] {
        Draft draft{TextTemplate(config.prompt_template), std::move(values), std::move(chat),
                    first.is_instruction};
        return render_truncated(draft, limit(1));
    });
    if (prompt) add_columns(*prompt, std::move(columns));
    return prompt;
}

Prompt PromptMaker::follow_up(const Prompt& earlier, const std::string& response,
                              const std::string& message) const {
    Draft draft{TextTemplate("{prompt}"), earlier.columns, Json(), earlier.is_instruction};
    draft.values["prompt"] = earlier.is_chat ? message : earlier.text + response + message;
    if (earlier.is_chat) {
        draft.chat = earlier.columns[kChatColumn];
        draft.chat.push_back(chat_message("assistant", response));
        draft.chat.push_back(chat_message("user", ""));
    }
    Prompt prompt = render(draft);
    prompt.is_instruction = earlier.is_instruction;
    add_columns(prompt, earlier.columns);
    return prompt;
}

Json PromptMaker::template_arguments(const Json& columns) const {
    return chat_arguments(data_, columns);
}

Prompt PromptMaker::with_tools(const Prompt& prompt, const Json& tools,
                               const std::string& observation) const {
    const std::string content = prompt.content() + observation;
    Draft draft{.text_template = TextTemplate("{prompt}"),
                .values = prompt.columns,
                .chat = as_configured_chat(
                    prompt.is_chat ? prompt.columns[kChatColumn] : Json::array({chat_message("user", "")}),
                    "", data_.chat, nullptr),
                .tools = std::make_optional<Json>(tools),
                .observation_bytes = observation.size()};
    draft.values["prompt"] = content;
    std::optional<Prompt> started = render_truncated(draft, limit(0));
    if (!started || (!content.empty() && started->content().empty())) {
        throw InputError("data.max_prompt_tokens",
                         "The tools and the system prompt leave no room for a message within " +
                             std::to_string(limit(0)) + " tokens.",
                         limit(0) < data_.max_prompt_tokens
                             ? "Lower generation.max_new_tokens, which shares the model's context with them."
                             : "Raise it, or shorten the tools' docstrings.");
    }
    started->truncated = started->truncated || prompt.truncated;
    add_columns(*started, prompt.columns);
    if (!observation.empty()) started->columns.emplace(kRawPromptColumn, prompt.content());
    return *std::move(started);
}

Prompt PromptMaker::with_text(Prompt prompt, const std::string& text) const {
    if (text == prompt.text) return prompt;
    prompt.columns.emplace(kRawPromptColumn, prompt.content());
    prompt.text = text;
    for (;; prompt.truncated = true) {
        prompt.tokens =
            prompt.is_chat ? tokenizer_.encode_plain(prompt.text) : encode_with_bos(tokenizer_, prompt.text);
        const int64_t excess = std::ssize(prompt.tokens) - limit(0);
        if (excess <= 0 || prompt.text.empty()) break;
        prompt.text = drop_leading_tokens(prompt.text, excess);
    }
    if (prompt.tokens.empty()) prompt.tokens.push_back(tokenizer_.eos_token().value_or(0));
    return prompt;
}

PromptChoices PromptMaker::longest_choices() const {
    PromptChoices choices{.first_tokens = data_.first_tokens_max};
    const auto length = [&](const Json& value) {
        return tokenizer_.encode_plain(value.is_string() ? value.get<std::string>() : value.dump()).size();
    };
    for (const auto& [column, values] : data_.draw.items()) {
        choices.drawn[column] =
            *std::max_element(values.begin(), values.end(),
                              [&](const Json& a, const Json& b) { return length(a) < length(b); });
    }
    return choices;
}

}  // namespace reins
