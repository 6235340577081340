// Reads JSON Lines: one object a line.
#pragma once

#include <vector>

#include "data/rows.h"

namespace reins {

// Every field is in `columns`; the prompt is not picked yet.
std::vector<Row> read_json_lines(const fs::path& file);

}  // namespace reins
