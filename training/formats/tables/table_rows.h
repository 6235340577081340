// Reads the rows of a CSV or TSV file.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// Every cell is in `columns`. Opening reads the whole file once, for the kind of each column.
RowPass open_csv(DataFile& file);
RowPass open_tsv(DataFile& file);

}  // namespace reins
