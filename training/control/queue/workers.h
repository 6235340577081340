// The queue workers: processes that start entries when their turn comes. Each `queue add` starts one, so that
// its runs inherit its environment and no secret is written to disk. A worker exits when none of its entries
// is waiting.
#pragma once

#include "control/queue/entries.h"

namespace reins {

// What an entry stores of the environment.
Json storable_environment();

// A worker locks the byte at its batch's number. POSIX releases that lock when the process closes any
// descriptor of the file, so a process may have at most one of these objects.
class QueueWorkers {
public:
    QueueWorkers();

    // 0 for a worker in another container; empty if the batch has no worker.
    std::optional<int> pid(int64_t batch) const;
    // Starts a worker for each batch that waits here and has none, and returns how many. Requires the queue's
    // lock.
    int start_missing(const std::vector<QueueEntry>& entries) const;
    // Acts as this batch's worker, unless it has one. Returns when none of its entries is waiting.
    void run_worker(int64_t batch) const;

private:
    Descriptor locks_;
};

}  // namespace reins
