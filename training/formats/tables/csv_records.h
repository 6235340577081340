// Splits lines into the cells of a table's records, with libcsv.
#pragma once

#include <csv.h>

#include <string>
#include <string_view>
#include <vector>

#include "formats/tables/text_lines.h"

namespace reins {

inline constexpr char kNoDelimiter = '\0';

struct Dialect {
    char delimiter = kNoDelimiter;
    bool has_quotes = true;
    bool is_padded = false;  // spaces around a cell are not part of it
};

struct CsvRecord {
    int64_t line = 0;
    int64_t last_line = 0;
    std::vector<std::string> cells;  // at most kMaxFields + 1
    bool has_bare_quote = false;     // a quote inside an unquoted cell

    size_t non_blank() const;  // the number of cells that are not blank
};

// Strips spaces, tabs and no-break spaces from both ends.
std::string_view trimmed_cell(std::string_view cell);

class CsvParser {
public:
    enum class Outcome { Record, Unfinished, TextAfterQuote };

    explicit CsvParser(const Dialect& dialect);
    CsvParser(const CsvParser&) = delete;
    CsvParser& operator=(const CsvParser&) = delete;
    ~CsvParser();

    // A blank line outside quotes is a record with no cells. After TextAfterQuote the parser is unusable.
    Outcome feed(const TextLine& line);
    CsvRecord& record() { return record_; }

private:
    bool parse(std::string_view text);

    csv_parser parser_{};
    CsvRecord record_;
    bool is_open_ = false;
};

}  // namespace reins
