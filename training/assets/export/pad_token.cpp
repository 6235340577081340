#include "assets/export/pad_token.h"

#include <algorithm>
#include <set>

#include "base/problem.h"
#include "formats/chat/chat.h"
#include "formats/tokenizers/tokenizer_files.h"

namespace reins {
namespace {

// Those that the tokenizer or the chat template puts at the end of every text.
std::set<TokenId> closing_tokens(const Tokenizer& tokenizer, const fs::path& folder) {
    std::vector<Tokens> texts = {tokenizer.encode("It is.")};
    try {
        if (const auto chat_template = ChatTemplate::of_model(folder)) {
            const Json chat = Json::array({{{"role", "user"}, {"content", "Is it so?"}},
                                           {{"role", "assistant"}, {"content", "It is."}}});
            texts.push_back(render_chat(*chat_template, tokenizer, chat, false, Json::object()).tokens);
        }
    } catch (const InputError&) {  // then no chat ends with anything
    }
    std::set<TokenId> closing;
    for (const Tokens& text : texts) {
        if (!text.empty()) closing.insert(text.back());
    }
    return closing;
}

// A pad token's spelling is matched in texts. One such as "Ġgazed" stands for other characters than its own,
// so the longest of those is as good as never met.
std::string unlikeliest_spelling(const StageSpec& vocabulary) {
    std::pair<size_t, std::string> best;
    for (const auto& entry : vocabulary.items()) {
        const std::string& spelling = entry.key();
        const bool is_ascii = std::ranges::all_of(spelling, [](unsigned char c) { return c < 0x80; });
        best = std::max(best, {is_ascii ? 0 : spelling.size(), spelling});
    }
    return best.second;
}

// The best first.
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
    candidates.push_back(unlikeliest_spelling(spec.at("model").at("vocab")));
    return candidates;
}

void name_pad_token(const fs::path& folder, const std::string& spelling) {
    const fs::path file = folder / "tokenizer_config.json";
    Json settings = fs::exists(file) ? read_json_file(file) : Json::object();
    // Padding on the left would shift a text's positions.
    settings.update({{"pad_token", spelling}, {"padding_side", "right"}});
    write_file_atomically(file, to_pretty(settings));
    if (const fs::path older = folder / "special_tokens_map.json"; fs::exists(older)) {
        Json tokens = read_json_file(older);
        tokens["pad_token"] = spelling;
        write_file_atomically(older, to_pretty(tokens));
    }
}

}  // namespace

int32_t write_pad_token(const fs::path& base_model, const fs::path& exported) {
    const Tokenizer tokenizer(base_model);
    const std::set<TokenId> closing = closing_tokens(tokenizer, exported);
    for (const std::string& spelling : pad_candidates(base_model)) {
        const std::optional<TokenId> id = tokenizer.find(spelling);
        if (!id || closing.contains(*id)) continue;
        name_pad_token(exported, spelling);
        return *id;
    }
    throw InputError("", "The tokenizer has no token that could serve to pad.",
                     "Start from a model that has one.");
}

}  // namespace reins
