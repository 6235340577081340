// The only writer of a run's record files.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "base/problem.h"
#include "schema/run/run_folder.h"

namespace reins {

// In bytes, by stream name. Older checkpoints have no size for the events.
using RecordSizes = std::map<std::string, int64_t>;

class RecordLog {
public:
    // Called once `lines` are in the file, at `offset`.
    using OnAppend = std::function<void(Stream stream, int64_t offset, std::string_view lines)>;

    explicit RecordLog(const RunFolder& run, OnAppend on_append = {});

    // Appends complete lines. If the write fails, none of them is kept.
    void append(Stream stream, std::string_view lines);
    // Flushes all streams to disk, and returns their sizes.
    RecordSizes sync();

private:
    const RunFolder& run_;
    OnAppend on_append_;
    std::array<Descriptor, kStreams.size()> files_;
};

// Moves the metrics and samples past the `kept` sizes into a new folder under overtaken/, and warns of an
// incomplete line. Returns that folder, or an empty path if there was nothing to move.
fs::path set_aside_later_records(const RunFolder& run, const RecordSizes& kept,
                                 std::vector<Problem>& warnings);
// The same for an incomplete last event, so that the next event does not continue its line.
void set_aside_incomplete_event(const RunFolder& run, std::vector<Problem>& warnings);

// Copies the records that `from` had at its checkpoint of `step` into a new run.
void copy_records(const RunFolder& from, int step, const RecordSizes& sizes, const RunFolder& to);

}  // namespace reins
