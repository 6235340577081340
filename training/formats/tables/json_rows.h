// Reads rows that are JSON objects: one per line, or all in one array.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// Every field is in `columns`; the prompt is not selected yet.
RowScanner open_json_lines(DataFile& file);
// Likewise for a .json file: an array, or JSON Lines, which `datasets` saves with the same extension.
RowScanner open_json(DataFile& file);

// Fills in the row's `columns`, or its `error`.
void parse_json_row(const std::string& text, Row& row);

}  // namespace reins
