#include "data/prompt_maker.h"

#include <algorithm>

#include "contract/problem.h"
#include "contract/records.h"
#include "text/chat.h"

namespace reins {
namespace {

Json chat_message(const char* role, const std::string& content) {
    return {{"role", role}, {"content", content}};
}

// Until its columns are set, a prompt's hold its chat alone.
Prompt prompt_of(RenderedChat chat) {
    if (chat.tokens.empty())
        throw InputError("data.chat.template", "The chat template writes nothing.",
                         "Give one that writes the messages.");
    return {std::move(chat.text),
            std::move(chat.tokens),
            {{kChatColumn, std::move(chat.messages)}},
            true,
            chat.cut};
}

void add_columns(Prompt& prompt, Json columns) {
    columns.update(prompt.columns);
    prompt.columns = std::move(columns);
}

}  // namespace

std::string Prompt::own_words() const {
    return is_chat ? columns[kChatColumn].back()["content"].get<std::string>() : text;
}

PromptMaker::PromptMaker(const Config& config, const fs::path& model_folder, Tokenizer tokenizer, int context,
                         std::time_t today)
    : data_(config.data),
      second_(config.generation.second_pass),
      tokenizer_(std::move(tokenizer)),
      limits_{std::min(data_.max_prompt_tokens, context - config.generation.longest_response(0)),
              context - config.generation.longest_response(1)} {
    try {
        chat_template_ = data_.chat.own_template ? ChatTemplate(*data_.chat.own_template, model_folder)
                                                 : ChatTemplate::of_model(model_folder);
        if (chat_template_) chat_template_ = chat_template_->dated(today);
    } catch (const InputError&) {
        template_fault_ = std::current_exception();
    }
}

const ChatTemplate& PromptMaker::required_chat_template() const {
    return *blaming("data.chat.template", [&] {
        if (template_fault_) std::rethrow_exception(template_fault_);
        if (chat_template_) return &*chat_template_;
        throw InputError("", "The prompts are chats, and the model has no chat template.",
                         "Give one here, or choose a chat model.");
    });
}

Prompt PromptMaker::with_content(const std::string& content, Json chat) const {
    if (chat.is_null()) {
        Tokens tokens = tokenizer_.encode(content);
        if (tokens.empty()) tokens.push_back(tokenizer_.end_token().value_or(0));
        return {content, std::move(tokens), Json::object()};
    }
    chat.back()["content"] = content;
    return prompt_of(
        render_chat(required_chat_template(), tokenizer_, std::move(chat), true, data_.chat.arguments));
}

bool PromptMaker::shorten_longest(const TextTemplate& text_template, Json& values, int64_t tokens) const {
    std::string name;
    std::string text;
    for (const std::string& candidate : text_template.names()) {
        const Json* value = find_column(values, candidate);
        if (value->is_string() && !data_.draw.contains(candidate) &&
            value->get_ref<const std::string&>().size() > text.size()) {
            name = candidate;
            text = *value;
        }
    }
    if (text.empty()) return false;
    // By the length of what stays, since decoding could change the text.
    const Tokens ids = tokenizer_.encode_plain(text);
    const size_t kept =
        tokenizer_.decode_continuation(std::span(ids).subspan(std::min<size_t>(tokens, ids.size())), false)
            .size();
    size_t start = text.size() - std::min(kept, text.size() - 1);
    while (start < text.size() && (text[start] & 0xC0) == 0x80) ++start;
    values[name] = text.substr(start);
    return true;
}

// What a template fills in is cut, so that its own words stay. Earlier turns of a chat go before that.
std::optional<Prompt> PromptMaker::fitted(const TextTemplate& text_template, Json values, const Json& chat,
                                          int limit) const {
    const bool has_history = std::count_if(chat.begin(), chat.end(), [](const Json& message) {
                                 return message["role"] != "system";
                             }) > 1;
    const Prompt whole = with_content(text_template.fill(values), chat);
    Prompt prompt = whole;
    while (std::ssize(prompt.tokens) > limit && !has_history &&
           shorten_longest(text_template, values, std::ssize(prompt.tokens) - limit)) {
        prompt = with_content(text_template.fill(values), chat);
        prompt.cut = true;
    }
    const auto is_left = [&](const std::string& name) {
        return !data_.draw.contains(name) && *find_column(values, name) != "";
    };
    if (std::ssize(prompt.tokens) <= limit &&
        (!prompt.cut || std::ranges::any_of(text_template.names(), is_left)))
        return prompt;
    if (chat.is_null()) return std::nullopt;
    auto shortened = fit_chat(required_chat_template(), tokenizer_, whole.columns[kChatColumn], true,
                              data_.chat.arguments, limit);
    return shortened ? std::optional(prompt_of(std::move(*shortened))) : std::nullopt;
}

std::optional<Prompt> PromptMaker::first_pass(const Row& row, const PromptChoices& choices) const {
    Json chat = row.chat;
    if (chat.is_null() && data_.chat.wraps_text) chat = Json::array({chat_message("user", "")});
    if (!chat.is_null() && data_.chat.system && chat.front()["role"] != "system") {
        chat.insert(chat.begin(), chat_message("system", *data_.chat.system));
    }
    Json columns = row.columns;
    columns.update(choices.drawn);

    std::string text = row.prompt;
    if (Tokens plain = choices.first_tokens ? tokenizer_.encode_plain(text) : Tokens();
        std::ssize(plain) > choices.first_tokens.value_or(0)) {
        plain.resize(choices.first_tokens.value_or(0));
        text = tokenizer_.decode(plain, false);
        // The very tokens, which may end inside a character.
        if (Tokens tokens = tokenizer_.add_special_tokens(plain);
            chat.is_null() && !data_.prompt_template && std::ssize(tokens) <= limit(0)) {
            return Prompt{std::move(text), std::move(tokens), std::move(columns)};
        }
    }
    if (data_.prompt_template) columns[kRawPromptColumn] = text;
    Json values = columns;
    values["prompt"] = std::move(text);
    const TextTemplate text_template(data_.prompt_template.value_or("{prompt}"));
    blaming("data.template", [&] { return text_template.fill(values); });
    std::optional<Prompt> prompt = fitted(text_template, std::move(values), chat, limit(0));
    if (prompt) add_columns(*prompt, std::move(columns));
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
        chat.push_back(chat_message("assistant", response));
        chat.push_back(chat_message("user", ""));
    }
    std::optional<Prompt> prompt = blaming("generation.second_pass.template", [&] {
        return fitted(TextTemplate(config.prompt_template), std::move(values), chat, limit(1));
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
