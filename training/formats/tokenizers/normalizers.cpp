// Normalizers: rewrite text before it is split.
#include "base/text/utf8.h"
#include "formats/text/unicode.h"
#include "formats/tokenizers/stages.h"
#include "formats/tokenizers/token_pattern.h"

namespace reins {
namespace {

// The CJK blocks that BERT surrounds with spaces. `tokenizers` starts Extension E at U+2B920, not at U+2B820.
bool is_ideograph(char32_t character) {
    const auto within = [&](char32_t first, char32_t last) {
        return first <= character && character <= last;
    };
    return within(0x3400, 0x4DBF) || within(0x4E00, 0x9FFF) || within(0xF900, 0xFAFF) ||
           within(0x20000, 0x2A6DF) || within(0x2A700, 0x2B81F) || within(0x2B920, 0x2CEAF) ||
           within(0x2F800, 0x2FA1F);
}

bool is_unprintable(char32_t character) {
    if (character == '\t' || character == '\n' || character == '\r') return false;
    return character == kReplacementCharacter || is_control(character);
}

Normalizer bert_normalizer(const StageSpec& spec) {
    const bool clean = spec_option(spec, "clean_text", true);
    const bool space_ideographs = spec_option(spec, "handle_chinese_chars", true);
    const bool lowercase = spec_option(spec, "lowercase", true);
    const bool strip_accents = spec_option(spec, "strip_accents", lowercase);
    return [=](const std::string& text) {
        std::u32string kept;
        for (const char32_t character : to_code_points(text)) {
            if (clean && is_unprintable(character)) continue;
            if (space_ideographs && is_ideograph(character)) {
                kept.append({U' ', character, U' '});
            } else {
                kept += clean && is_whitespace(character) ? U' ' : character;
            }
        }
        if (strip_accents) {
            kept = to_nfd(kept);
            std::erase_if(kept, is_nonspacing_mark);
        }
        return to_utf8(lowercase ? to_lowercase(kept) : kept);
    };
}

Normalizer lowercase_normalizer(const StageSpec& /*spec*/) {
    return [](const std::string& text) { return to_utf8(to_lowercase(to_code_points(text))); };
}

Normalizer nfc_normalizer(const StageSpec& /*spec*/) {
    return [](const std::string& text) { return to_utf8(to_nfc(to_code_points(text))); };
}

Normalizer prepend_normalizer(const StageSpec& spec) {
    return [prefix = inserted_text(spec, "prepend")](const std::string& text) {
        return text.empty() ? text : prefix + text;
    };
}

Normalizer replace_normalizer(const StageSpec& spec) {
    return [pattern = TokenPattern(spec.at("pattern")), with = inserted_text(spec, "content")](
               const std::string& text) { return pattern.replace_all(text, with); };
}

}  // namespace

Normalizer make_normalizer(const StageSpec& spec) {
    static const StageTable<Normalizer> table = {
        {"BertNormalizer", bert_normalizer}, {"Lowercase", lowercase_normalizer}, {"NFC", nfc_normalizer},
        {"Prepend", prepend_normalizer},     {"Replace", replace_normalizer},
    };
    return make_stage(table, "normalizer", "normalizers", spec);
}

}  // namespace reins
