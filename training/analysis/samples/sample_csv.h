// Writes samples as CSV, escaped so that a spreadsheet keeps text as text.
#pragma once

#include "analysis/index/chunk.h"

namespace reins::index {

// The byte-order mark, which Excel needs to detect UTF-8, and the header line.
std::string csv_header(const Summary& summary);
// `row` comes from sample_row().
std::string csv_line(const Summary& summary, const Json& row);

}  // namespace reins::index
