// Decides when a response ends: at a stop token, a stop string, or the length limit.
#pragma once

#include "engine/rollout/rollout_engine.h"

namespace reins {

class StoppingCriteria {
public:
    // Keeps references to `tokenizer` and `config`.
    StoppingCriteria(const Tokens& eos_token_ids, const Tokenizer& tokenizer, const GenerationConfig& config);

    const Tokens& stop_tokens() const { return tokens_; }
    // Why the response ends with its latest token, or nothing if it continues.
    std::optional<FinishReason> finish(const Tokens& response, int max_new_tokens) const;

private:
    bool completes_stop_string(std::span<const TokenId> response) const;

    const Tokenizer& tokenizer_;
    const GenerationConfig& config_;
    Tokens tokens_;
};

}  // namespace reins
