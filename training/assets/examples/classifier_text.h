// Tokenizes a sample for a reward model, with that model's own tokenizer and chat template.
#pragma once

#include "assets/examples/reward_input.h"
#include "assets/models/model_info.h"
#include "formats/chat/chat_template.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins {

class ClassifierText {
public:
    // For an adapter, `folder` is its base model's. An adapter's own tokenizer or chat template takes
    // precedence.
    ClassifierText(RewardConfig config, Json chat_arguments, const ModelInfo& info, const fs::path& folder,
                   const std::optional<fs::path>& adapter = std::nullopt,
                   std::time_t today = std::time(nullptr));

    // For a reward model in training. Encodes the same way as a reward with default settings will later.
    ClassifierText(Tokenizer tokenizer, std::optional<ChatTemplate> chat_template, int max_positions);

    struct Encoded {
        Tokens tokens;  // at least one, and within the model's limit
        bool truncated = false;
    };
    // Throws InputError where a template refuses the sample.
    Encoded encode(const RewardInput& input) const;
    // For training, with the complete `answer` message and the template's `arguments`. Throws InputError if
    // the text would lose any part of them. Empty if the chat template alone exceeds the token limit.
    std::optional<Encoded> encode_example(const RewardInput& input, const Json& answer,
                                          const Json& arguments) const;

    int64_t max_positions() const { return max_positions_; }

private:
    // Null if the sample is read as plain text.
    const ChatTemplate* template_for(const RewardInput& input) const;
    Encoded encode_untrimmed(const RewardInput& input) const;
    Encoded encode_plain(const RewardInput& input) const;
    std::optional<Encoded> encode_chat(const ChatTemplate& chat_template, Json messages,
                                       const Json& arguments) const;

    RewardConfig config_;
    Json chat_arguments_ = Json::object();
    std::optional<TokenId> skipped_pad_;  // transformers reads a decoder's score before trailing pad tokens
    Tokenizer tokenizer_;
    std::optional<ChatTemplate> chat_template_;
    int64_t max_positions_;
    TokenId placeholder_token_;  // represents an empty text, if the tokenizer adds no special tokens
};

}  // namespace reins
