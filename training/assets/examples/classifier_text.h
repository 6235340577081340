// From a sample to the tokens that a reward model reads, by that model's own tokenizer and chat template.
#pragma once

#include "assets/examples/reward_input.h"
#include "assets/models/model_info.h"
#include "formats/chat/chat_template.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins {

class ClassifierText {
public:
    // For an adapter, `folder` is its base's. An adapter that was saved with a tokenizer or a chat template
    // uses that.
    ClassifierText(RewardConfig config, Json chat_arguments, const ModelInfo& info, const fs::path& folder,
                   const std::optional<fs::path>& adapter = std::nullopt,
                   std::time_t today = std::time(nullptr));

    // For a model in training: it reads as it later will in a reward with the default settings.
    ClassifierText(Tokenizer tokenizer, std::optional<ChatTemplate> chat_template, int context);

    struct Encoded {
        Tokens tokens;  // at least one, and within the model's limit
        bool cut = false;
    };
    // Throws InputError where a template refuses the sample.
    Encoded encode(const RewardInput& input) const;
    // For training, with the whole `answer` and the template's `arguments`. Throws InputError if the text
    // would lack any of that, and is empty where the chat template alone takes all the room.
    std::optional<Encoded> encode_example(const RewardInput& input, const Json& answer,
                                          const Json& arguments) const;

    int64_t context() const { return context_; }

private:
    // Null where the sample is read as plain text.
    const ChatTemplate* template_for(const RewardInput& input) const;
    Encoded encode_whole(const RewardInput& input) const;
    Encoded encode_plain(const RewardInput& input) const;
    std::optional<Encoded> encode_chat(const ChatTemplate& chat_template, Json messages,
                                       const Json& arguments) const;

    RewardConfig config_;
    Json chat_arguments_ = Json::object();
    std::optional<TokenId> skipped_pad_;  // transformers reads a decoder's score before trailing pad tokens
    Tokenizer tokenizer_;
    std::optional<ChatTemplate> chat_template_;
    int64_t context_;
    TokenId stand_in_;  // for an empty text, where the tokenizer adds nothing to it
};

}  // namespace reins
