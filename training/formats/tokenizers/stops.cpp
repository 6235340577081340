#include "formats/tokenizers/stops.h"

#include <set>

#include "base/json/json.h"
#include "base/problem.h"

namespace reins {

Tokens stop_token_set(const Tokens& model_eos_token_ids, const Tokenizer& tokenizer,
                      const std::vector<std::string>& stop_tokens) {
    std::set<TokenId> stops(model_eos_token_ids.begin(), model_eos_token_ids.end());
    if (const auto end = tokenizer.eos_token()) stops.insert(*end);
    for (const std::string& text : stop_tokens) {
        const Tokens tokens = tokenizer.encode_plain(text);
        const std::optional<TokenId> id = tokens.size() == 1 ? tokens.front() : tokenizer.find(text);
        if (!id) {
            throw InputError("generation.stop_tokens",
                             Json(text).dump() + " is " + std::to_string(tokens.size()) + " tokens, not one.",
                             "Move it to generation.stop_strings.");
        }
        stops.insert(*id);
    }
    return {stops.begin(), stops.end()};
}

}  // namespace reins
