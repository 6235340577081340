// Keeps a sweep's code and data as they were when it was added, so that all of its runs use the same files.
#pragma once

#include "base/problem.h"
#include "control/queue/entries.h"

namespace reins {

// Copies the files that the entry's configuration names, unless its batch has them already.
void take_snapshots(QueueEntry& entry);

// The entry's configuration, in which a file that has changed since is replaced by its copy, with a warning.
Json config_with_snapshots(const QueueEntry& entry, std::vector<Problem>& warnings);

// Deletes the copies of each batch that has no waiting entry. Requires the queue's lock.
void delete_unused_snapshots(const std::vector<QueueEntry>& entries);

}  // namespace reins
