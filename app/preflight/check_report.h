// The figures in an answer of `reins check --json`. Each part is absent where it cannot be known.
#pragma once

#include <QStringList>
#include <array>
#include <optional>
#include <vector>

#include "base/json/json.h"

namespace reins::app {

struct BatchFigures {
    int64_t per_step = 0;
    int64_t per_rank = 0;
    int64_t per_update = 0;
    std::optional<int64_t> accumulation;
};

struct WayToFit {
    QString label;
    Json changes;  // by dotted key
    int64_t bytes = 0;

    bool operator==(const WayToFit&) const = default;
};

inline constexpr std::array kMemoryParts = {"weights",  "optimizer", "activations",
                                            "kv_cache", "logits",    "other"};

struct MemoryFigures {
    int64_t bytes = 0;
    std::optional<int64_t> available;
    std::array<int64_t, kMemoryParts.size()> parts{};
    std::vector<WayToFit> ways;

    bool is_over() const { return available && bytes > *available; }
    bool operator==(const MemoryFigures&) const = default;
};

struct DiskFigures {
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
    int64_t cut = 0;
    int64_t left_out = 0;
    int64_t bin_width = 1;
    std::vector<int64_t> bins;  // bin i counts the uncut lengths from i × bin_width

    bool operator==(const DataPreview&) const = default;
};

struct CheckReport {
    std::optional<BatchFigures> batch;
    std::optional<MemoryFigures> memory;
    std::optional<DiskFigures> disk;
    std::optional<DataPreview> preview;
};

CheckReport read_check_report(const Json& answer);

}  // namespace reins::app
