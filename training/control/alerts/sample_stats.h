// The metrics that come from a step's sample records. Once they are stored, alerts need no sample again.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "schema/records/records.h"

namespace reins {

// A line of samples.jsonl, without its tokens. Empty if it is damaged.
std::optional<SampleRecord> read_sample_head(std::string_view line);

// The share of a text's runs of 8 bytes that also stand among the 400 bytes before them. Bytes serve every
// script, and the short memory keeps a long text from scoring higher for its length alone.
double repeated_share(std::string_view text);

// Adds those of response/repetition, group/solved, spread/<reward> and the held-out sets' reward/stderr that
// apply and that `metrics` lacks.
void add_sample_figures(const std::vector<SampleRecord>& samples, Json& metrics);
// The same from whole lines.
void add_sample_figures(std::string_view lines, Json& metrics);
bool has_sample_figures(const Json& metrics);

}  // namespace reins
