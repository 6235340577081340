// Reads rows that are JSON objects: one a line, or all in one array.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// Every field is in `columns`; the prompt is not picked yet.
RowPass open_json_lines(DataFile& file);
// The same for an array, or for JSON Lines, which the `datasets` library saves under the same ending.
RowPass open_json(DataFile& file);

// Fills the row's columns, or its fault.
void parse_json_row(const std::string& text, Row& row);

}  // namespace reins
