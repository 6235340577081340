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
    std::string end_token;  // empty if the tokenizer has none
};

TokenizerFiles read_tokenizer_files(const fs::path& folder);

// The class that AutoTokenizer takes for the folder, with its config.json. Throws InputError.
std::string tokenizer_class(const fs::path& folder);
// The class with which a copy of the files gives the same tokens, whatever the copy is called.
std::string fitting_tokenizer_class(const fs::path& folder);

// Runs `reading`, and turns what it throws about the tokenizer in `folder` into an InputError.
void explaining_tokenizer_faults(const fs::path& folder, const std::function<void()>& reading);

// By their roles, such as "bos_token". Reads only the small files, and throws InputError.
std::map<std::string, std::string> read_special_tokens(const fs::path& folder);

}  // namespace reins
