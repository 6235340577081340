// Turns the spellings of tokens into pieces of text that only need joining.
#include "text/byte_level.h"
#include "text/stages.h"
#include "text/utf8.h"

namespace reins {
namespace {

Decoder byte_level_decoder(const StageSpec& /*spec*/) {
    return [](const Pieces& tokens) {
        std::string bytes;
        // Added tokens are spelled as plain text.
        for (const std::string& token : tokens) bytes += unspell_bytes(token).value_or(token);
        return Pieces{repair_utf8(bytes)};
    };
}

void close_up_punctuation(std::string& piece) {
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
            if (cleanup) close_up_punctuation(token);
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
        {"ByteLevel", byte_level_decoder},
        {"WordPiece", wordpiece_decoder},
    };
    if (spec.is_null()) return separate_with_spaces;
    return make_stage(table, "decoder", "decoders", spec);
}

}  // namespace reins
