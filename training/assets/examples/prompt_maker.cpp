#include "assets/examples/prompt_maker.h"

#include <algorithm>

#include "assets/datasets/row_parts.h"
#include "base/problem.h"
#include "formats/chat/chat.h"
#include "formats/chat/chat_spans.h"
#include "formats/tables/row_fields.h"
#include "schema/records/records.h"

namespace reins {
namespace {

constexpr const char* kInstructionLayout =
    "{% for message in messages %}"
    "{% if message.role == 'assistant' %}"
    "{{ 'Response:\\n' ~ message.content ~ eos_token ~ ('' if loop.last else '\\n\\n') }}"
    "{% else %}"
    "{{ ('' if message.role == 'system' else 'Instruction:\\n') ~ message.content ~ '\\n\\n' }}"
    "{% endif %}"
    "{% endfor %}"
    "{{ 'Response:\\n' if add_generation_prompt else '' }}";

Tokens with_start(const Tokenizer& tokenizer, Tokens tokens) {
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
                            !chat_template->has_formatted(text))))
        chat = Json::array({chat_message("user", text)});
    if (!chat.is_null() && config.system && chat.front()["role"] != "system")
        chat.insert(chat.begin(), chat_message("system", *config.system));
    return chat;
}

Tokens encode_opening(const Tokenizer& tokenizer, std::string_view text) {
    return with_start(tokenizer, tokenizer.encode_plain(text));
}

std::string Prompt::own_words() const {
    return is_chat ? columns[kChatColumn].back()["content"].get<std::string>() : text;
}

PromptMaker::PromptMaker(const Config& config, const fs::path& model_folder, Tokenizer tokenizer, int context,
                         std::time_t today)
    : data_(config.data),
      has_rewards_(!config.rewards.empty()),
      second_(config.generation.second_pass),
      tokenizer_(std::move(tokenizer)),
      limits_{std::min(data_.max_prompt_tokens, context - config.generation.longest_response(0)),
              context - config.generation.longest_response(1)} {
    try {
        chat_template_ = data_.chat.own_template ? ChatTemplate(*data_.chat.own_template, model_folder)
                                                 : ChatTemplate::of_model(model_folder);
        if (chat_template_) chat_template_ = chat_template_->dated(today);
        if (!chat_template_) instruction_layout_.emplace(kInstructionLayout, model_folder);
    } catch (const InputError&) {
        template_fault_ = std::current_exception();
    }
}

const std::optional<ChatTemplate>& PromptMaker::readable_chat_template() const {
    if (template_fault_) blaming("data.chat.template", [&] { std::rethrow_exception(template_fault_); });
    return chat_template_;
}

const ChatTemplate& PromptMaker::template_for(bool is_instruction) const {
    if (const auto& own = readable_chat_template()) return *own;
    if (is_instruction && instruction_layout_) return *instruction_layout_;
    throw InputError("data.chat.template", "The prompts are chats, and the model has no chat template.",
                     "Give one here, or choose a chat model.");
}

// Until add_columns(), a prompt's columns hold its chat alone.
Prompt PromptMaker::written(const Draft& draft, bool checks) const {
    std::string content = draft.text_template.fill(draft.values);
    if (draft.chat.is_null()) {
        Tokens tokens = encode_opening(tokenizer_, content);
        if (tokens.empty()) tokens.push_back(tokenizer_.end_token().value_or(0));
        return {std::move(content), std::move(tokens), Json::object()};
    }
    Json messages = draft.chat;
    messages.back()["content"] = std::move(content);
    const ChatTemplate& chat_template = template_for(draft.is_instruction);
    const Json arguments = chat_arguments(data_, draft.values);
    RenderedChat chat =
        render_chat(chat_template, tokenizer_, for_template(chat_template, messages), true, arguments);
    if (checks && (messages.size() > 1 || arguments.contains("tools")))
        ChatPlaces(chat_template, messages, true, arguments, chat.text).require_shown();
    if (is_laid_out(draft.is_instruction)) chat.tokens = encode_opening(tokenizer_, chat.text);
    if (chat.tokens.empty())
        throw InputError("data.chat.template", "The chat template writes nothing.",
                         "Give one that writes the messages.");
    return {std::move(chat.text), std::move(chat.tokens), {{kChatColumn, std::move(messages)}}, true};
}

// By the length of what stays, since decoding could change the text.
std::string PromptMaker::without_start(const std::string& text, int64_t tokens) const {
    if (text.empty()) return text;
    const Tokens ids = tokenizer_.encode_plain(text);
    const size_t kept =
        tokenizer_.decode_continuation(std::span(ids).subspan(std::min<size_t>(tokens, ids.size())), false)
            .size();
    size_t start = text.size() - std::min(kept, text.size() - 1);
    while (start < text.size() && (text[start] & 0xC0) == 0x80) ++start;
    return text.substr(start);
}

// An exchange whose first message would be emptied goes whole, so that the turns still alternate.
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
    if (std::string rest = without_start((*oldest)["content"], tokens); !rest.empty()) {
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
    if (!text.empty()) draft.values[name] = without_start(text, tokens);
    return !text.empty();
}

// Drops the oldest exchanges as far as the chat is still too long without them. The search starts from the
// newest, so that a long chat is not rendered once for each of its turns.
void PromptMaker::drop_old_exchanges(Draft& draft, int limit) const {
    const Json whole = draft.chat;
    const auto oldest = std::find_if(whole.begin(), whole.end(),
                                     [](const Json& message) { return message["role"] != "system"; });
    std::vector<Json::const_iterator> starts;  // of the exchanges, newest first
    for (auto message = whole.end(); oldest != whole.end() && --message != oldest;) {
        if ((*message)["role"] == "user") starts.push_back(message);
    }
    starts.push_back(oldest);
    const auto fits_from = [&](size_t start) {
        draft.chat = Json(whole.begin(), oldest);
        draft.chat.insert(draft.chat.end(), starts[start], whole.end());
        return std::ssize(written(draft).tokens) <= limit;
    };
    size_t low = 0;
    size_t high = 0;
    while (high + 1 < starts.size() && fits_from(high)) {
        low = high + 1;
        high = std::min(2 * low, starts.size() - 1);
    }
    while (low < high) {
        const size_t middle = (low + high) / 2;
        fits_from(middle) ? low = middle + 1 : high = middle;
    }
    draft.chat = Json(whole.begin(), oldest);
    draft.chat.insert(draft.chat.end(), starts[high], whole.end());
}

// Earlier turns go first, and then what the template fills in. Its own words and the system prompt stay.
std::optional<Prompt> PromptMaker::fitted(Draft& draft, int limit) const {
    for (bool cut = false;; cut = true) {
        Prompt prompt = written(draft, !cut);
        prompt.cut = cut;
        prompt.is_instruction = draft.is_instruction;
        const int64_t excess = std::ssize(prompt.tokens) - limit;
        if (excess <= 0) return prompt;
        if (!cut && draft.chat.size() > 2) {
            drop_old_exchanges(draft, limit);
            continue;
        }
        if (!shorten_history(draft.chat, excess) && !shorten_longest_value(draft, excess))
            return std::nullopt;
    }
}

void PromptMaker::refuse_taken_columns(const Json& columns) const {
    std::vector<std::string> taken = {kChatColumn, kPlainPromptColumn};
    for (const auto& drawn : data_.draw.items()) taken.push_back(drawn.key());
    if (data_.prompt_template) taken.emplace_back(kRawPromptColumn);
    if (second_)
        taken.insert(taken.end(), {kPassPromptColumns[0], kPassPromptColumns[1], kPassResponseColumns[0],
                                   kPassResponseColumns[1]});
    for (const std::string& name : taken) {
        if (columns.contains(name))
            throw InputError("", "The row has a column \"" + name + "\", and this run adds one of that name.",
                             "Rename the column.");
    }
}

Json PromptMaker::chat_of(const Row& row, const std::string& text, bool for_policy) const {
    if (row.was_plain && !row.chat.is_null() && for_policy && readable_chat_template() &&
        template_for(false).has_formatted(text)) {
        throw InputError(
            "", "The prompt has the chat template in it already, and lacks the row's system prompt or tools.",
            "Give the prompt as plain text, or list those fields in data.extra_columns.");
    }
    const bool asks_model = for_policy && row.chat.is_null() && data_.chat.wrap == WrapText::ForChatModel;
    const ChatTemplate* own = asks_model && readable_chat_template() ? &template_for(false) : nullptr;
    return as_configured_chat(row.chat, text, data_.chat, own);
}

PromptMaker::Draft PromptMaker::first_draft(const Row& row, std::string text, Json& columns,
                                            bool for_policy) const {
    if (data_.prompt_template) columns[kRawPromptColumn] = text;
    Draft draft{TextTemplate(data_.prompt_template.value_or("{prompt}")), columns, Json(),
                row.is_instruction};
    draft.values["prompt"] = std::move(text);
    draft.chat = chat_of(
        row, blaming("data.template", [&] { return draft.text_template.fill(draft.values); }), for_policy);
    return draft;
}

Prompt PromptMaker::unrendered(const Row& row) const {
    refuse_taken_columns(row.columns);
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
    refuse_taken_columns(row.columns);
    Json columns = row.columns;
    columns.update(choices.drawn);

    std::string text = row.prompt;
    if (Tokens plain = choices.first_tokens ? tokenizer_.encode_plain(text) : Tokens();
        std::ssize(plain) > choices.first_tokens.value_or(0)) {
        plain.resize(choices.first_tokens.value_or(0));
        text = tokenizer_.decode(plain, false);
        // The very tokens, which may end inside a character.
        if (Tokens tokens = with_start(tokenizer_, std::move(plain));
            chat_of(row, text, true).is_null() && !data_.prompt_template && std::ssize(tokens) <= limit) {
            return Prompt{std::move(text), std::move(tokens), std::move(columns)};
        }
    }
    Draft draft = first_draft(row, std::move(text), columns);
    std::optional<Prompt> prompt = fitted(draft, limit);
    if (!prompt || (prompt->cut && draft.values["prompt"].get_ref<const std::string&>().empty()))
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
    columns[kPassPromptColumns[0]] = first.own_words();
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
    std::optional<Prompt> prompt = blaming("generation.second_pass.template", [&] {
        Draft draft{TextTemplate(config.prompt_template), std::move(values), std::move(chat),
                    first.is_instruction};
        return fitted(draft, limit(1));
    });
    if (prompt) add_columns(*prompt, std::move(columns));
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
