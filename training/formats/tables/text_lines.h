// Reads a text file as a stream of numbered UTF-8 lines, whatever its encoding and line endings.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/files/encoding.h"
#include "formats/tables/data_file.h"

namespace reins {

struct TextLine {
    int64_t number = 0;     // from 1
    std::string text;       // without its line end, and with no zero byte
    bool is_blank = true;   // it holds only white space
    bool ends_line = true;  // false if more of this line follows
};

// Accepts LF, CRLF and CR. The reading functions return false at the end, and throw InputError naming the
// line.
class TextLines {
public:
    explicit TextLines(DataFile& file);
    // Reads the UTF-8 output of another program that converts the file.
    TextLines(DataFile& file, const Descriptor& from);

    bool next(TextLine& line);
    bool next_non_blank(TextLine& line);  // skips blank lines
    // Reads a line, or the next piece of a long line, ending on a character boundary. Lines may have any
    // length.
    bool next_piece(TextLine& piece);

private:
    bool fill();
    void check(TextLine& piece);
    [[noreturn]] void refuse_encoding(const std::string& cause) const;

    DataFile& file_;
    ByteStream bytes_;
    std::string encoding_ = "UTF-8";
    std::optional<Utf8Converter> converter_;
    std::string unconverted_;
    std::string buffer_;
    size_t at_ = 0;
    bool has_ended_ = false;
    int64_t number_ = 1;
    int64_t column_ = 1;
};

}  // namespace reins
