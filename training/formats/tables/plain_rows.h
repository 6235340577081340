// Reads plain text, with one prompt a line.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// A line is in `prompt`.
RowPass open_plain_text(DataFile& file);

}  // namespace reins
