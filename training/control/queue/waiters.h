// The processes that wait for entries' turns. Each `queue add` leaves one, so that its runs get its
// environment with no secret on the disk. It ends when none of its entries waits.
#pragma once

#include "control/queue/entries.h"

namespace reins {

// What an entry stores of the environment.
Json storable_environment();

// A waiter locks the byte of its batch's number. That lock goes when its process closes any descriptor of the
// file, so a process has one of these at most.
class Waiters {
public:
    Waiters();

    // 0 for one in another container; empty if there is none.
    std::optional<int> pid(int64_t batch) const;
    // Starts one for each batch that waits here and has none, and returns how many. Hold the queue's lock.
    int start_missing(const std::vector<QueueEntry>& entries) const;
    // Is the waiter of this batch, unless it has one, and returns when nothing of it waits.
    void wait_for(int64_t batch) const;

private:
    Descriptor locks_;
};

}  // namespace reins
