// Turns text in another encoding into UTF-8.
#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace reins {

// The encoding that a file's byte-order mark names. Empty if it has none.
std::string marked_encoding(std::string_view start);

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
