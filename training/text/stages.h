// The stages of a tokenizer, each made from its entry in tokenizer.json by a row of a table.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "text/tokenizer.h"

namespace reins {

using StageSpec = nlohmann::json;
using Pieces = std::vector<std::string>;
using Vocabulary = std::unordered_map<std::string, TokenId>;

struct Words {
    Pieces pieces;
    bool opens_text = false;  // the first piece starts where the whole text does
};

// In the order that text meets them. All text is valid UTF-8.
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

// Both hold a clause; the tokenizer adds the folder and the fix.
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

// An option, where null means the same as leaving it out.
template <class Value>
Value spec_option(const StageSpec& spec, const std::string& key, const Value& otherwise) {
    const StageSpec& entry = spec_entry(spec, key);
    return entry.is_null() ? otherwise : entry.get<Value>();
}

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

// Null gives the stage that changes nothing. A "Sequence" lists its members under `list_key`.
template <class Stage>
Stage make_stage(const StageTable<Stage>& table, const std::string& kind, const char* list_key,
                 const StageSpec& spec) {
    using Value = typename Stage::result_type;
    if (spec.is_null()) return [](Value value) { return value; };
    const auto type = spec.at("type").get<std::string>();
    if (type == "Sequence") {
        std::vector<Stage> members;
        for (const StageSpec& member : spec.at(list_key))
            members.push_back(make_stage(table, kind, list_key, member));
        return [members](Value value) {
            for (const Stage& member : members) value = member(std::move(value));
            return value;
        };
    }
    const auto row = table.find(type);
    if (row == table.end()) throw UnsupportedTokenizer("the " + kind + " " + type);
    return row->second(spec);
}

}  // namespace reins
