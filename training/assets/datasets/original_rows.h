// Reads rows of a run's training data again, as they are in its files.
#pragma once

#include <cstdint>
#include <functional>
#include <set>

#include "schema/run/run_folder.h"

namespace reins {

// Visits each of `rows` with all its columns, in the data's order. A line of plain text gets the column that
// the run's algorithm reads. Throws InputError, before any visit, if the data has changed since the run read
// it.
void visit_original_rows(const RunFolder& run, const std::set<int64_t>& rows,
                         const std::function<void(const Json&)>& visit);

}  // namespace reins
