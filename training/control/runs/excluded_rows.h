// Ties row numbers to the data that they refer to, and passes data.exclude_rows on to a fork.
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

// For a run that continues after `step` of the manifest `before`. Records in the plan's `data` the step since
// which the rows have had their current numbers, unless they always have.
void record_renumbering(Json& data, const Json& before, int step);

// Gives a fork's settings the parent's current list. The checkpoint may be older than that list: a fork's
// first checkpoint is a copy of its own parent's.
void inherit_excluded_rows(Json& document, const Json& parent_config);
// Adds rows of the parent's data to the list.
void add_excluded_rows(Json& document, const RunFolder& parent, const std::vector<int64_t>& rows);

}  // namespace reins
