// The one writer of a run's record files.
#pragma once

#include <array>
#include <map>

#include "contract/run_folder.h"

namespace reins {

class RecordLog {
public:
    explicit RecordLog(const RunFolder& run);

    // Whole lines. If the write fails, none of them stays.
    void append(Stream stream, std::string_view lines);
    // Flushes metrics and samples to disk, and returns their sizes by stream name.
    std::map<std::string, int64_t> sync();

private:
    const RunFolder& run_;
    std::array<Descriptor, kStreams.size()> files_;
};

// Before a resume: moves metrics and samples past these sizes, and a torn last event, into a new folder under
// overtaken/. Returns that folder, or an empty path if there was nothing to move.
fs::path set_aside_overtaken(const RunFolder& run, const std::map<std::string, int64_t>& kept_bytes);

}  // namespace reins
