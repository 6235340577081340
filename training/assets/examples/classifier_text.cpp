#include "assets/examples/classifier_text.h"

#include <fmt/format.h>

#include "assets/adapters/adapter_plan.h"
#include "base/problem.h"
#include "formats/chat/chat.h"
#include "formats/chat/chat_spans.h"

namespace reins {
namespace {

Json whole_chat(const RewardInput& input, const Json& answer) {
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
      skipped_pad_(info.is_decoder() && !adapter ? info.pad_token : std::nullopt),
      tokenizer_(tokenizer_folder(folder, adapter)),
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

const ChatTemplate* ClassifierText::template_for(const RewardInput& input) const {
    if (!chat_template_ || (prompt_chat(input) == nullptr && chat_template_->has_formatted(input.prompt)))
        return nullptr;
    return &*chat_template_;
}

ClassifierText::Encoded ClassifierText::encode(const RewardInput& input) const {
    Encoded encoded = encode_whole(input);
    while (encoded.tokens.size() > 1 && encoded.tokens.back() == skipped_pad_) encoded.tokens.pop_back();
    return encoded;
}

ClassifierText::Encoded ClassifierText::encode_whole(const RewardInput& input) const {
    const ChatTemplate* chat_template = template_for(input);
    if (chat_template == nullptr) return encode_plain(input);
    const Json answer = {{"role", "assistant"}, {"content", input.response}};
    if (auto encoded = blaming(config_.key + ".chat", [&] {
            return encode_chat(*chat_template, whole_chat(input, answer), chat_arguments_);
        }))
        return std::move(*encoded);
    throw InputError(
        config_.key + ".chat",
        fmt::format("The reward model's chat template leaves no room in its {} tokens.", context_),
        "Set this to false, so that the model reads plain text.");
}

std::optional<ClassifierText::Encoded> ClassifierText::encode_example(const RewardInput& input,
                                                                      const Json& answer,
                                                                      const Json& arguments) const {
    const Json messages = whole_chat(input, answer);
    if (const ChatTemplate* chat_template = template_for(input)) {
        const std::string text =
            chat_template->render(for_template(*chat_template, messages), false, arguments);
        ChatPlaces(*chat_template, messages, false, arguments, text).require_shown([&](size_t index) {
            return index + 1 == messages.size();
        });
        return encode_chat(*chat_template, messages, arguments);
    }
    const bool has_calls = std::any_of(messages.begin(), messages.end(),
                                       [](const Json& message) { return message.contains("tool_calls"); });
    const char* lost = has_calls                       ? "tool_calls"
                       : !reasoning_of(answer).empty() ? "reasoning"
                       : !names_all_tools(input.prompt, arguments.value("tools", Json::array())) ? "tools"
                                                                                                 : nullptr;
    if (lost == nullptr) return encode_plain(input);
    throw InputError("",
                     fmt::format("it has {}, and the model has no chat template to write them with.", lost),
                     "Give one in data.chat.template, or choose a chat model.");
}

ClassifierText::Encoded ClassifierText::encode_plain(const RewardInput& input) const {
    Tokens tokens = tokenizer_.encode_plain(reward_text(config_, input));
    const bool adds_special = !config_.fields.is_object() || config_.fields.value("special_tokens", true);
    // The response is what is judged, so the prompt's start goes first.
    const int64_t added = adds_special ? std::ssize(tokenizer_.add_special_tokens({})) : 0;
    const int64_t excess = std::max<int64_t>(0, std::ssize(tokens) - std::max<int64_t>(0, context_ - added));
    tokens.erase(tokens.begin(), tokens.begin() + excess);
    if (adds_special) tokens = tokenizer_.add_special_tokens(tokens);
    if (tokens.empty()) tokens.push_back(stand_in_);
    return {std::move(tokens), excess > 0};
}

std::optional<ClassifierText::Encoded> ClassifierText::encode_chat(const ChatTemplate& chat_template,
                                                                   Json messages,
                                                                   const Json& arguments) const {
    auto fitted = fit_chat(chat_template, tokenizer_, for_template(chat_template, std::move(messages)), false,
                           arguments, context_);
    if (!fitted || fitted->tokens.empty()) return std::nullopt;
    return Encoded{std::move(fitted->tokens), fitted->cut};
}

}  // namespace reins
