// Reads a hand-written JSON or YAML file, with size limits far above any real configuration.
#pragma once

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

// The file's text as UTF-8 with \n line endings. The file must be UTF-8 or have a byte-order mark. Throws
// InputError.
std::string read_document_text(const fs::path& file);

// Parses YAML if the name ends in .yaml or .yml, otherwise JSON. An empty YAML file is null. Throws
// InputError.
Json read_document(const fs::path& file);

// Parses YAML text that came from `file`, such as a dataset card's front matter. Throws InputError.
Json parse_yaml(const std::string& text, const fs::path& file);

// A number if all of `text` parses as a finite number, otherwise the string itself.
Json number_or_string(const std::string& text);

}  // namespace reins
