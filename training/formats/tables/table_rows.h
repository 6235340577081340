// Reads the rows of a CSV or TSV file.
#pragma once

#include "formats/tables/data_file.h"
#include "formats/tables/row.h"

namespace reins {

// Every cell is in `columns`. Opening reads the whole file once, to infer each column's type.
RowScanner open_csv(DataFile& file);
RowScanner open_tsv(DataFile& file);

}  // namespace reins
