#include "engine/rollout/stopping.h"

#include <algorithm>

#include "formats/tokenizers/stops.h"

namespace reins {

Stopping::Stopping(const Tokens& model_end_tokens, const Tokenizer& tokenizer, const GenerationConfig& config)
    : tokenizer_(tokenizer),
      config_(config),
      tokens_(stop_token_set(model_end_tokens, tokenizer, config.stop_tokens)) {}

std::optional<Finish> Stopping::finish(const Tokens& response, int limit) const {
    if (std::ranges::binary_search(tokens_, response.back())) return Finish::End;
    if (std::ssize(response) > config_.min_new_tokens && completes_stop_string(response)) return Finish::Stop;
    return std::ssize(response) >= limit ? std::optional(Finish::Length) : std::nullopt;
}

bool Stopping::completes_stop_string(std::span<const TokenId> response) const {
    return std::ranges::any_of(config_.stop_strings, [&](const std::string& stop) {
        // Every token has a byte at least, so the string lies within this many.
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
