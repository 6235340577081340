// Finds a table's delimiter and header from its first lines, where the settings leave them open.
#pragma once

#include "formats/tables/csv_records.h"

namespace reins {

struct TableLayout {
    Dialect dialect;
    std::vector<std::string> header;  // trimmed; all empty for a table that has none
    int64_t first_line = 1;           // of the rows
};

// Throws InputError, against the setting that settles it, where there are two ways to read the file.
TableLayout find_table_layout(DataFile& file, bool is_tsv);

}  // namespace reins
