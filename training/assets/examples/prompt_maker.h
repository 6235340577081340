// From a row to the prompt that the policy sees: drawn columns, templates, the chat template and cuts.
#pragma once

#include "formats/chat/chat_template.h"
#include "formats/tables/row.h"
#include "formats/tokenizers/tokenizer.h"
#include "schema/config/config.h"
#include "schema/config/text_template.h"

namespace reins {

struct Prompt {
    std::string text;  // with all that templates add
    Tokens tokens;     // at least one, with the tokenizer's or the chat template's special tokens
    Json columns;      // the row's, with those that schema/records/records.h names
    bool is_chat = false;
    bool cut = false;  // it lost text to fit its limit
    bool is_instruction = false;

    // The text, or of a chat its last message.
    std::string own_words() const;
};

// What chance decides about a prompt.
struct PromptChoices {
    Json drawn = Json::object();  // a value for each column of data.draw
    std::optional<int> first_tokens;
};

// The chat with data.chat.system. For a null one, `text` as a user's message if data.chat.apply says so for a
// model with that template, and else null.
Json as_configured_chat(Json chat, const std::string& text, const ChatConfig& config,
                        const ChatTemplate* chat_template);

// With the tokens that the tokenizer puts before a text, unless it has them, and none after.
Tokens encode_opening(const Tokenizer& tokenizer, std::string_view text);

// Templates that cannot be filled or rendered throw InputError.
class PromptMaker {
public:
    // `context` is the most tokens that the model reads.
    PromptMaker(const Config& config, const fs::path& model_folder, Tokenizer tokenizer, int context,
                std::time_t today = std::time(nullptr));

    int limit(int pass) const { return limits_.at(pass); }
    const std::optional<ChatTemplate>& chat_template() const { return chat_template_; }
    const Tokenizer& tokenizer() const { return tokenizer_; }

    // Both throw if the template cannot be read. The second gives a row's chat its template: an instruction
    // gets a plain layout where the model has none.
    const std::optional<ChatTemplate>& readable_chat_template() const;
    const ChatTemplate& template_for(bool is_instruction) const;
    // That layout leaves the start token to the tokenizer.
    bool is_laid_out(bool is_instruction) const { return is_instruction && !readable_chat_template(); }

    // These are cut to their limit. Empty if templates and system prompt leave the row's own text no room.
    std::optional<Prompt> first_pass(const Row& row, const PromptChoices& choices) const {
        return first_pass(row, choices, limit(0));
    }
    std::optional<Prompt> first_pass(const Row& row, const PromptChoices& choices, int limit) const;
    std::optional<Prompt> second_pass(const Prompt& first, const std::string& response) const;

    // What rewards are told of a row's prompt: it has no tokens, and a chat is in its columns alone.
    Prompt unrendered(const Row& row) const;

    // The choices that make a prompt longest.
    PromptChoices longest_choices() const;

private:
    // What a prompt is made of, and can lose.
    struct Draft {
        TextTemplate text_template;
        Json values;
        Json chat;  // null for plain text; else the filled template is the content of its last message
        bool is_instruction = false;
    };

    // Adds the raw prompt to `columns`.
    Draft first_draft(const Row& row, std::string text, Json& columns, bool for_policy = true) const;
    Json chat_of(const Row& row, const std::string& text, bool for_policy) const;

    Prompt written(const Draft& draft, bool checks = false) const;
    void drop_old_exchanges(Draft& draft, int limit) const;
    std::optional<Prompt> fitted(Draft& draft, int limit) const;
    // These two take about `tokens` away, and return false if there is nothing left to take.
    bool shorten_history(Json& chat, int64_t tokens) const;
    bool shorten_longest_value(Draft& draft, int64_t tokens) const;
    std::string without_start(const std::string& text, int64_t tokens) const;
    void refuse_taken_columns(const Json& columns) const;

    DataConfig data_;
    bool has_rewards_;
    std::optional<SecondPassConfig> second_;
    Tokenizer tokenizer_;
    std::optional<ChatTemplate> chat_template_;
    // A template that cannot be read stops only the runs that need it.
    std::exception_ptr template_fault_;
    std::optional<ChatTemplate> instruction_layout_;
    std::array<int, 2> limits_;
};

}  // namespace reins
