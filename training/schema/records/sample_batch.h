// The samples of one rollout or batch, in the form in which a rank reports them.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "schema/records/records.h"

namespace reins {

// What the metrics over a step's samples need of a generated sample.
struct SampleSummary {
    int step = 0;
    bool is_train = true;
    std::string set;
    int group = 0;
    int pass = 0;
    std::string response;  // only of a training sample, and without tool calls and results
    std::optional<double> reward;
    std::vector<std::pair<std::string, std::optional<double>>> rewards;
};

// Empty for a text from the data.
std::optional<SampleSummary> summarize_sample(const SampleRecord& sample);

// The ranks write the lines in parallel, and the supervisor stores them without parsing.
struct SampleBatch {
    std::string lines;  // for samples.jsonl
    std::vector<SampleSummary> summaries;

    void append(const SampleBatch& other);
};

SampleBatch batch_of(const std::vector<SampleRecord>& samples);

}  // namespace reins
