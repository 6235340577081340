// Reads a model's tokenizer files, new or old, into the form of tokenizer.json.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/files/files.h"
#include "formats/tokenizers/stages.h"

namespace reins {

struct TokenizerFiles {
    StageSpec spec;
    std::string eos_token;  // empty if the tokenizer has none
};

TokenizerFiles read_tokenizer_files(const fs::path& folder);

// The class that AutoTokenizer chooses for the folder and its config.json. Throws InputError.
std::string tokenizer_class(const fs::path& folder);
// The class with which a copy of the files tokenizes identically, whatever the copy is named.
std::string portable_tokenizer_class(const fs::path& folder);

// Runs `reading`, and converts its errors into an InputError that names the tokenizer in `folder`.
void with_tokenizer_errors(const fs::path& folder, const std::function<void()>& reading);

// Keyed by role, such as "bos_token". Does not read tokenizer.json. Throws InputError.
std::map<std::string, std::string> read_special_tokens(const fs::path& folder);

}  // namespace reins
