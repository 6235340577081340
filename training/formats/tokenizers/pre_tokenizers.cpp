// Pre-tokenizers: split text into words. No token spans two words.
#include <cctype>

#include "base/text/utf8.h"
#include "formats/text/unicode.h"
#include "formats/tokenizers/byte_level.h"
#include "formats/tokenizers/stages.h"
#include "formats/tokenizers/token_pattern.h"

namespace reins {
namespace {

PreTokenizer byte_level_pre_tokenizer(const StageSpec& spec) {
    const bool prefix_space = spec_option(spec, "add_prefix_space", true);
    // GPT-2's pattern. It matches every character, so there are no gaps between matches.
    const Regex pattern(spec_option(spec, "use_regex", true)
                            ? R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)"
                            : "(?s).+");
    return [=](Words text) {
        Pieces words;
        for (std::string& piece : text.pieces) {
            if (prefix_space && !piece.starts_with(' ')) piece.insert(0, 1, ' ');
            for (const std::string_view word : find_words(pattern, piece))
                words.push_back(to_byte_level(word));
        }
        return Words{std::move(words), text.starts_text};
    };
}

// BERT counts ASCII symbols such as $ and + as punctuation too.
bool is_bert_punctuation(char32_t character) {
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
                const bool alone = is_bert_punctuation(character);
                if (alone || !in_word) words.emplace_back();
                append_character(words.back(), character);
                in_word = !alone;
            }
        }
        const bool starts_text =
            text.starts_text && !words.empty() && text.pieces.front().starts_with(words.front());
        return Words{std::move(words), starts_text};
    };
}

// How a split treats the matches of its pattern.
enum class SplitBehavior { Isolated, Removed, Contiguous, MergedWithPrevious, MergedWithNext };

struct SplitSegment {
    std::string_view text;
    bool matched;
};

std::vector<SplitSegment> split_segments(std::string_view text, const std::vector<std::string_view>& matches,
                                         bool invert) {
    std::vector<SplitSegment> segments;
    for (const std::string_view match : matches) {
        const size_t gap = match.data() - text.data();
        if (gap > 0) segments.push_back({text.substr(0, gap), invert});
        segments.push_back({match, !invert});
        text.remove_prefix(gap + match.size());
    }
    if (!text.empty()) segments.push_back({text, invert});
    return segments;
}

bool stay_together(SplitBehavior mode, const SplitSegment& left, const SplitSegment& right) {
    if (mode == SplitBehavior::MergedWithPrevious) return !left.matched && right.matched;
    if (mode == SplitBehavior::MergedWithNext) return left.matched && !right.matched;
    return mode == SplitBehavior::Contiguous && left.matched == right.matched;
}

// `find` returns the matches in a piece, as views into it.
template <class Find>
PreTokenizer splitting_at(const Find& find, SplitBehavior mode, bool invert = false) {
    return [=](const Words& text) {
        Words words{{}, text.starts_text};
        for (const std::string& piece : text.pieces) {
            const SplitSegment* before = nullptr;
            for (const SplitSegment& segment : split_segments(piece, find(piece), invert)) {
                if (mode == SplitBehavior::Removed && segment.matched) {
                    if (words.pieces.empty() && !segment.text.empty()) words.starts_text = false;
                } else if (before != nullptr && stay_together(mode, *before, segment)) {
                    words.pieces.back() += segment.text;
                } else {
                    words.pieces.emplace_back(segment.text);
                }
                before = &segment;
            }
        }
        std::erase(words.pieces, "");
        return words;
    };
}

PreTokenizer splitting_at_pattern(const StageSpec& spec, SplitBehavior mode, bool invert) {
    const auto find = [pattern = TokenPattern(spec)](std::string_view piece) {
        return pattern.find_all(piece);
    };
    return splitting_at(find, mode, invert);
}

PreTokenizer split_pre_tokenizer(const StageSpec& spec) {
    static const std::map<std::string, SplitBehavior> behaviors = {
        {"Isolated", SplitBehavior::Isolated},
        {"Removed", SplitBehavior::Removed},
        {"Contiguous", SplitBehavior::Contiguous},
        {"MergedWithPrevious", SplitBehavior::MergedWithPrevious},
        {"MergedWithNext", SplitBehavior::MergedWithNext},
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
    return splitting_at(&numerals_in, each_alone ? SplitBehavior::Isolated : SplitBehavior::Contiguous);
}

// As in SentencePiece, a visible symbol replaces each space and starts a word.
PreTokenizer metaspace_pre_tokenizer(const StageSpec& spec) {
    const auto symbol = inserted_text(spec, "replacement");
    const std::string scheme = prepend_scheme(spec);
    const TokenPattern space(StageSpec{{"String", " "}});
    const PreTokenizer split =
        spec_option(spec, "split", true)
            ? splitting_at_pattern({{"String", symbol}}, SplitBehavior::MergedWithNext, false)
            : PreTokenizer();
    return [=](Words text) {
        for (std::string& piece : text.pieces) {
            piece = space.replace_all(piece, symbol);
            const bool first = text.starts_text && &piece == &text.pieces.front();
            if ((scheme == "always" || (scheme == "first" && first)) && !piece.starts_with(symbol))
                piece.insert(0, symbol);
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
