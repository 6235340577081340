#include "formats/tokenizers/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "formats/text/utf8.h"
#include "formats/tokenizers/added_tokens.h"
#include "formats/tokenizers/stages.h"
#include "formats/tokenizers/tokenizer_files.h"

namespace reins {
namespace {

// Old files do not name the type.
std::string model_type_of(const StageSpec& model) {
    if (model.contains("type")) return model["type"].get<std::string>();
    if (model.contains("merges")) return "BPE";
    if (model.at("vocab").is_array()) return "Unigram";
    return model.contains("continuing_subword_prefix") ? "WordPiece" : "WordLevel";
}

}  // namespace

struct Tokenizer::Parts {
    AddedTokens raw_tokens;
    Normalizer normalize;
    AddedTokens normalized_tokens;
    PreTokenizer split_words;
    WordEncoder encode_word;
    PostProcessor post_process;
    Decoder decode;

    std::shared_ptr<Vocabulary> vocabulary = std::make_shared<Vocabulary>();
    Vocabulary added;
    std::unordered_map<TokenId, std::string> spellings;
    TokenId size = 0;
    std::unordered_set<TokenId> special;
    std::string end_token;

    explicit Parts(const TokenizerFiles& files) : end_token(files.end_token) {
        read_model(files.spec.at("model"));
        normalize = make_normalizer(spec_entry(files.spec, "normalizer"));
        split_words = make_pre_tokenizer(spec_entry(files.spec, "pre_tokenizer"));
        post_process = make_post_processor(spec_entry(files.spec, "post_processor"));
        decode = make_decoder(spec_entry(files.spec, "decoder"));
        for (const StageSpec& token : spec_entry(files.spec, "added_tokens")) read_added_token(token);
        for (const TokenId id : post_process({})) {
            if (id >= size)
                throw DamagedTokenizer(
                    fmt::format("its post-processor adds the id {}, which its vocabulary lacks", id));
        }
    }

    std::string text_of(Pieces tokens, std::span<const TokenId> ids, bool skip_special) const {
        for (const TokenId id : ids) {
            if (skip_special && special.contains(id)) continue;
            if (const auto found = spellings.find(id); found != spellings.end())
                tokens.push_back(found->second);
        }
        std::string text;
        for (const std::string& piece : decode(std::move(tokens))) text += piece;
        return repair_utf8(text);
    }

    void read_model(const StageSpec& model) {
        static const std::map<std::string, decltype(&make_bpe)> table = {
            {"BPE", make_bpe},
            {"WordPiece", make_wordpiece},
        };
        const auto row = table.find(model_type_of(model));
        if (row == table.end()) throw UnsupportedTokenizer("the model " + model_type_of(model));
        vocabulary->reserve(model.at("vocab").size());
        spellings.reserve(model.at("vocab").size());
        for (const auto& [token, id] : model.at("vocab").items())
            enter(*vocabulary, token, checked_id(id, token));
        encode_word = row->second(model, vocabulary);
    }

    void read_added_token(const StageSpec& spec) {
        const auto content = spec.at("content").get<std::string>();
        const TokenId id = checked_id(spec.at("id"), content);
        const bool is_special = spec_option(spec, "special", false);
        const bool normalized = spec_option(spec, "normalized", !is_special);
        AddedToken token{id, normalized ? normalize(content) : content,
                         spec_option(spec, "single_word", false), spec_option(spec, "lstrip", false),
                         spec_option(spec, "rstrip", false)};
        const TokenId size_before = size;
        enter(added, content, id);
        // A class's default, such as <unk>, that no file has. A model needs no row for it.
        if (spec_option(spec, "invented", false)) size = size_before;
        spellings[id] = token.content;
        if (is_special) special.insert(id);
        (normalized ? normalized_tokens : raw_tokens).add(std::move(token));
    }

    void enter(Vocabulary& into, const std::string& token, TokenId id) {
        into[token] = id;
        size = std::max(size, id + 1);
        spellings[id] = token;
    }
};

Tokenizer::Tokenizer(const fs::path& folder) {
    explaining_tokenizer_faults(folder, [&] {
        parts_ = std::make_shared<const Parts>(read_tokenizer_files(folder));
        if (!parts_->end_token.empty() && !end_token())
            throw DamagedTokenizer(
                fmt::format("its vocabulary lacks the eos_token \"{}\"", parts_->end_token));
    });
}

Tokens Tokenizer::encode_plain(std::string_view text) const {
    Tokens ids;
    parts_->raw_tokens.split(repair_utf8(text), ids, [&](std::string_view raw) {
        parts_->normalized_tokens.split(
            parts_->normalize(std::string(raw)), ids, [&](std::string_view plain) {
                const Words words = parts_->split_words({{std::string(plain)}, ids.empty()});
                for (const std::string& word : words.pieces) parts_->encode_word(word, ids);
            });
    });
    return ids;
}

Tokens Tokenizer::add_special_tokens(const Tokens& plain) const {
    return parts_->post_process(plain);
}

std::string Tokenizer::decode(std::span<const TokenId> ids, bool skip_special) const {
    return parts_->text_of({}, ids, skip_special);
}

// A letter goes first, takes whatever a decoder does to the start of a text, and is taken off again.
std::string Tokenizer::decode_continuation(std::span<const TokenId> ids, bool skip_special) const {
    return parts_->text_of({"a"}, ids, skip_special).erase(0, parts_->text_of({"a"}, {}, true).size());
}

std::optional<TokenId> Tokenizer::find(std::string_view token) const {
    const std::string spelling(token);
    if (parts_->added.contains(spelling)) return parts_->added.at(spelling);
    if (parts_->vocabulary->contains(spelling)) return parts_->vocabulary->at(spelling);
    return std::nullopt;
}

std::optional<TokenId> Tokenizer::end_token() const {
    return parts_->end_token.empty() ? std::nullopt : find(parts_->end_token);
}

TokenId Tokenizer::size() const {
    return parts_->size;
}

}  // namespace reins
