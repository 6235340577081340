#include "app/preflight/check_report.h"

#include "app/backend/reply_fields.h"

namespace reins::app {
namespace {

int64_t count_at(const Json& object, const std::string& key) {
    return number_at(object, key).value_or(0);
}

ReportedMemory read_reported_memory(const Json& memory) {
    ReportedMemory estimate{count_at(memory, "per_rank_bytes"), number_at(memory, "usable_bytes")};
    for (size_t i = 0; i < kMemoryParts.size(); ++i)
        estimate.parts.at(i) = count_at(json_at(memory, "parts"), kMemoryParts.at(i));
    for (const Json& suggestion : json_at(memory, "fits"))
        estimate.suggestions.push_back({string_at(suggestion, "label"), json_at(suggestion, "set"),
                                        count_at(suggestion, "per_rank_bytes")});
    return estimate;
}

DataPreview read_data_preview(const Json& preview) {
    DataPreview read{.row_count = count_at(preview, "row_count"),
                     .limit = number_at(preview, "limit"),
                     .truncated = count_at(preview, "cut"),
                     .dropped = count_at(preview, "left_out"),
                     .bin_width = std::max<int64_t>(1, count_at(preview, "histogram.width"))};
    for (const Json& row : json_at(preview, "rows")) {
        read.rows.push_back({string_at(row, "prompt"), count_at(row, "tokens")});
        for (const Json& response : json_at(row, "responses"))
            read.rows.back().responses << QString::fromStdString(response);
    }
    for (const Json& count : json_at(preview, "histogram.counts")) read.bins.push_back(count);
    return read;
}

}  // namespace

CheckReport read_check_report(const Json& output) {
    CheckReport report;
    if (const Json& batch = json_at(output, "batch"); batch.is_object()) {
        report.batch = {count_at(batch, "samples_per_step"), count_at(batch, "samples_per_rank"),
                        count_at(batch, "samples_per_update"), number_at(batch, "accumulation")};
    }
    if (count_at(output, "memory.per_rank_bytes") > 0)
        report.memory = read_reported_memory(output.at("memory"));
    if (const Json& disk = json_at(output, "disk"); disk.is_object()) {
        report.disk = {count_at(disk, "checkpoints_bytes"), count_at(disk, "samples_bytes"),
                       number_at(disk, "free_bytes")};
    }
    if (const Json& preview = json_at(output, "preview"); preview.is_object())
        report.preview = read_data_preview(preview);
    return report;
}

}  // namespace reins::app
