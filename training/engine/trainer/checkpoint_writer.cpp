#include "engine/trainer/checkpoint_writer.h"

#include <pthread.h>

#include "base/hardware/host_memory.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// The machine's other ranks take theirs at the same moment. As much again is left for training and for the
// pages that wait for the disk.
bool has_room_for_snapshot(int64_t bytes, int local_ranks) {
    return 2 * bytes * local_ranks <= free_host_memory();
}

}  // namespace

void CheckpointWriter::save(const Order& order, const PartContents& contents) {
    wait();
    const Launch& launch = link_.launch();
    std::optional<PartContents> snapshot;
    if (order.in_background && has_room_for_snapshot(contents.bytes(), launch.local_ranks))
        snapshot = snapshot_of(contents);
    if (!snapshot) return link_.send("saved", write_part(link_.run(), launch.rank, contents));
    link_.send("saving", nullptr);
    thread_ =
        std::jthread([this](PartContents own) { write_in_background(std::move(own)); }, std::move(*snapshot));
    ::pthread_setname_np(thread_.native_handle(), "checkpoint");
}

void CheckpointWriter::wait() {
    if (thread_.joinable()) thread_.join();
}

void CheckpointWriter::write_in_background(PartContents snapshot) {
    using Clock = std::chrono::steady_clock;
    pulse::divert_ticks([this, told = Clock::now()]() mutable {
        if (Clock::now() - told < std::chrono::milliseconds(100)) return;
        told = Clock::now();
        link_.send("saving", nullptr);
    });
    try {
        const CheckpointPart part = write_part(link_.run(), link_.launch().rank, snapshot);
        snapshot = {};  // the next save may follow at once, and asks what memory is free
        link_.send("saved", part);
    } catch (const std::exception& error) {
        link_.fail({.phase = "checkpoint", .text = error.what()}, error.what());
        std::_Exit(1);
    }
}

}  // namespace reins
