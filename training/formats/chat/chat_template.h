// A model's chat template, which writes a list of messages as the text that the model was trained on.
#pragma once

#include <ctime>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

// Cheap to copy, and safe to use from several threads. Everything here throws InputError.
class ChatTemplate {
public:
    // From chat_template.jinja, or else from chat_template in tokenizer_config.json. Empty if there is none.
    // As in transformers, a chat with tools gets the model's template named tool_use, where it has one.
    static std::optional<ChatTemplate> of_model(const fs::path& folder);
    // Another template than the model's own. bos_token, eos_token and the like still come from `folder`.
    ChatTemplate(const std::string& source, const fs::path& folder);

    // The same with another moment for strftime_now, which else gives that of its making.
    ChatTemplate dated(std::time_t moment) const;

    // `arguments` are further variables, such as enable_thinking or tools.
    std::string render(const Json& messages, bool add_generation_prompt,
                       const Json& arguments = Json::object()) const;

    const std::string& source() const;
    // Whether the template names it anywhere, so that a misspelt argument can be reported.
    bool reads(const std::string& variable) const;
    // Whether the text has this template's markers around a user's message, so that it needs no second set.
    bool has_formatted(std::string_view text) const;

private:
    struct Parts;
    explicit ChatTemplate(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}

    std::shared_ptr<const Parts> parts_;
    std::shared_ptr<const Parts> tool_parts_;  // may be null
    std::exception_ptr tool_fault_;            // stops only the chats that have tools
    std::time_t moment_ = std::time(nullptr);
};

}  // namespace reins
