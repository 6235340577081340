// Builds what the service sends for a sample and for the run's "facts".
#pragma once

#include "analysis/index/sample_index.h"

namespace reins::index {

// The record without its tokens, plus its RowFields. Truncates each string to `max_chars` characters;
// 0 means no limit. With a limit, an episode has its transcript as `response`, and no turns.
Json sample_row(const SampleIndex& index, SampleNumber sample, size_t max_chars);

SampleFacts run_facts(SampleIndex& index, bool is_indexing);
// Numbers first, in ascending order, then strings.
std::vector<std::string> ordered_values(const ColumnSummary& column);

}  // namespace reins::index
