// Reads plain text, with one prompt per line.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// Each line goes in `prompt`.
RowScanner open_plain_text(DataFile& file);

}  // namespace reins
