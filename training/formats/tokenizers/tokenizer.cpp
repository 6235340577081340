#include "formats/tokenizers/tokenizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "base/text/utf8.h"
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

// An escaped byte is this noncharacter, U+FDD0, and then two hexadecimal digits.
constexpr std::string_view kByteEscape = "\xEF\xB7\x90";

std::string unescaped_bytes(std::string_view text) {
    std::string plain;
    for (size_t at = 0; (at = text.find(kByteEscape)) != std::string_view::npos;) {
        const std::string_view digits = text.substr(at + kByteEscape.size(), 2);
        unsigned char byte = 0;
        const char* end = std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr;
        const bool is_escape = end - digits.data() == 2;
        plain += text.substr(0, is_escape ? at : at + kByteEscape.size());
        if (is_escape) plain += static_cast<char>(byte);
        text.remove_prefix(at + kByteEscape.size() + (is_escape ? 2 : 0));
    }
    return repair_utf8(plain.append(text));
}

}  // namespace

struct Tokenizer::Impl {
    AddedTokens raw_tokens;
    Normalizer normalize;
    AddedTokens normalized_tokens;
    PreTokenizer split_words;
    WordEncoder encode_word;
    PostProcessor post_process;
    Decoder decode;

    std::shared_ptr<Vocabulary> vocabulary = std::make_shared<Vocabulary>();
    Vocabulary added;
    std::unordered_map<TokenId, std::string> id_to_token;
    TokenId size = 0;
    std::unordered_set<TokenId> special;
    std::unordered_set<TokenId> control;
    AddedTokens control_spellings;
    std::string eos_token;

    explicit Impl(const TokenizerFiles& files) : eos_token(files.eos_token) {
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

    Tokens encode(std::string_view text, bool escaped) const {
        Tokens ids;
        raw_tokens.split(repair_utf8(text), ids, [&](std::string_view raw) {
            normalized_tokens.split(normalize(std::string(raw)), ids, [&](std::string_view plain) {
                const Words words =
                    split_words({{escaped ? unescaped_bytes(plain) : std::string(plain)}, ids.empty()});
                for (const std::string& word : words.pieces)
                    escaped ? encode_ordinary_word(word, ids) : encode_word(word, ids);
            });
        });
        return ids;
    }

    // A control token may be in the model's own vocabulary too, where merges can reach it.
    void encode_ordinary_word(const std::string& word, Tokens& ids) const {
        const auto before = std::ssize(ids);
        encode_word(word, ids);
        if (std::none_of(ids.begin() + before, ids.end(), [&](TokenId id) { return control.contains(id); }))
            return;
        ids.resize(before);
        for (size_t at = 0; at < word.size();) {
            const size_t begin = at;
            next_character(word, at);
            encode_word(word.substr(begin, at - begin), ids);
        }
    }

    std::string text_of(Pieces tokens, std::span<const TokenId> ids, bool skip_special) const {
        for (const TokenId id : ids) {
            if (skip_special && special.contains(id)) continue;
            if (const auto found = id_to_token.find(id); found != id_to_token.end())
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
        id_to_token.reserve(model.at("vocab").size());
        for (const auto& [token, id] : model.at("vocab").items())
            insert_token(*vocabulary, token, checked_id(id, token));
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
        insert_token(added, content, id);
        // A tokenizer class's default, such as <unk>, that is in no file. The model needs no embedding row
        // for it.
        if (spec_option(spec, "invented", false)) size = size_before;
        id_to_token[id] = token.content;
        if (is_special) special.insert(id);
        if (is_special || (content.size() > 2 && (content.front() == '<' || content.front() == '['))) {
            control.insert(id);
            control_spellings.add({id, content});
        }
        (normalized ? normalized_tokens : raw_tokens).add(std::move(token));
    }

    void insert_token(Vocabulary& into, const std::string& token, TokenId id) {
        into[token] = id;
        size = std::max(size, id + 1);
        id_to_token[id] = token;
    }
};

Tokenizer::Tokenizer(const fs::path& folder) {
    with_tokenizer_errors(folder, [&] {
        impl_ = std::make_shared<const Impl>(read_tokenizer_files(folder));
        if (!impl_->eos_token.empty() && !eos_token())
            throw DamagedTokenizer(
                fmt::format("its vocabulary lacks the eos_token \"{}\"", impl_->eos_token));
    });
}

Tokens Tokenizer::encode_plain(std::string_view text) const {
    return impl_->encode(text, false);
}

bool Tokenizer::is_control_token(TokenId id) const {
    return impl_->control.contains(id);
}

// Escapes the first character of each spelling, which leaves nothing for the added tokens to match.
std::string Tokenizer::escape_control_tokens(std::string_view text) const {
    std::string escaped;
    for (size_t at = 0; at < text.size();) {
        const std::string_view rest = text.substr(at);
        next_character(text, at);
        const std::string_view character = rest.substr(0, rest.size() - (text.size() - at));
        if (character != kByteEscape && impl_->control_spellings.longest_at(rest) == nullptr) {
            escaped += character;
            continue;
        }
        for (const char byte : character)
            escaped += fmt::format("{}{:02x}", kByteEscape, static_cast<unsigned char>(byte));
    }
    return escaped;
}

Tokens Tokenizer::encode_escaped(std::string_view text) const {
    return impl_->encode(text, true);
}

Tokens Tokenizer::add_special_tokens(const Tokens& plain) const {
    return impl_->post_process(plain);
}

std::string Tokenizer::decode(std::span<const TokenId> ids, bool skip_special) const {
    return impl_->text_of({}, ids, skip_special);
}

// Prepends a letter to absorb whatever the decoder does at the start of a text, and then removes it.
std::string Tokenizer::decode_continuation(std::span<const TokenId> ids, bool skip_special) const {
    return impl_->text_of({"a"}, ids, skip_special).erase(0, impl_->text_of({"a"}, {}, true).size());
}

std::optional<TokenId> Tokenizer::find(std::string_view token) const {
    const std::string key(token);
    if (impl_->added.contains(key)) return impl_->added.at(key);
    if (impl_->vocabulary->contains(key)) return impl_->vocabulary->at(key);
    return std::nullopt;
}

std::optional<TokenId> Tokenizer::eos_token() const {
    return impl_->eos_token.empty() ? std::nullopt : find(impl_->eos_token);
}

TokenId Tokenizer::size() const {
    return impl_->size;
}

}  // namespace reins
