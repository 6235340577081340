// What preflight tells of a run besides its problems: its batch, memory, disk and first rows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json/json.h"
#include "control/preflight/lengths.h"

namespace reins {

// A pair counts as one sample. A figure for a rank is that of the busiest.
struct BatchFigures {
    int64_t samples_per_step = 0;
    int64_t samples_per_rank = 0;
    int64_t samples_per_update = 0;
    int64_t updates_per_step = 0;
    int64_t samples_per_pass = 0;  // with batch.micro on auto, of the longest samples
    int64_t accumulation = 0;      // passes an update
    std::string text;
};

// Bytes, at a rank's peak.
struct MemoryParts {
    int64_t weights = 0;
    int64_t optimizer = 0;    // float32 masters, gradients and moments
    int64_t activations = 0;  // beyond the room that the cache leaves them once generation is over
    int64_t kv_cache = 0;
    int64_t logits = 0;
    int64_t other = 0;
    // The whole peak of each of the two phases that take turns in the same room. 0 if it never generates.
    int64_t generation_peak = 0;
    int64_t update_peak = 0;

    int64_t total() const { return weights + optimizer + activations + kv_cache + logits + other; }
};

struct MemoryFit {
    std::string label;
    Json changes;  // by dotted key
    int64_t per_rank_bytes = 0;
};

struct MemoryFigures {
    MemoryParts parts;
    int64_t available_bytes = 0;
    int64_t usable_bytes = 0;     // of those, without the share of a GPU that no plan takes
    std::vector<MemoryFit> fits;  // the least costly first
    bool assumes_limits = false;  // no row was tokenized, so each counts as long as it may be
};

struct DiskFigures {
    int64_t checkpoints_bytes = 0;
    int64_t samples_bytes = 0;
    std::optional<int64_t> free_bytes;
};

// Of the training file.
struct Preview {
    static constexpr size_t kRows = 5;
    struct Row {
        std::string prompt;
        int64_t tokens = 0;  // of the prompt, or of an example's longest text
        std::vector<std::string> responses;
    };

    std::vector<Row> rows;  // the first that are used
    int64_t row_count = 0;
    int limit = 0;
    int64_t cut = 0;
    int64_t left_out = 0;
    Lengths uncut;
};

}  // namespace reins
