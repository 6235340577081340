// WordPiece: greedy longest-match-first, from the left.
#include "base/text/utf8.h"
#include "formats/tokenizers/stages.h"

namespace reins {
namespace {

struct WordPiece {
    std::shared_ptr<const Vocabulary> vocabulary;
    std::string prefix;
    TokenId unknown;
    size_t max_characters;
    size_t longest_token;  // in bytes

    // Returns false if some part of the word matches no piece.
    bool append_pieces(const std::string& word, Tokens& ids) const {
        for (size_t begin = 0; begin < word.size();) {
            std::string piece = (begin == 0 ? "" : prefix) + word.substr(begin, longest_token);
            const size_t marker = begin == 0 ? 0 : prefix.size();
            // A piece that ends inside a character is in no vocabulary, so stepping by bytes is safe.
            while (piece.size() > marker && !vocabulary->contains(piece)) piece.pop_back();
            if (piece.size() == marker) return false;
            ids.push_back(vocabulary->at(piece));
            begin += piece.size() - marker;
        }
        return true;
    }

    void operator()(const std::string& word, Tokens& ids) const {
        const size_t before = ids.size();
        if (to_code_points(word).size() <= max_characters && append_pieces(word, ids)) return;
        ids.resize(before);
        ids.push_back(unknown);
    }
};

}  // namespace

WordEncoder make_wordpiece(const StageSpec& spec, const std::shared_ptr<const Vocabulary>& vocabulary) {
    size_t longest = 0;
    for (const auto& [token, id] : *vocabulary) longest = std::max(longest, token.size());
    const TokenId unknown = required_id(*vocabulary, spec_option<std::string>(spec, "unk_token", "[UNK]"));
    const auto prefix = spec_option<std::string>(spec, "continuing_subword_prefix", "##");
    const char* limit = "max_input_chars_per_word";
    const size_t max_characters = spec_entry(spec, limit).is_null() ? 100 : checked_count(spec, limit);
    return WordPiece{vocabulary, prefix, unknown, max_characters, longest};
}

}  // namespace reins
