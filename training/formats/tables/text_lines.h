// Reads a text file as a stream of numbered lines of UTF-8, whichever system saved it.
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
    bool ends_line = true;  // false for a piece that more of its line follows
};

// Takes LF, CRLF and CR. The reading functions return false at the end, and throw InputError with the line.
class TextLines {
public:
    explicit TextLines(DataFile& file);
    // For UTF-8 that another program makes of the file.
    TextLines(DataFile& file, const Descriptor& from);

    bool next(TextLine& line);
    bool next_filled(TextLine& line);  // passes over blank lines
    // A line, or of a long one the next whole characters. So a line may have any length.
    bool next_piece(TextLine& piece);

private:
    bool fill();
    void check(TextLine& piece);
    [[noreturn]] void refuse_encoding(const std::string& cause) const;

    DataFile& file_;
    ByteStream bytes_;
    std::string encoding_ = "UTF-8";
    std::optional<Converter> converter_;
    std::string unconverted_;
    std::string buffer_;
    size_t at_ = 0;
    bool has_ended_ = false;
    int64_t number_ = 1;
    int64_t column_ = 1;
};

}  // namespace reins
