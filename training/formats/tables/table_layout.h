// Detects a table's delimiter and header from its first lines, unless the settings specify them.
#pragma once

#include "formats/tables/csv_records.h"

namespace reins {

struct TableLayout {
    Dialect dialect;
    std::vector<std::string> header;  // trimmed; all empty for a table that has none
    int64_t first_line = 1;           // the first line after the header
};

// If the file is ambiguous, throws InputError for the setting that would resolve the ambiguity.
TableLayout find_table_layout(DataFile& file, bool is_tsv);

}  // namespace reins
