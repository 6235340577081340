// Writes this rank's checkpoint shard, in the background if host memory allows, and reports it to the
// supervisor.
#pragma once

#include <thread>

#include "assets/checkpoints/part_contents.h"
#include "engine/trainer/supervisor_link.h"

namespace reins {

class CheckpointWriter {
public:
    explicit CheckpointWriter(SupervisorLink& link) : link_(link) {}

    // Once it returns, the tensors may change. A write that fails later ends the process.
    void save(const Order& order, const PartContents& contents);
    void wait();

private:
    void write_in_background(PartContents snapshot);

    SupervisorLink& link_;
    std::jthread thread_;
};

}  // namespace reins
