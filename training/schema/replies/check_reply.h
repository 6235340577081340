// The reply of `reins check --json`: problems, batch sizes, memory, disk space and the first rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/problem.h"
#include "schema/ranks/token_budget.h"
#include "schema/replies/reply.h"

namespace reins {

// A pair counts as one sample. Per-rank values are those of the busiest rank.
struct BatchSummary {
    int64_t samples_per_step = 0;
    int64_t samples_per_rank = 0;
    int64_t samples_per_update = 0;
    int64_t updates_per_step = 0;
    int64_t samples_per_pass = 0;  // the micro-batch size; with batch.micro on auto, for the longest samples
    int64_t accumulation = 0;      // micro-batches per update
    std::string text;
};

// Bytes, at a rank's peak.
struct MemoryParts {
    int64_t weights = 0;
    int64_t optimizer = 0;    // float32 master weights, gradients and moments
    int64_t activations = 0;  // beyond the memory that the KV cache frees after generation
    int64_t kv_cache = 0;
    int64_t logits = 0;
    int64_t other = 0;
    // The total peak of each of the two phases, which reuse the same memory. 0 if the run never generates.
    int64_t generation_peak = 0;
    int64_t update_peak = 0;

    int64_t total() const { return weights + optimizer + activations + kv_cache + logits + other; }
    bool operator==(const MemoryParts&) const = default;
};

// A change of settings that saves memory.
struct MemoryFit {
    std::string label;
    Json changes;  // by dotted key
    int64_t per_rank_bytes = 0;
    bool operator==(const MemoryFit&) const = default;
};

struct MemoryEstimate {
    MemoryParts parts;
    int64_t available_bytes = 0;
    int64_t usable_bytes = 0;     // the available bytes without the GPU's safety margin
    std::vector<MemoryFit> fits;  // the least costly first
    bool assumes_limits = false;  // no row was tokenized, so each is assumed to have the maximum length
    int64_t per_rank_bytes = 0;   // the sum of the parts

    bool is_over() const { return usable_bytes > 0 && per_rank_bytes > usable_bytes; }
    bool operator==(const MemoryEstimate&) const = default;
};

struct DiskEstimate {
    int64_t checkpoints_bytes = 0;
    int64_t samples_bytes = 0;
    std::optional<int64_t> free_bytes;
};

struct Histogram {
    int64_t width = 1;  // bin i starts at length i × width
    std::vector<int64_t> counts;
    // These two are not part of the JSON.
    double mean = 0;
    int64_t longest = 0;

    bool operator==(const Histogram&) const = default;
};

// A summary of the training data.
struct Preview {
    static constexpr size_t kRows = 5;
    struct Row {
        std::string prompt;
        int64_t tokens = 0;  // of the prompt, or of an example's longest text
        std::vector<std::string> responses;
        bool operator==(const Row&) const = default;
    };

    std::vector<Row> rows;  // the first usable rows
    int64_t row_count = 0;
    int limit = 0;
    int64_t truncated = 0;
    int64_t skipped = 0;
    Histogram lengths;  // before truncation
    bool operator==(const Preview&) const = default;
};

// Each estimate is empty if it cannot be computed.
struct CheckReply {
    bool ok = false;
    std::vector<Problem> problems;
    std::optional<BatchSummary> batch;
    std::optional<MemoryEstimate> memory;
    std::optional<TokenBudget> plan;
    std::optional<DiskEstimate> disk;
    std::optional<Preview> preview;
    std::vector<std::string> sweep;      // the names of a sweep's runs; the estimates are for the first
    std::vector<std::string> waits_for;  // unfinished runs that it starts from, so it can only be queued
};
REINS_REPLY(CheckReply);

}  // namespace reins
