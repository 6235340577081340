// Splits text into the words that no token crosses.
#include <cctype>

#include "formats/text/unicode.h"
#include "formats/text/utf8.h"
#include "formats/tokenizers/byte_level.h"
#include "formats/tokenizers/stages.h"
#include "formats/tokenizers/token_pattern.h"

namespace reins {
namespace {

PreTokenizer byte_level_pre_tokenizer(const StageSpec& spec) {
    const bool prefix_space = spec_option(spec, "add_prefix_space", true);
    // GPT-2's words. Every character is in a match, so nothing lies between them.
    const Regex pattern(spec_option(spec, "use_regex", true)
                            ? R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)"
                            : "(?s).+");
    return [=](Words text) {
        Pieces words;
        for (std::string& piece : text.pieces) {
            if (prefix_space && !piece.starts_with(' ')) piece.insert(0, 1, ' ');
            for (const std::string_view word : find_words(pattern, piece)) words.push_back(spell_bytes(word));
        }
        return Words{std::move(words), text.opens_text};
    };
}

// BERT counts ASCII symbols such as $ and + as punctuation too.
bool stands_alone(char32_t character) {
    return character < 0x80 ? std::ispunct(static_cast<int>(character)) != 0 : is_punctuation(character);
}

PreTokenizer bert_pre_tokenizer(const StageSpec& /*spec*/) {
    return [](const Words& text) {
        Pieces words;
        for (const std::string& piece : text.pieces) {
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
        const bool opens_text =
            text.opens_text && !words.empty() && text.pieces.front().starts_with(words.front());
        return Words{std::move(words), opens_text};
    };
}

// What becomes of the matches of a pattern.
enum class Delimiters { Isolated, Removed, Contiguous, MergedWithPrevious, MergedWithNext };

struct Stretch {
    std::string_view text;
    bool matched;
};

std::vector<Stretch> stretches_of(std::string_view text, const std::vector<std::string_view>& matches,
                                  bool invert) {
    std::vector<Stretch> stretches;
    for (const std::string_view match : matches) {
        const size_t gap = match.data() - text.data();
        if (gap > 0) stretches.push_back({text.substr(0, gap), invert});
        stretches.push_back({match, !invert});
        text.remove_prefix(gap + match.size());
    }
    if (!text.empty()) stretches.push_back({text, invert});
    return stretches;
}

bool stay_together(Delimiters delimiters, const Stretch& left, const Stretch& right) {
    if (delimiters == Delimiters::MergedWithPrevious) return !left.matched && right.matched;
    if (delimiters == Delimiters::MergedWithNext) return left.matched && !right.matched;
    return delimiters == Delimiters::Contiguous && left.matched == right.matched;
}

// `find` gives the matches in a piece, as views into it.
template <class Find>
PreTokenizer splitting_at(const Find& find, Delimiters delimiters, bool invert = false) {
    return [=](const Words& text) {
        Words words{{}, text.opens_text};
        for (const std::string& piece : text.pieces) {
            const Stretch* before = nullptr;
            for (const Stretch& stretch : stretches_of(piece, find(piece), invert)) {
                if (delimiters == Delimiters::Removed && stretch.matched) {
                    if (words.pieces.empty() && !stretch.text.empty()) words.opens_text = false;
                } else if (before != nullptr && stay_together(delimiters, *before, stretch)) {
                    words.pieces.back() += stretch.text;
                } else {
                    words.pieces.emplace_back(stretch.text);
                }
                before = &stretch;
            }
        }
        std::erase(words.pieces, "");
        return words;
    };
}

PreTokenizer splitting_at_pattern(const StageSpec& spec, Delimiters delimiters, bool invert) {
    const auto find = [pattern = TokenPattern(spec)](std::string_view piece) {
        return pattern.find_all(piece);
    };
    return splitting_at(find, delimiters, invert);
}

PreTokenizer split_pre_tokenizer(const StageSpec& spec) {
    static const std::map<std::string, Delimiters> behaviors = {
        {"Isolated", Delimiters::Isolated},
        {"Removed", Delimiters::Removed},
        {"Contiguous", Delimiters::Contiguous},
        {"MergedWithPrevious", Delimiters::MergedWithPrevious},
        {"MergedWithNext", Delimiters::MergedWithNext},
    };
    const auto behavior = spec.at("behavior").get<std::string>();
    if (!behaviors.contains(behavior)) throw UnsupportedTokenizer("a Split with the behavior " + behavior);
    return splitting_at_pattern(spec.at("pattern"), behaviors.at(behavior),
                                spec_option(spec, "invert", false));
}

std::vector<std::string_view> numerals_in(std::string_view text) {
    std::vector<std::string_view> numerals;
    for (size_t at = 0; at < text.size();) {
        const size_t begin = at;
        if (is_numeral(next_character(text, at))) numerals.push_back(text.substr(begin, at - begin));
    }
    return numerals;
}

PreTokenizer digits_pre_tokenizer(const StageSpec& spec) {
    const bool each_alone = spec_option(spec, "individual_digits", false);
    return splitting_at(&numerals_in, each_alone ? Delimiters::Isolated : Delimiters::Contiguous);
}

// SentencePiece's way: a visible sign stands for the space, and opens a word.
PreTokenizer metaspace_pre_tokenizer(const StageSpec& spec) {
    const auto sign = inserted_text(spec, "replacement");
    const std::string scheme = prepend_scheme(spec);
    const TokenPattern space(StageSpec{{"String", " "}});
    const PreTokenizer split =
        spec_option(spec, "split", true)
            ? splitting_at_pattern({{"String", sign}}, Delimiters::MergedWithNext, false)
            : PreTokenizer();
    return [=](Words text) {
        for (std::string& piece : text.pieces) {
            piece = space.replace_all(piece, sign);
            const bool first = text.opens_text && &piece == &text.pieces.front();
            if ((scheme == "always" || (scheme == "first" && first)) && !piece.starts_with(sign))
                piece.insert(0, sign);
        }
        return split ? split(std::move(text)) : text;
    };
}

}  // namespace

PreTokenizer make_pre_tokenizer(const StageSpec& spec) {
    static const StageTable<PreTokenizer> table = {
        {"BertPreTokenizer", bert_pre_tokenizer}, {"ByteLevel", byte_level_pre_tokenizer},
        {"Digits", digits_pre_tokenizer},         {"Metaspace", metaspace_pre_tokenizer},
        {"Split", split_pre_tokenizer},
    };
    return make_stage(table, "pre-tokenizer", "pretokenizers", spec);
}

}  // namespace reins
