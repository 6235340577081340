// One rank's shard of a checkpoint, and a snapshot of it that training cannot change.
#pragma once

#include "assets/checkpoints/checkpoint.h"

namespace reins {

struct ShardContents {
    std::vector<Slice> slices;
    // As in CheckpointShard.
    std::map<std::string, std::vector<int64_t>> shapes;
    Json state;

    int64_t bytes() const;
};

// Copies the slices to host memory, which is returned to the system when the last slice is destroyed. Empty
// if the memory cannot be allocated.
std::optional<ShardContents> snapshot_of(const ShardContents& contents);

// Writes into the checkpoint that the supervisor has begun.
CheckpointShard write_checkpoint_shard(const RunFolder& run, int rank, const ShardContents& contents);

}  // namespace reins
