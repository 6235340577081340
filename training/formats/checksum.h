// Checksums of files and texts. Digests are in lower-case hexadecimal.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/files/files.h"

namespace reins {

std::string sha256_of_file(const fs::path& file);
std::string sha256_of_text(std::string_view text);
// Of the blocks that `next` returns before the first empty one.
std::string sha256_of_blocks(const std::function<std::string_view()>& next);
// Git's blob id, by which the hub identifies small files.
std::string git_sha1_of_file(const fs::path& file);
// Fast, and the same in every build. Only for detecting changed bytes.
uint32_t crc32_of_text(std::string_view text);

}  // namespace reins
