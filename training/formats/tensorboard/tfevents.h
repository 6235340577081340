// TensorBoard's event files: Event messages in protobuf's encoding, each framed as a TFRecord.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <vector>

namespace reins::tfevents {

// Each returns a complete record. Times are seconds since 1970.
std::string file_version(double time);
// Makes a running TensorBoard discard its data from `step` on.
std::string session_start(double time, int64_t step);
std::string scalars(double time, int64_t step, const std::vector<std::pair<std::string, double>>& values);

struct Record {
    int64_t step = 0;
    bool has_scalars = false;
};

// Reads a record that the functions above wrote. Returns nullopt at the end, and at a partial or damaged
// record.
std::optional<Record> read_record(std::istream& file);

}  // namespace reins::tfevents
