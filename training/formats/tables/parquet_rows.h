// Reads Parquet and Arrow files through reins-parquet, which keeps Arrow and its crashes out of this process.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// Every field is in `columns`.
RowScanner open_parquet(DataFile& file);
RowScanner open_arrow(DataFile& file);

}  // namespace reins
