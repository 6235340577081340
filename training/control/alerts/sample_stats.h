// Metrics computed from a step's sample records. Once they are stored, alerts never reread the samples.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "schema/records/sample_batch.h"
#include "schema/records/step_metrics.h"

namespace reins {

// A line of samples.jsonl, without its tokens. Empty if it is damaged.
std::optional<SampleRecord> read_sample_head(std::string_view line);

// The fraction of a text's 8-byte n-grams that also occur in the preceding 400 bytes. Bytes work for every
// script, and the short window keeps a long text from scoring higher for its length alone.
double repeated_fraction(std::string_view text);

// Adds response/repetition, group/solved, spread/<reward> and the eval sets' reward/stderr, where they apply
// and `metrics` lacks them.
void add_sample_metrics(const std::vector<SampleSummary>& samples, StepMetrics& metrics);
bool has_sample_metrics(const StepMetrics& metrics);

}  // namespace reins
