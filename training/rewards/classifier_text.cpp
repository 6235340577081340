#include "rewards/classifier_text.h"

#include <fmt/format.h>

#include "contract/problem.h"
#include "text/chat.h"

namespace reins {

ClassifierText::ClassifierText(RewardConfig config, const ModelInfo& info, const fs::path& folder,
                               const std::optional<fs::path>& adapter, std::time_t today)
    : config_(std::move(config)),
      tokenizer_(folder),
      context_(info.context),
      stand_in_(tokenizer_.end_token().value_or(info.end_tokens.empty() ? 0 : info.end_tokens.front())) {
    if (!config_.sees_prompt || config_.fields.at("chat") == false) return;
    if (adapter) chat_template_ = ChatTemplate::of_model(*adapter);
    if (!chat_template_) chat_template_ = ChatTemplate::of_model(folder);
    if (chat_template_) chat_template_ = chat_template_->dated(today);
}

ClassifierText::ClassifierText(Tokenizer tokenizer, std::optional<ChatTemplate> chat_template, int context)
    : config_{.sees_prompt = true},
      tokenizer_(std::move(tokenizer)),
      chat_template_(std::move(chat_template)),
      context_(context),
      stand_in_(tokenizer_.end_token().value_or(0)) {}

ClassifierText::Encoded ClassifierText::encode(const RewardInput& input) const {
    if (auto encoded = blaming(config_.key + ".chat", [&] { return encode_if_room(input); }))
        return std::move(*encoded);
    throw InputError(
        config_.key + ".chat",
        fmt::format("The reward model's chat template leaves no room in its {} tokens.", context_),
        "Set this to false, so that the model reads plain text.");
}

std::optional<ClassifierText::Encoded> ClassifierText::encode_if_room(const RewardInput& input) const {
    if (chat_template_) return encode_chat(*chat_template_, input);
    Tokens plain = tokenizer_.encode_plain(reward_text(config_, input));
    // The response is what is judged, so the prompt's start goes first.
    const int64_t room = std::max<int64_t>(0, context_ - std::ssize(tokenizer_.add_special_tokens({})));
    const int64_t excess = std::max<int64_t>(0, std::ssize(plain) - room);
    plain.erase(plain.begin(), plain.begin() + excess);
    Tokens tokens = tokenizer_.add_special_tokens(plain);
    if (tokens.empty()) tokens.push_back(stand_in_);
    return Encoded{std::move(tokens), excess > 0};
}

std::optional<ClassifierText::Encoded> ClassifierText::encode_chat(const ChatTemplate& chat_template,
                                                                   const RewardInput& input) const {
    const Json* chat = prompt_chat(input);
    Json messages = chat != nullptr ? *chat : Json::array({{{"role", "user"}, {"content", input.prompt}}});
    messages.push_back({{"role", "assistant"}, {"content", input.response}});
    auto fitted = fit_chat(chat_template, tokenizer_, std::move(messages), false, Json::object(), context_);
    if (!fitted || fitted->tokens.empty()) return std::nullopt;
    return Encoded{std::move(fitted->tokens), fitted->cut};
}

}  // namespace reins
