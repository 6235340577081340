// Samples as CSV in which text stays text when a spreadsheet opens it.
#pragma once

#include "analysis/index/chunk.h"

namespace reins::index {

// The byte-order mark, without which Excel reads no UTF-8, and the line of titles.
std::string csv_head(const Summary& summary);
// Of a sample_row().
std::string csv_line(const Summary& summary, const Json& row);

}  // namespace reins::index
