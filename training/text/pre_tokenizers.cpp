// Splits text into the words that no token crosses.
#include <cctype>

#include "text/byte_level.h"
#include "text/stages.h"
#include "text/unicode.h"
#include "text/utf8.h"

namespace reins {
namespace {

PreTokenizer byte_level_pre_tokenizer(const StageSpec& spec) {
    const bool prefix_space = spec_option(spec, "add_prefix_space", true);
    // GPT-2's words. Every character is in a match, so nothing lies between them.
    const Regex pattern(spec_option(spec, "use_regex", true)
                            ? R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)"
                            : "(?s).+");
    return [=](Pieces pieces) {
        Pieces words;
        for (std::string& piece : pieces) {
            if (prefix_space && !piece.starts_with(' ')) piece.insert(0, 1, ' ');
            for (const std::string_view word : find_words(pattern, piece)) words.push_back(spell_bytes(word));
        }
        return words;
    };
}

// BERT counts ASCII symbols such as $ and + as punctuation too.
bool stands_alone(char32_t character) {
    return character < 0x80 ? std::ispunct(static_cast<int>(character)) != 0 : is_punctuation(character);
}

PreTokenizer bert_pre_tokenizer(const StageSpec& /*spec*/) {
    return [](const Pieces& pieces) {
        Pieces words;
        for (const std::string& piece : pieces) {
            bool in_word = false;
            for (const char32_t character : to_code_points(piece)) {
                if (is_whitespace(character)) {
                    in_word = false;
                    continue;
                }
                const bool alone = stands_alone(character);
                if (alone || !in_word) words.emplace_back();
                append_character(words.back(), character);
                in_word = !alone;
            }
        }
        return words;
    };
}

}  // namespace

PreTokenizer make_pre_tokenizer(const StageSpec& spec) {
    static const StageTable<PreTokenizer> table = {
        {"BertPreTokenizer", bert_pre_tokenizer},
        {"ByteLevel", byte_level_pre_tokenizer},
    };
    return make_stage(table, "pre-tokenizer", "pretokenizers", spec);
}

}  // namespace reins
