// Reads the rows of a Parquet or Arrow file through reins-parquet, which keeps Arrow and its faults out of
// this process.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// Every field is in `columns`.
RowPass open_parquet(DataFile& file);
RowPass open_arrow(DataFile& file);

}  // namespace reins
