// Converts text from another encoding to UTF-8.
#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace reins {

// The encoding named by the byte-order mark at the start of a file. Empty if there is no mark.
std::string encoding_from_bom(std::string_view start);

class Utf8Converter {
public:
    // Accepts iconv's and Python's encoding names. Throws InputError for an unknown name.
    explicit Utf8Converter(const std::string& encoding);
    Utf8Converter(const Utf8Converter&) = delete;
    Utf8Converter& operator=(const Utf8Converter&) = delete;
    ~Utf8Converter();

    // Appends to `output`, and leaves an incomplete last character in `bytes` for the next call. An invalid
    // character becomes the byte 0xFF, so that UTF-8 validation reports its line.
    void convert(std::string& bytes, bool is_last, std::string& output);

private:
    iconv_t state_;
};

}  // namespace reins
