// Decoders: turn token strings into pieces of text that only need joining.
#include <charconv>

#include "base/text/utf8.h"
#include "formats/tokenizers/byte_level.h"
#include "formats/tokenizers/stages.h"
#include "formats/tokenizers/token_pattern.h"

namespace reins {
namespace {

Decoder byte_level_decoder(const StageSpec& /*spec*/) {
    return [](const Pieces& tokens) {
        std::string bytes;
        // Added tokens are stored as plain text.
        for (const std::string& token : tokens) bytes += from_byte_level(token).value_or(token);
        return Pieces{repair_utf8(bytes)};
    };
}

void clean_up_spaces(std::string& piece) {
    static const std::vector<std::pair<std::string_view, std::string_view>> rules = {
        {" .", "."},   {" ?", "?"},           {" !", "!"},   {" ,", ","},     {" ' ", "'"},   {" n't", "n't"},
        {" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
    for (const auto& [loose, tight] : rules) {
        for (size_t at = piece.find(loose); at != std::string::npos;
             at = piece.find(loose, at + tight.size())) {
            piece.replace(at, loose.size(), tight);
        }
    }
}

Decoder wordpiece_decoder(const StageSpec& spec) {
    const auto prefix = spec_option<std::string>(spec, "prefix", "##");
    const bool cleanup = spec_option(spec, "cleanup", true);
    return [=](Pieces tokens) {
        for (size_t index = 0; index < tokens.size(); ++index) {
            std::string& token = tokens[index];
            if (index > 0 && token.starts_with(prefix)) {
                token.erase(0, prefix.size());
            } else if (index > 0) {
                token.insert(0, 1, ' ');
            }
            if (cleanup) clean_up_spaces(token);
        }
        return tokens;
    };
}

// Parses a byte token such as <0x0A>.
std::optional<char> parse_byte_token(std::string_view token) {
    if (token.size() != 6 || !token.starts_with("<0x") || !token.ends_with('>')) return std::nullopt;
    uint8_t byte = 0;
    if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return std::nullopt;
    return static_cast<char>(byte);
}

Decoder byte_fallback_decoder(const StageSpec& /*spec*/) {
    return [](const Pieces& tokens) {
        Pieces pieces;
        std::string bytes;
        // As in `tokenizers`, one invalid byte turns every byte of the run into U+FFFD.
        const auto end_run = [&] {
            if (repair_utf8(bytes) != bytes) {
                pieces.insert(pieces.end(), bytes.size(), to_utf8({&kReplacementCharacter, 1}));
            } else if (!bytes.empty()) {
                pieces.push_back(bytes);
            }
            bytes.clear();
        };
        for (const std::string& token : tokens) {
            if (const auto byte = parse_byte_token(token)) {
                bytes += *byte;
            } else {
                end_run();
                pieces.push_back(token);
            }
        }
        end_run();
        return pieces;
    };
}

Decoder fuse_decoder(const StageSpec& /*spec*/) {
    return [](const Pieces& tokens) {
        Pieces fused(1);
        for (const std::string& token : tokens) fused.front() += token;
        return fused;
    };
}

Decoder metaspace_decoder(const StageSpec& spec) {
    const TokenPattern symbol(StageSpec{{"String", spec.at("replacement")}});
    const bool prepended = prepend_scheme(spec) != "never";
    return [=](Pieces tokens) {
        for (std::string& token : tokens)
            token = symbol.replace_all(token, prepended && &token == &tokens.front() ? "" : " ");
        return tokens;
    };
}

Decoder replace_decoder(const StageSpec& spec) {
    return
        [pattern = TokenPattern(spec.at("pattern")), with = inserted_text(spec, "content")](Pieces tokens) {
            for (std::string& token : tokens) token = pattern.replace_all(token, with);
            return tokens;
        };
}

Decoder strip_decoder(const StageSpec& spec) {
    const auto symbol = spec.at("content").get<std::string>();
    const auto at_start = checked_count(spec, "start");
    const auto at_end = checked_count(spec, "stop");
    if (symbol.empty()) throw DamagedTokenizer("its Strip decoder names no character");
    return [=](Pieces tokens) {
        for (std::string& token : tokens) {
            std::string_view kept = token;
            for (size_t count = 0; count < at_start && kept.starts_with(symbol); ++count)
                kept.remove_prefix(symbol.size());
            for (size_t count = 0; count < at_end && kept.ends_with(symbol); ++count)
                kept.remove_suffix(symbol.size());
            token = std::string(kept);
        }
        return tokens;
    };
}

Pieces separate_with_spaces(Pieces tokens) {
    for (size_t index = 1; index < tokens.size(); ++index) tokens[index].insert(0, 1, ' ');
    return tokens;
}

}  // namespace

Decoder make_decoder(const StageSpec& spec) {
    static const StageTable<Decoder> table = {
        {"ByteFallback", byte_fallback_decoder}, {"ByteLevel", byte_level_decoder}, {"Fuse", fuse_decoder},
        {"Metaspace", metaspace_decoder},        {"Replace", replace_decoder},      {"Strip", strip_decoder},
        {"WordPiece", wordpiece_decoder},
    };
    if (spec.is_null()) return separate_with_spaces;
    return make_stage(table, "decoder", "decoders", spec);
}

}  // namespace reins
