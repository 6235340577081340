#include "assets/export/pad_token.h"

#include <algorithm>
#include <set>

#include "base/problem.h"
#include "formats/chat/chat.h"
#include "formats/tokenizers/tokenizer_files.h"

namespace reins {
namespace {

// The tokens that the tokenizer or the chat template puts at the end of every text.
std::set<TokenId> closing_tokens(const Tokenizer& tokenizer, const fs::path& folder) {
    std::vector<Tokens> texts = {tokenizer.encode("It is.")};
    try {
        if (const auto chat_template = ChatTemplate::of_model(folder)) {
            const Json chat = Json::array({{{"role", "user"}, {"content", "Is it so?"}},
                                           {{"role", "assistant"}, {"content", "It is."}}});
            texts.push_back(render_chat(*chat_template, tokenizer, chat, false, Json::object()).tokens);
        }
    } catch (const InputError&) {  // an unusable template adds no closing token
    }
    std::set<TokenId> closing;
    for (const Tokens& text : texts) {
        if (!text.empty()) closing.insert(text.back());
    }
    return closing;
}

// The tokenizer matches a pad token's string in every text. A token such as "Ġgazed" encodes other characters
// than it is written with, so the longest such string practically never occurs.
std::string least_likely_token(const StageSpec& vocabulary) {
    std::pair<size_t, std::string> best;
    for (const auto& entry : vocabulary.items()) {
        const std::string& token = entry.key();
        const bool is_ascii = std::ranges::all_of(token, [](unsigned char c) { return c < 0x80; });
        best = std::max(best, {is_ascii ? 0 : token.size(), token});
    }
    return best.second;
}

// In order of preference.
std::vector<std::string> pad_candidates(const fs::path& folder) {
    std::vector<std::string> candidates;
    const std::map<std::string, std::string> special = read_special_tokens(folder);
    for (const char* role : {"pad_token", "eos_token", "bos_token"}) {
        if (special.contains(role)) candidates.push_back(special.at(role));
    }
    const StageSpec spec = read_tokenizer_files(folder).spec;
    for (const StageSpec& added : spec.value("added_tokens", StageSpec())) {
        if (added.value("special", false)) candidates.push_back(added.at("content"));
    }
    candidates.push_back(least_likely_token(spec.at("model").at("vocab")));
    return candidates;
}

void set_pad_token(const fs::path& folder, const std::string& token) {
    const fs::path file = folder / "tokenizer_config.json";
    Json settings = fs::exists(file) ? read_json_file(file) : Json::object();
    // Padding on the left would shift a text's positions.
    settings.update({{"pad_token", token}, {"padding_side", "right"}});
    write_file_atomically(file, to_pretty(settings));
    if (const fs::path legacy = folder / "special_tokens_map.json"; fs::exists(legacy)) {
        Json tokens = read_json_file(legacy);
        tokens["pad_token"] = token;
        write_file_atomically(legacy, to_pretty(tokens));
    }
}

}  // namespace

int32_t write_pad_token(const fs::path& base_model, const fs::path& exported) {
    const Tokenizer tokenizer(base_model);
    const std::set<TokenId> closing = closing_tokens(tokenizer, exported);
    for (const std::string& token : pad_candidates(base_model)) {
        const std::optional<TokenId> id = tokenizer.find(token);
        if (!id || closing.contains(*id)) continue;
        set_pad_token(exported, token);
        return *id;
    }
    throw InputError("", "The tokenizer has no token that can be used for padding.",
                     "Start from a model that has one.");
}

}  // namespace reins
