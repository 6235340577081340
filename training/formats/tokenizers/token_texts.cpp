#include "formats/tokenizers/token_texts.h"

#include <algorithm>

#include "base/text/utf8.h"

namespace reins {
namespace {

constexpr std::string_view kReplacementBytes = "\xEF\xBF\xBD";

// `prefix` decodes the first tokens of `full`. Returns its end in `full`, rounded up to a character boundary.
size_t end_of_prefix(std::string_view prefix, std::string_view full) {
    size_t end = std::ranges::mismatch(prefix, full).in1 - prefix.begin();
    if (end < prefix.size()) ++end;
    return ceil_character_boundary(full, std::min(end, full.size()));
}

}  // namespace

std::vector<std::string> token_texts(const Tokenizer& tokenizer, std::span<const TokenId> ids) {
    // Without a limit, a long run of invalid bytes would take quadratic time.
    constexpr size_t max_run = 48;
    std::vector<std::string> texts;
    texts.reserve(ids.size());
    while (texts.size() < ids.size()) {
        // Takes tokens until they end on a complete character, and decodes each prefix of them.
        const std::span<const TokenId> rest = ids.subspan(texts.size());
        std::vector<std::string> prefixes;
        do {
            prefixes.push_back(tokenizer.decode_continuation(rest.first(prefixes.size() + 1), false));
        } while (prefixes.back().ends_with(kReplacementBytes) &&
                 prefixes.size() < std::min(rest.size(), max_run));
        size_t consumed = 0;
        for (const std::string& prefix : prefixes) {
            const size_t end = std::max(consumed, end_of_prefix(prefix, prefixes.back()));
            texts.push_back(prefixes.back().substr(consumed, end - consumed));
            consumed = end;
        }
    }
    return texts;
}

}  // namespace reins
