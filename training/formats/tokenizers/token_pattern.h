// The patterns in tokenizer.json: {"String": ...} or {"Regex": ...}.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text/regex.h"
#include "formats/tokenizers/stages.h"

namespace reins {

class TokenPattern {
public:
    explicit TokenPattern(const StageSpec& spec);

    // As views into `text`.
    std::vector<std::string_view> find_all(std::string_view text) const;
    std::string replace_all(std::string_view text, std::string_view with) const;

private:
    std::string literal_;
    std::optional<Regex> regex_;
};

}  // namespace reins
