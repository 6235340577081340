// Reads a text file as numbered lines of UTF-8, whichever system saved it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "contract/files.h"
#include "contract/problem.h"

namespace reins {

struct TextLine {
    int64_t number = 0;  // from 1
    std::string text;    // without its line end
};

// The lines that are not blank. Takes UTF-8, or UTF-16 with a byte-order mark, and LF, CRLF or CR.
std::vector<TextLine> read_text_lines(const fs::path& file);

// Throws InputError: "FILE, line N: cause."
[[noreturn]] void refuse_line(const fs::path& file, int64_t line, const std::string& cause,
                              const std::string& fix);

}  // namespace reins
