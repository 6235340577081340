// Reads a JSON or YAML file as people save it, within limits that no real configuration comes near.
#pragma once

#include "contract/files.h"
#include "contract/json.h"

namespace reins {

// The file as UTF-8 with plain line ends. It may be UTF-8, UTF-16, UTF-32 or Windows-1252. Throws InputError.
std::string read_document_text(const fs::path& file);

// YAML where the name ends in .yaml or .yml, and else JSON. An empty YAML file is null. Throws InputError.
Json read_document(const fs::path& file);

// A finite number where all of the text is one, and else the text.
Json number_or_text(const std::string& text);

}  // namespace reins
