// A model's chat template, which renders a list of messages in the format that the model was trained on.
#pragma once

#include <ctime>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

// Cheap to copy, and safe to use from several threads. Errors are thrown as InputError.
class ChatTemplate {
public:
    // Reads chat_template.jinja, or else chat_template in tokenizer_config.json. Returns nullopt if there is
    // neither. As in transformers, a chat with tools uses the template named tool_use, if the model has one.
    static std::optional<ChatTemplate> of_model(const fs::path& folder);
    // A custom template. bos_token, eos_token and the like still come from `folder`.
    ChatTemplate(const std::string& source, const fs::path& folder);

    // A copy whose strftime_now reports `timestamp`. The default is the time of construction.
    ChatTemplate with_time(std::time_t timestamp) const;

    // `arguments` are further variables, such as enable_thinking or tools.
    std::string render(const Json& messages, bool add_generation_prompt,
                       const Json& arguments = Json::object()) const;

    const std::string& source() const;
    // Whether the template reads the variable anywhere, so that a misspelt argument can be reported.
    bool reads(const std::string& variable) const;
    // Whether `text` already has this template's markers around a user message, so needs no templating.
    bool is_already_applied(std::string_view text) const;

private:
    struct Impl;
    explicit ChatTemplate(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

    std::shared_ptr<const Impl> impl_;
    std::shared_ptr<const Impl> tool_impl_;  // may be null
    std::exception_ptr tool_error_;          // thrown only for chats that have tools
    std::time_t timestamp_ = std::time(nullptr);
};

}  // namespace reins
