// Text to token ids and back, as AutoTokenizer in transformers does it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.h"

namespace reins {

using TokenId = int32_t;
using Tokens = std::vector<TokenId>;

// Cheap to copy, and safe to use from several threads.
class Tokenizer {
public:
    // Reads tokenizer.json, or else vocab.txt or vocab.json with merges.txt, and tokenizer_config.json.
    // Throws InputError naming any component that is not supported.
    explicit Tokenizer(const fs::path& folder);

    // Adds the tokenizer's special tokens. Never truncates or pads, whatever tokenizer.json specifies.
    Tokens encode(std::string_view text) const { return add_special_tokens(encode_plain(text)); }
    Tokens encode_plain(std::string_view text) const;
    Tokens add_special_tokens(const Tokens& plain) const;

    // Control tokens are the special ones, and added ones in brackets, such as <tool_call> and [INST].
    bool is_control_token(TokenId id) const;
    // Marks the control tokens that untrusted text spells. The result may go through a template, and
    // encode_escaped() then encodes those spellings as ordinary characters, and the rest as encode_plain()
    // does.
    std::string escape_control_tokens(std::string_view text) const;
    Tokens encode_escaped(std::string_view text) const;

    // Always valid UTF-8: invalid sequences become U+FFFD. Ids outside the vocabulary are skipped.
    std::string decode(std::span<const TokenId> ids, bool skip_special = true) const;
    // The text that `ids` add when they follow other text. Keeps SentencePiece's leading space, so that
    // joining prompt and response does not merge two words. The same as decode() for byte-level BPE.
    std::string decode_continuation(std::span<const TokenId> ids, bool skip_special = true) const;

    // Looks up a vocabulary entry, such as "<|endoftext|>".
    std::optional<TokenId> find(std::string_view token) const;
    std::optional<TokenId> eos_token() const;  // eos_token in tokenizer_config.json
    TokenId size() const;                      // the largest id + 1

private:
    struct Impl;
    std::shared_ptr<const Impl> impl_;
};

}  // namespace reins
