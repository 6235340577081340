#include "engine/rollout/stopping.h"

#include <algorithm>

#include "formats/tokenizers/stops.h"

namespace reins {

StoppingCriteria::StoppingCriteria(const Tokens& eos_token_ids, const Tokenizer& tokenizer,
                                   const GenerationConfig& config)
    : tokenizer_(tokenizer),
      config_(config),
      tokens_(stop_token_set(eos_token_ids, tokenizer, config.stop_tokens)) {}

std::optional<FinishReason> StoppingCriteria::finish(const Tokens& response, int max_new_tokens) const {
    if (std::ranges::binary_search(tokens_, response.back())) return FinishReason::End;
    if (std::ssize(response) > config_.min_new_tokens && completes_stop_string(response))
        return FinishReason::Stop;
    return std::ssize(response) >= max_new_tokens ? std::optional(FinishReason::Length) : std::nullopt;
}

bool StoppingCriteria::completes_stop_string(std::span<const TokenId> response) const {
    return std::ranges::any_of(config_.stop_strings, [&](const std::string& stop) {
        // Every token has at least one byte, so the stop string fits in this many tokens.
        const auto tail = response.last(std::min(response.size(), stop.size() + 1));
        const auto occurrences = [&](std::span<const TokenId> tokens) {
            const std::string text = tokenizer_.decode(tokens, false);
            int count = 0;
            for (size_t at = text.find(stop); at != std::string::npos; at = text.find(stop, at + 1)) ++count;
            return count;
        };
        return occurrences(tail) > occurrences(tail.first(tail.size() - 1));
    });
}

}  // namespace reins
