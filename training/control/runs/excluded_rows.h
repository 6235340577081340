// Ties data.exclude_rows to the data that its numbers refer to, and passes the list on to a fork.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "schema/run/run_folder.h"

namespace reins {

// The value of data.exclude_rows_of for `train`, the training data's entry in a plan or a manifest. It has
// the row count too, since a setting such as data.header renumbers the rows of the same bytes.
std::string rows_fingerprint(const Json& train);
// For the data that the run trains on now.
std::string rows_fingerprint(const RunFolder& run);

// Gives a fork's settings the parent's current list. The checkpoint may be older than that list: a fork's
// first checkpoint is a copy of its own parent's.
void inherit_excluded_rows(Json& document, const Json& parent_config);
// Adds rows of the parent's data to the list.
void add_excluded_rows(Json& document, const RunFolder& parent, const std::vector<int64_t>& rows);

}  // namespace reins
