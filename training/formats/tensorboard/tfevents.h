// TensorBoard's event files: Event messages in protobuf's encoding, each framed as a TFRecord.
#pragma once

#include <cstdint>
#include <istream>
#include <optional>
#include <string>
#include <vector>

namespace reins::tfevents {

// Each returns a whole record. Times are seconds since 1970.
std::string file_version(double time);
// Makes a TensorBoard that is already reading drop what it has of `step` and later.
std::string session_start(double time, int64_t step);
std::string scalars(double time, int64_t step, const std::vector<std::pair<std::string, double>>& values);

struct Record {
    int64_t step = 0;
    bool has_scalars = false;
};

// Of a file that the functions above wrote. Empty at the end, and at a record that is torn or damaged.
std::optional<Record> read_record(std::istream& file);

}  // namespace reins::tfevents
