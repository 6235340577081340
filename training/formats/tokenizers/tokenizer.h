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
    // Throws InputError, naming the part, on what it does not support.
    explicit Tokenizer(const fs::path& folder);

    // With the tokenizer's own special tokens. Never truncates or pads, whatever the file asks for.
    Tokens encode(std::string_view text) const { return add_special_tokens(encode_plain(text)); }
    Tokens encode_plain(std::string_view text) const;
    Tokens add_special_tokens(const Tokens& plain) const;

    // Always valid UTF-8: broken sequences become U+FFFD. Ids outside the vocabulary give no text.
    std::string decode(std::span<const TokenId> ids, bool skip_special = true) const;
    // The text that `ids` add when they follow other text. SentencePiece's first space is kept, so that
    // prompt
    // + response does not glue two words together. The same as decode() for byte-level BPE.
    std::string decode_continuation(std::span<const TokenId> ids, bool skip_special = true) const;

    // By the token's spelling in the vocabulary, such as "<|endoftext|>".
    std::optional<TokenId> find(std::string_view token) const;
    std::optional<TokenId> end_token() const;  // eos_token in tokenizer_config.json
    TokenId size() const;                      // the largest id + 1

private:
    struct Parts;
    std::shared_ptr<const Parts> parts_;
};

}  // namespace reins
