#include "formats/tokenizers/token_texts.h"

#include <algorithm>

namespace reins {
namespace {

constexpr std::string_view kReplacementBytes = "\xEF\xBF\xBD";

// Where `whole` has the end of the character that `start`, a decoding of its first tokens, breaks off in.
size_t end_of_start(std::string_view start, std::string_view whole) {
    size_t end = std::ranges::mismatch(start, whole).in1 - start.begin();
    if (end < start.size()) ++end;
    while (end < whole.size() && (whole[end] & 0xC0) == 0x80) ++end;
    return std::min(end, whole.size());
}

}  // namespace

std::vector<std::string> token_texts(const Tokenizer& tokenizer, std::span<const TokenId> ids) {
    // Without a limit, a long run of broken bytes would take quadratic time.
    constexpr size_t longest_stretch = 48;
    std::vector<std::string> texts;
    texts.reserve(ids.size());
    while (texts.size() < ids.size()) {
        // A stretch of tokens that ends on a whole character, and the decoding of each of its starts.
        const std::span<const TokenId> rest = ids.subspan(texts.size());
        std::vector<std::string> starts;
        do {
            starts.push_back(tokenizer.decode_continuation(rest.first(starts.size() + 1), false));
        } while (starts.back().ends_with(kReplacementBytes) &&
                 starts.size() < std::min(rest.size(), longest_stretch));
        size_t taken = 0;
        for (const std::string& start : starts) {
            const size_t end = std::max(taken, end_of_start(start, starts.back()));
            texts.push_back(starts.back().substr(taken, end - taken));
            taken = end;
        }
    }
    return texts;
}

}  // namespace reins
