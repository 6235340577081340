// Reads rows that are JSON objects: one a line, or all in one array.
#pragma once

#include <vector>

#include "data/rows.h"

namespace reins {

// Every field is in `columns`; the prompt is not picked yet.
std::vector<Row> read_json_lines(const fs::path& file);
// The same for an array, or for JSON Lines, which the `datasets` library saves under the same ending.
std::vector<Row> read_json_rows(const fs::path& file);

}  // namespace reins
