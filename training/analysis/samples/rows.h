// Samples and the run's facts as the service sends them.
#pragma once

#include "analysis/index/sample_index.h"

namespace reins::index {

// The record without its tokens, and with a few fields more. Each text has at most `cut` characters, unless
// it is 0.
Json sample_row(const SampleIndex& index, SampleNumber sample, size_t cut);

Json run_facts(SampleIndex& index, bool is_indexing);
const char* measure_name(Measure measure);
// Numbers first and in order, then texts.
std::vector<std::string> ordered_values(const ColumnSummary& column);

}  // namespace reins::index
