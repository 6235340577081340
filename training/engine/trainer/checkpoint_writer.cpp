#include "engine/trainer/checkpoint_writer.h"

#include <pthread.h>

#include "base/hardware/host_memory.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// The node's other ranks take their snapshots at the same time. The factor 2 leaves memory for training and
// for dirty pages in the page cache.
bool has_memory_for_snapshot(int64_t bytes, int local_ranks) {
    return 2 * bytes * local_ranks <= free_host_memory();
}

}  // namespace

void CheckpointWriter::save(const RankCommand& command, const ShardContents& contents) {
    wait();
    const Launch& launch = link_.launch();
    std::optional<ShardContents> snapshot;
    if (command.in_background && has_memory_for_snapshot(contents.bytes(), launch.local_ranks))
        snapshot = snapshot_of(contents);
    if (!snapshot) return link_.send(write_checkpoint_shard(link_.run(), launch.rank, contents));
    link_.send(SaveProgress{});
    thread_ = std::jthread([this](ShardContents copy) { write_in_background(std::move(copy)); },
                           std::move(*snapshot));
    ::pthread_setname_np(thread_.native_handle(), "checkpoint");
}

void CheckpointWriter::wait() {
    if (thread_.joinable()) thread_.join();
}

void CheckpointWriter::write_in_background(ShardContents snapshot) {
    using Clock = std::chrono::steady_clock;
    heartbeat::divert_ticks([this, last_sent = Clock::now()]() mutable {
        if (Clock::now() - last_sent < std::chrono::milliseconds(100)) return;
        last_sent = Clock::now();
        link_.send(SaveProgress{});
    });
    try {
        const CheckpointShard shard = write_checkpoint_shard(link_.run(), link_.launch().rank, snapshot);
        snapshot = {};  // the next save may follow immediately, and checks the free memory
        link_.send(shard);
    } catch (const std::exception& error) {
        link_.fail({.phase = "checkpoint", .text = error.what()}, error.what());
        std::_Exit(1);
    }
}

}  // namespace reins
