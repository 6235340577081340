// Reads a JSON or YAML file as people save it, within limits that no real configuration comes near.
#pragma once

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

// The file as UTF-8 with plain line ends. It is UTF-8, or what its byte-order mark says. Throws InputError.
std::string read_document_text(const fs::path& file);

// YAML where the name ends in .yaml or .yml, and else JSON. An empty YAML file is null. Throws InputError.
Json read_document(const fs::path& file);

// YAML text from `file`, such as the front matter of a dataset's card. Throws InputError.
Json parse_yaml(const std::string& text, const fs::path& file);

// A finite number where all of the text is one, and else the text.
Json number_or_text(const std::string& text);

}  // namespace reins
