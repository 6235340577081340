// Builds the JSON that the service sends for a sample and for the run's "facts".
#pragma once

#include "analysis/index/sample_index.h"

namespace reins::index {

// The record without its tokens, plus a few derived fields. Truncates each string to `max_chars` characters;
// 0 means no limit.
Json sample_row(const SampleIndex& index, SampleNumber sample, size_t max_chars);

Json run_facts(SampleIndex& index, bool is_indexing);
const char* measure_name(Measure measure);
// Numbers first, in ascending order, then strings.
std::vector<std::string> ordered_values(const ColumnSummary& column);

}  // namespace reins::index
