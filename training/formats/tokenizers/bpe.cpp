// Byte-pair encoding: repeatedly merges the adjacent pair with the lowest merge rank.
#include <fmt/format.h>

#include <algorithm>
#include <queue>

#include "base/text/utf8.h"
#include "formats/tokenizers/stages.h"

namespace reins {
namespace {

class BytePairEncoder {
public:
    BytePairEncoder(const StageSpec& spec, std::shared_ptr<const Vocabulary> vocabulary)
        : vocabulary_(std::move(vocabulary)),
          fuse_unknown_(spec_option(spec, "fuse_unk", false)),
          ignore_merges_(spec_option(spec, "ignore_merges", false)) {
        const auto unknown = spec_option<std::string>(spec, "unk_token", "");
        if (!unknown.empty()) unknown_ = required_id(*vocabulary_, unknown);
        if (spec_option(spec, "byte_fallback", false)) {
            for (int byte = 0; byte < 256; ++byte) {
                const auto found = vocabulary_->find(fmt::format("<0x{:02X}>", byte));
                if (found != vocabulary_->end()) byte_tokens_[static_cast<char>(byte)] = found->second;
            }
        }
        int rank = 0;
        for (const StageSpec& merge : spec.at("merges")) {
            const auto [left, right] = parse_merge(merge);
            merges_[pair_key(required_id(*vocabulary_, left), required_id(*vocabulary_, right))] = {
                rank++, required_id(*vocabulary_, left + right)};
        }
    }

    void operator()(const std::string& word, Tokens& ids) const {
        if (ignore_merges_ && vocabulary_->contains(word)) {
            ids.push_back(vocabulary_->at(word));
            return;
        }
        for (const TokenId id : merged(characters_of(word))) ids.push_back(id);
    }

private:
    struct Merge {
        int rank;
        TokenId joined;
    };

    static uint64_t pair_key(TokenId left, TokenId right) {
        return static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right);
    }

    // Newer files hold ["a", "b"], older ones "a b".
    static std::pair<std::string, std::string> parse_merge(const StageSpec& merge) {
        if (merge.is_array()) return {merge.at(0).get<std::string>(), merge.at(1).get<std::string>()};
        const auto text = merge.get<std::string>();
        const size_t space = text.find(' ');
        if (space == std::string::npos)
            throw DamagedTokenizer("the merge \"" + text + "\" is not two tokens");
        return {text.substr(0, space), text.substr(space + 1)};
    }

    // Like `tokenizers`, this drops an unknown character if there is no unk_token.
    Tokens characters_of(const std::string& word) const {
        Tokens ids;
        bool after_unknown = false;
        for (size_t at = 0; at < word.size();) {
            const size_t begin = at;
            next_character(word, at);
            const bool known = append_known(word.substr(begin, at - begin), ids);
            if (!known && unknown_ && !(fuse_unknown_ && after_unknown)) ids.push_back(*unknown_);
            after_unknown = !known;
        }
        return ids;
    }

    // Appends the character's own token, or else the tokens of its bytes.
    bool append_known(const std::string& character, Tokens& ids) const {
        if (const auto found = vocabulary_->find(character); found != vocabulary_->end()) {
            ids.push_back(found->second);
            return true;
        }
        if (!std::ranges::all_of(character, [&](char byte) { return byte_tokens_.contains(byte); }))
            return false;
        for (const char byte : character) ids.push_back(byte_tokens_.at(byte));
        return true;
    }

    // A linked list and a heap of (rank, position) keep a long word at n log n.
    Tokens merged(Tokens ids) const {
        constexpr TokenId removed = -1;
        const int count = static_cast<int>(ids.size());
        std::vector<int> next(count);
        std::vector<int> previous(count);
        std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> candidates;
        const auto merge_at = [&](int left) -> const Merge* {
            if (left < 0 || ids[left] == removed || next[left] == count) return nullptr;
            const auto found = merges_.find(pair_key(ids[left], ids[next[left]]));
            return found == merges_.end() ? nullptr : &found->second;
        };
        const auto push_candidate = [&](int left) {
            if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
        };
        for (int position = 0; position < count; ++position) {
            previous[position] = position - 1;
            next[position] = position + 1;
            push_candidate(position);
        }
        while (!candidates.empty()) {
            const auto [rank, left] = candidates.top();
            candidates.pop();
            const Merge* merge = merge_at(left);
            if (merge == nullptr || merge->rank != rank) continue;  // stale: one side has since been merged
            ids[left] = merge->joined;
            ids[next[left]] = removed;
            next[left] = next[next[left]];
            if (next[left] < count) previous[next[left]] = left;
            push_candidate(previous[left]);
            push_candidate(left);
        }
        std::erase(ids, removed);
        return ids;
    }

    std::shared_ptr<const Vocabulary> vocabulary_;
    std::unordered_map<uint64_t, Merge> merges_;
    std::unordered_map<char, TokenId> byte_tokens_;  // empty without byte_fallback
    std::optional<TokenId> unknown_;
    bool fuse_unknown_;
    bool ignore_merges_;
};

}  // namespace

WordEncoder make_bpe(const StageSpec& spec, const std::shared_ptr<const Vocabulary>& vocabulary) {
    if (spec_option(spec, "dropout", 0.0) != 0) throw UnsupportedTokenizer("BPE with dropout");
    for (const std::string affix : {"continuing_subword_prefix", "end_of_word_suffix"}) {
        if (!spec_option<std::string>(spec, affix, "").empty())
            throw UnsupportedTokenizer("BPE with " + affix);
    }
    return BytePairEncoder(spec, vocabulary);
}

}  // namespace reins
