// The estimates in the output of `reins check --json`. A part is absent if it is unknown.
#pragma once

#include <QStringList>
#include <array>
#include <optional>
#include <vector>

#include "base/json/json.h"

namespace reins::app {

struct ReportedBatch {
    int64_t per_step = 0;
    int64_t per_rank = 0;
    int64_t per_update = 0;
    std::optional<int64_t> accumulation;
};

struct MemorySuggestion {
    QString label;
    Json changes;  // by dotted key
    int64_t bytes = 0;

    bool operator==(const MemorySuggestion&) const = default;
};

inline constexpr std::array kMemoryParts = {"weights",  "optimizer", "activations",
                                            "kv_cache", "logits",    "other"};

struct ReportedMemory {
    int64_t bytes = 0;
    std::optional<int64_t> available;
    std::array<int64_t, kMemoryParts.size()> parts{};
    std::vector<MemorySuggestion> suggestions;

    bool is_over() const { return available && bytes > *available; }
    bool operator==(const ReportedMemory&) const = default;
};

struct ReportedDisk {
    int64_t checkpoints = 0;
    int64_t samples = 0;
    std::optional<int64_t> free;
};

struct PreviewRow {
    QString prompt;
    int64_t tokens = 0;
    QStringList responses;

    bool operator==(const PreviewRow&) const = default;
};

struct DataPreview {
    std::vector<PreviewRow> rows;
    int64_t row_count = 0;
    std::optional<int64_t> limit;
    int64_t truncated = 0;
    int64_t dropped = 0;
    int64_t bin_width = 1;
    std::vector<int64_t> bins;  // bin i counts lengths, before truncation, starting at i × bin_width

    bool operator==(const DataPreview&) const = default;
};

struct CheckReport {
    std::optional<ReportedBatch> batch;
    std::optional<ReportedMemory> memory;
    std::optional<ReportedDisk> disk;
    std::optional<DataPreview> preview;
};

CheckReport read_check_report(const Json& output);

}  // namespace reins::app
