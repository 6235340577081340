// The one writer of a run's record files.
#pragma once

#include <array>
#include <map>

#include "base/problem.h"
#include "schema/run/run_folder.h"

namespace reins {

// In bytes, by stream name. Older checkpoints lack the events'.
using RecordSizes = std::map<std::string, int64_t>;

class RecordLog {
public:
    explicit RecordLog(const RunFolder& run);

    // Whole lines. If the write fails, none of them stays.
    void append(Stream stream, std::string_view lines);
    // Flushes all of them to disk.
    RecordSizes sync();

private:
    const RunFolder& run_;
    std::array<Descriptor, kStreams.size()> files_;
};

// Moves metrics and samples past these sizes into a new folder under overtaken/, and warns of a torn line.
// Returns that folder, or an empty path if there was nothing to move.
fs::path set_aside_overtaken(const RunFolder& run, const RecordSizes& kept, std::vector<Problem>& warnings);
// The same for a torn last event, so that the next does not join it.
void set_aside_torn_event(const RunFolder& run, std::vector<Problem>& warnings);

// Gives a new run the records that `from` had at its checkpoint of `step`.
void copy_records(const RunFolder& from, int step, const RecordSizes& sizes, const RunFolder& to);

}  // namespace reins
