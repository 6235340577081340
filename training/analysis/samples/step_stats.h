// Figures by step, for plots. Each gives its part of a reply, with at most `bins` points; 0 sets no limit.
#pragma once

#include "analysis/index/sample_index.h"

namespace reins::index {

// `matching` are some of `all`.
Json share_by_step(const Catalog& catalog, const SampleNumbers& matching, const SampleNumbers& all,
                   int64_t bins);

// Of the run's measure.
Json distribution_by_step(const Catalog& catalog, const SampleNumbers& samples, int64_t bins, int64_t levels);

// For each value of a column, or each pass, the means under their metrics' names. No `metrics` means all.
// Throws InputError if the column has too many values.
Json means_by_value(const SampleIndex& index, const SampleNumbers& samples, const std::string& column,
                    const std::vector<std::string>& metrics, int64_t bins);

}  // namespace reins::index
