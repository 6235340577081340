// Per-step statistics for plots. Each function returns at most `bins` points; 0
// means no limit.
#pragma once

#include "analysis/index/sample_index.h"

namespace reins::index {

// `matching` is a subset of `all`.
MatchRateReply fraction_by_step(const Catalog& catalog, const SampleNumbers& matching,
                                const SampleNumbers& all, int64_t bins);

// The distribution of the run's measure.
DistributionReply distribution_by_step(const Catalog& catalog, const SampleNumbers& samples, int64_t bins,
                                       int64_t levels);

// The mean of each metric for each value of a column, or for each pass. Empty `metrics` means all. Throws
// InputError if the column has too many values.
SplitsReply means_by_value(const SampleIndex& index, const SampleNumbers& samples, const std::string& column,
                           const std::vector<std::string>& metrics, int64_t bins);

}  // namespace reins::index
