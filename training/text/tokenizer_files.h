// Reads a model's tokenizer files, new or old, into the form of tokenizer.json.
#pragma once

#include <string>

#include "contract/files.h"
#include "text/stages.h"

namespace reins {

struct TokenizerFiles {
    StageSpec spec;
    std::string end_token;  // empty if the tokenizer has none
};

TokenizerFiles read_tokenizer_files(const fs::path& folder);

}  // namespace reins
