// Turns text in another encoding into UTF-8, and tells which encoding a file's bytes suggest.
#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace reins {

// By a byte-order mark, or by the zero bytes of UTF-16 that has none. Empty if its start does not tell.
std::string evident_encoding(std::string_view start);

// Whether a line that is no UTF-8 can pass for Windows-1252: no part of it is UTF-8, and its other letters
// stand among plain ones, as they do not in Cyrillic or Chinese.
bool looks_western(std::string_view line);

class Converter {
public:
    // Takes iconv's names and Python's. Throws InputError for an unknown one.
    explicit Converter(const std::string& encoding);
    Converter(const Converter&) = delete;
    Converter& operator=(const Converter&) = delete;
    ~Converter();

    // Leaves in `bytes` the start of a character whose rest is yet to come. A broken character becomes a byte
    // that is no UTF-8, for the check of its line to find.
    void convert(std::string& bytes, bool is_last, std::string& onto);

private:
    iconv_t state_;
};

}  // namespace reins
