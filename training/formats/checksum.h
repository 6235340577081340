// Checksums of files, in lower-case hexadecimal.
#pragma once

#include <string>

#include "base/files/files.h"

namespace reins {

std::string sha256_of_file(const fs::path& file);
std::string sha256_of_text(std::string_view text);
// Git's blob id, by which the hub identifies small files.
std::string git_sha1_of_file(const fs::path& file);

}  // namespace reins
