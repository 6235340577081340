// What one rank adds to a checkpoint, and a snapshot of it that training cannot change.
#pragma once

#include "assets/checkpoints/checkpoint.h"

namespace reins {

struct PartContents {
    std::vector<Slice> slices;
    // As in CheckpointPart.
    std::map<std::string, std::vector<int64_t>> shapes;
    Json state;

    int64_t bytes() const;
};

// A copy whose slices are in host memory, which goes back to the system with the last of them. Empty if the
// system refuses that memory.
std::optional<PartContents> snapshot_of(const PartContents& contents);

// Into the checkpoint that the supervisor has begun.
CheckpointPart write_part(const RunFolder& run, int rank, const PartContents& contents);

}  // namespace reins
