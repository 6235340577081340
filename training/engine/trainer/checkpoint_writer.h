// Writes this rank's checkpoint shard, in the background if host memory allows, and reports it to the
// supervisor.
#pragma once

#include <thread>

#include "assets/checkpoints/shard_contents.h"
#include "engine/trainer/supervisor_link.h"

namespace reins {

class CheckpointWriter {
public:
    explicit CheckpointWriter(SupervisorLink& link) : link_(link) {}

    // The tensors may change as soon as this returns. If a background write fails later, the process exits.
    void save(const RankCommand& command, const ShardContents& contents);
    void wait();

private:
    void write_in_background(ShardContents snapshot);

    SupervisorLink& link_;
    std::jthread thread_;
};

}  // namespace reins
