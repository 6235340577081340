// Turns a row into the prompt that the policy sees: drawn columns, templates, the chat template and
// truncation.
#pragma once

#include "formats/chat/chat_template.h"
#include "formats/tables/row.h"
#include "formats/tokenizers/tokenizer.h"
#include "schema/config/config.h"
#include "schema/config/text_template.h"

namespace reins {

struct Prompt {
    std::string text;  // after all templates are applied
    Tokens tokens;     // at least one, with the tokenizer's or the chat template's special tokens
    Json columns;      // the row's, plus those that schema/records/records.h names
    bool is_chat = false;
    bool truncated = false;
    bool is_instruction = false;

    // The text of a plain prompt, or the last message of a chat.
    std::string content() const;
};

// A chat's response is a separate text. A plain response continues its prompt, so it keeps its leading space.
std::string response_text(const Prompt& prompt, const Tokens& response, const Tokenizer& tokenizer);

// The random choices that go into a prompt.
struct PromptChoices {
    Json drawn = Json::object();  // a value for each column of data.draw
    std::optional<int> first_tokens;
};

// Returns the chat with data.chat.system added. If `chat` is null, wraps `text` as a user message when
// data.chat.apply asks for that with this template, and otherwise returns null.
Json as_configured_chat(Json chat, const std::string& text, const ChatConfig& config,
                        const ChatTemplate* chat_template);

// Encodes with the tokenizer's leading special tokens, unless the text already has them, and with no trailing
// ones.
Tokens encode_with_bos(const Tokenizer& tokenizer, std::string_view text);

// Templates that cannot be filled or rendered throw InputError.
class PromptMaker {
public:
    // `max_positions` is the model's maximum sequence length.
    PromptMaker(const Config& config, const fs::path& model_folder, Tokenizer tokenizer, int max_positions,
                std::time_t today = std::time(nullptr));

    int limit(int pass) const { return limits_.at(pass); }
    int max_positions() const { return max_positions_; }
    const std::optional<ChatTemplate>& chat_template() const { return chat_template_; }
    const Tokenizer& tokenizer() const { return tokenizer_; }

    // Both throw if the template cannot be read. template_for() returns the template for a row's chat: if the
    // model has none, an instruction gets a plain built-in template.
    const std::optional<ChatTemplate>& readable_chat_template() const;
    const ChatTemplate& template_for(bool is_instruction) const;
    // The built-in template leaves the BOS token to the tokenizer.
    bool uses_instruction_template(bool is_instruction) const {
        return is_instruction && !readable_chat_template();
    }

    // These truncate the prompt to its limit. Empty if the templates and the system prompt alone fill the
    // limit.
    std::optional<Prompt> first_pass(const Row& row, const PromptChoices& choices) const {
        return first_pass(row, choices, limit(0));
    }
    std::optional<Prompt> first_pass(const Row& row, const PromptChoices& choices, int limit) const;
    std::optional<Prompt> second_pass(const Prompt& first, const std::string& response) const;
    // Continues a chat with the response and the user's next message, or plain text with both as they are. It
    // applies no data.template and no limit.
    Prompt follow_up(const Prompt& earlier, const std::string& response, const std::string& message) const;

    // The start of an episode: a chat with these tools' schemas, and with `observation`, which cannot spell a
    // control token, appended to its last message. Truncates to the limit, and throws if that is impossible.
    Prompt with_tools(const Prompt& prompt, const Json& tools, const std::string& observation) const;
    // The prompt with the raw text that an agent gave in its place, truncated from the left.
    Prompt with_text(Prompt prompt, const std::string& text) const;
    // The chat template's variables for a row with these columns.
    Json template_arguments(const Json& columns) const;

    // The prompt as rewards receive it: without tokens, and with a chat only in its columns.
    Prompt unrendered(const Row& row) const;

    // The choices that make a prompt longest.
    PromptChoices longest_choices() const;

private:
    // The parts of a prompt, which truncation may shorten.
    struct Draft {
        TextTemplate text_template;
        Json values;
        Json chat;  // null for plain text; otherwise the filled template is the content of its last message
        bool is_instruction = false;
        std::optional<Json> tools;     // an environment's, which replace the row's
        size_t observation_bytes = 0;  // at the end of the last message
    };

    // Adds the raw prompt to `columns`.
    Draft first_draft(const Row& row, std::string text, Json& columns, bool for_policy = true) const;
    Json chat_of(const Row& row, const std::string& text, bool for_policy) const;

    Prompt render(const Draft& draft, bool validate = false) const;
    void drop_old_exchanges(Draft& draft, int64_t full_tokens, int limit) const;
    std::optional<Prompt> render_truncated(Draft& draft, int limit) const;
    // These two remove about `tokens` tokens, and return false if there is nothing left to remove.
    bool shorten_history(Json& chat, int64_t tokens) const;
    bool shorten_longest_value(Draft& draft, int64_t tokens) const;
    std::string drop_leading_tokens(const std::string& text, int64_t tokens, bool escaped = false) const;
    void refuse_reserved_columns(const Json& columns) const;

    DataConfig data_;
    bool has_rewards_;
    std::optional<SecondPassConfig> second_;
    Tokenizer tokenizer_;
    std::optional<ChatTemplate> chat_template_;
    // A template that cannot be read stops only the runs that need it.
    std::exception_ptr template_error_;
    std::optional<ChatTemplate> instruction_template_;
    int max_positions_;
    std::array<int, 2> limits_;
};

}  // namespace reins
