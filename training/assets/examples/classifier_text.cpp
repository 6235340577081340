#include "assets/examples/classifier_text.h"

#include <fmt/format.h>

#include "assets/adapters/adapter_plan.h"
#include "base/problem.h"
#include "formats/chat/chat.h"
#include "formats/chat/chat_locator.h"

namespace reins {
namespace {

Json chat_with_answer(const RewardInput& input, const Json& answer) {
    const Json* chat = prompt_chat(input);
    Json messages = chat != nullptr ? *chat : Json::array({{{"role", "user"}, {"content", input.prompt}}});
    messages.push_back(answer);
    return messages;
}

}  // namespace

ClassifierText::ClassifierText(RewardConfig config, Json chat_arguments, const ModelInfo& info,
                               const fs::path& folder, const std::optional<fs::path>& adapter,
                               std::time_t today)
    : config_(std::move(config)),
      chat_arguments_(std::move(chat_arguments)),
      skipped_pad_(info.is_decoder() && !adapter ? info.pad_token_id : std::nullopt),
      tokenizer_(tokenizer_folder(folder, adapter)),
      max_positions_(info.max_positions),
      placeholder_token_(
          tokenizer_.eos_token().value_or(info.eos_token_ids.empty() ? 0 : info.eos_token_ids.front())) {
    if (!config_.sees_prompt || config_.fields.at("chat") == false) return;
    if (adapter) chat_template_ = ChatTemplate::of_model(*adapter);
    if (!chat_template_) chat_template_ = ChatTemplate::of_model(folder);
    if (chat_template_) chat_template_ = chat_template_->with_time(today);
}

ClassifierText::ClassifierText(Tokenizer tokenizer, std::optional<ChatTemplate> chat_template,
                               int max_positions)
    : config_{.sees_prompt = true},
      tokenizer_(std::move(tokenizer)),
      chat_template_(std::move(chat_template)),
      max_positions_(max_positions),
      placeholder_token_(tokenizer_.eos_token().value_or(0)) {}

const ChatTemplate* ClassifierText::template_for(const RewardInput& input) const {
    if (!chat_template_ ||
        (prompt_chat(input) == nullptr && chat_template_->is_already_applied(input.prompt)))
        return nullptr;
    return &*chat_template_;
}

ClassifierText::Encoded ClassifierText::encode(const RewardInput& input) const {
    Encoded encoded = encode_untrimmed(input);
    while (encoded.tokens.size() > 1 && encoded.tokens.back() == skipped_pad_) encoded.tokens.pop_back();
    return encoded;
}

ClassifierText::Encoded ClassifierText::encode_untrimmed(const RewardInput& input) const {
    const ChatTemplate* chat_template = template_for(input);
    if (chat_template == nullptr) return encode_plain(input);
    const Json answer = {{"role", "assistant"}, {"content", final_answer_text(input)}};
    if (auto encoded = with_setting_key(config_.key + ".chat", [&] {
            return encode_chat(*chat_template, chat_with_answer(input, answer), chat_arguments_);
        }))
        return std::move(*encoded);
    throw InputError(
        config_.key + ".chat",
        fmt::format("The reward model's chat template alone fills its limit of {} tokens.", max_positions_),
        "Set this to false, so that the model reads plain text.");
}

std::optional<ClassifierText::Encoded> ClassifierText::encode_example(const RewardInput& input,
                                                                      const Json& answer,
                                                                      const Json& arguments) const {
    const Json messages = chat_with_answer(input, answer);
    if (const ChatTemplate* chat_template = template_for(input)) {
        const std::string text =
            chat_template->render(for_template(*chat_template, messages), false, arguments);
        ChatLocator(*chat_template, messages, false, arguments, text).require_rendered([&](size_t index) {
            return index + 1 == messages.size();
        });
        return encode_chat(*chat_template, messages, arguments);
    }
    const bool has_calls = std::any_of(messages.begin(), messages.end(),
                                       [](const Json& message) { return message.contains("tool_calls"); });
    const char* lost = has_calls                       ? "tool_calls"
                       : !reasoning_of(answer).empty() ? "reasoning"
                       : !mentions_all_tools(input.prompt, arguments.value("tools", Json::array())) ? "tools"
                                                                                                    : nullptr;
    if (lost == nullptr) return encode_plain(input);
    throw InputError("",
                     fmt::format("it has {}, and the model has no chat template to write them with.", lost),
                     "Set data.chat.template, or choose a chat model.");
}

ClassifierText::Encoded ClassifierText::encode_plain(const RewardInput& input) const {
    Tokens tokens = tokenizer_.encode_plain(reward_text(config_, input));
    const bool adds_special = !config_.fields.is_object() || config_.fields.value("special_tokens", true);
    // The response is what is scored, so truncation removes the start of the prompt first.
    const int64_t added = adds_special ? std::ssize(tokenizer_.add_special_tokens({})) : 0;
    const int64_t excess =
        std::max<int64_t>(0, std::ssize(tokens) - std::max<int64_t>(0, max_positions_ - added));
    tokens.erase(tokens.begin(), tokens.begin() + excess);
    if (adds_special) tokens = tokenizer_.add_special_tokens(tokens);
    if (tokens.empty()) tokens.push_back(placeholder_token_);
    return {std::move(tokens), excess > 0};
}

std::optional<ClassifierText::Encoded> ClassifierText::encode_chat(const ChatTemplate& chat_template,
                                                                   Json messages,
                                                                   const Json& arguments) const {
    auto fitted = fit_chat(chat_template, tokenizer_, for_template(chat_template, std::move(messages)), false,
                           arguments, max_positions_);
    if (!fitted || fitted->tokens.empty()) return std::nullopt;
    return Encoded{std::move(fitted->tokens), fitted->truncated};
}

}  // namespace reins
