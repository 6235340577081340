#include "app/preflight/check_report.h"

#include "app/backend/reply_fields.h"

namespace reins::app {
namespace {

int64_t count_at(const Json& object, const std::string& key) {
    return number_at(object, key).value_or(0);
}

MemoryFigures read_memory_figures(const Json& memory) {
    MemoryFigures figures{count_at(memory, "per_rank_bytes"), number_at(memory, "usable_bytes")};
    for (size_t i = 0; i < kMemoryParts.size(); ++i)
        figures.parts.at(i) = count_at(part_at(memory, "parts"), kMemoryParts.at(i));
    for (const Json& way : part_at(memory, "fits"))
        figures.ways.push_back({text_at(way, "label"), part_at(way, "set"), count_at(way, "per_rank_bytes")});
    return figures;
}

DataPreview read_data_preview(const Json& preview) {
    DataPreview read{.row_count = count_at(preview, "row_count"),
                     .limit = number_at(preview, "limit"),
                     .cut = count_at(preview, "cut"),
                     .left_out = count_at(preview, "left_out"),
                     .bin_width = std::max<int64_t>(1, count_at(preview, "histogram.width"))};
    for (const Json& row : part_at(preview, "rows")) {
        read.rows.push_back({text_at(row, "prompt"), count_at(row, "tokens")});
        for (const Json& response : part_at(row, "responses"))
            read.rows.back().responses << QString::fromStdString(response);
    }
    for (const Json& count : part_at(preview, "histogram.counts")) read.bins.push_back(count);
    return read;
}

}  // namespace

CheckReport read_check_report(const Json& answer) {
    CheckReport report;
    if (const Json& batch = part_at(answer, "batch"); batch.is_object()) {
        report.batch = {count_at(batch, "samples_per_step"), count_at(batch, "samples_per_rank"),
                        count_at(batch, "samples_per_update"), number_at(batch, "accumulation")};
    }
    if (count_at(answer, "memory.per_rank_bytes") > 0)
        report.memory = read_memory_figures(answer.at("memory"));
    if (const Json& disk = part_at(answer, "disk"); disk.is_object()) {
        report.disk = {count_at(disk, "checkpoints_bytes"), count_at(disk, "samples_bytes"),
                       number_at(disk, "free_bytes")};
    }
    if (const Json& preview = part_at(answer, "preview"); preview.is_object())
        report.preview = read_data_preview(preview);
    return report;
}

}  // namespace reins::app
