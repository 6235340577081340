// The stages of a tokenizer's pipeline, each built from its entry in tokenizer.json.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/tokenizers/tokenizer.h"

namespace reins {

using StageSpec = nlohmann::json;
using Pieces = std::vector<std::string>;
using Vocabulary = std::unordered_map<std::string, TokenId>;

struct Words {
    Pieces pieces;
    bool starts_text = false;  // the first piece starts where the whole text does
};

// In pipeline order. All text is valid UTF-8.
using Normalizer = std::function<std::string(std::string)>;
using PreTokenizer = std::function<Words(Words)>;
using WordEncoder = std::function<void(const std::string& word, Tokens& append_to)>;
using PostProcessor = std::function<Tokens(Tokens)>;
using Decoder = std::function<Pieces(Pieces)>;

Normalizer make_normalizer(const StageSpec& spec);
PreTokenizer make_pre_tokenizer(const StageSpec& spec);
WordEncoder make_bpe(const StageSpec& spec, const std::shared_ptr<const Vocabulary>& vocabulary);
WordEncoder make_wordpiece(const StageSpec& spec, const std::shared_ptr<const Vocabulary>& vocabulary);
PostProcessor make_post_processor(const StageSpec& spec);
Decoder make_decoder(const StageSpec& spec);

// what() is a clause; the tokenizer adds the folder and the fix.
struct UnsupportedTokenizer : std::runtime_error {
    using std::runtime_error::runtime_error;
};
struct DamagedTokenizer : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// An entry, or null if there is none.
inline const StageSpec& spec_entry(const StageSpec& spec, const std::string& key) {
    static const StageSpec none;
    return spec.contains(key) ? spec[key] : none;
}

// An option. Null counts as missing.
template <class Value>
Value spec_option(const StageSpec& spec, const std::string& key, const Value& default_value) {
    const StageSpec& entry = spec_entry(spec, key);
    return entry.is_null() ? default_value : entry.get<Value>();
}

// These throw DamagedTokenizer for a value that is out of range.
TokenId checked_id(const StageSpec& id, const std::string& token);
size_t checked_count(const StageSpec& spec, const std::string& key);
// Text that a stage inserts at every match or piece.
std::string inserted_text(const StageSpec& spec, const std::string& key);

// Each member of a Sequence may double its input, so this bounds their combined growth. Throws InputError.
void check_growth(size_t before, size_t after);
size_t stage_bytes(const std::string& text);
size_t stage_bytes(const Pieces& pieces);
size_t stage_bytes(const Words& words);
size_t stage_bytes(const Tokens& ids);

// The flattened members of a Sequence, or else the stage itself.
std::vector<const StageSpec*> sequence_members(const StageSpec& spec, const char* list_key);

inline TokenId required_id(const Vocabulary& vocabulary, const std::string& token) {
    const auto found = vocabulary.find(token);
    if (found == vocabulary.end()) throw DamagedTokenizer("its vocabulary lacks the token \"" + token + "\"");
    return found->second;
}

// Where a Metaspace stage puts a space before a piece: "always", "first" or "never".
inline std::string prepend_scheme(const StageSpec& spec) {
    if (!spec_option(spec, "add_prefix_space", true)) return "never";
    auto scheme = spec_option<std::string>(spec, "prepend_scheme", "always");
    if (scheme != "always" && scheme != "first" && scheme != "never")
        throw UnsupportedTokenizer("the prepend_scheme " + scheme);
    return scheme;
}

template <class Stage>
using StageTable = std::map<std::string, Stage (*)(const StageSpec&)>;

// A null spec returns the identity stage. A "Sequence" lists its members under `list_key`.
template <class Stage>
Stage make_stage(const StageTable<Stage>& table, const std::string& kind, const char* list_key,
                 const StageSpec& spec) {
    using Value = typename Stage::result_type;
    std::vector<Stage> members;
    for (const StageSpec* member : sequence_members(spec, list_key)) {
        const auto type = member->at("type").get<std::string>();
        const auto row = table.find(type);
        if (row == table.end())
            throw UnsupportedTokenizer(std::string("the ").append(kind).append(" ").append(type));
        members.push_back(row->second(*member));
    }
    if (members.size() == 1) return members.front();
    return [members](Value value) {
        const size_t before = stage_bytes(value);
        for (const Stage& member : members) {
            value = member(std::move(value));
            check_growth(before, stage_bytes(value));
        }
        return value;
    };
}

}  // namespace reins
