// Runs that start from the result of another run, their parent, which is still queued or training.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/preflight/preflight.h"
#include "control/queue/entries.h"
#include "schema/replies/picker_replies.h"

namespace reins {

struct LinkedConfig {
    Json config;  // a model that names an entry whose result is ready has that run's folder instead
    std::vector<ParentRun> parents;  // those that it must wait for
    // For preflight: `config` with each of those models named by its key in `pending`.
    Json to_check;
    std::map<std::string, PendingModel> pending;
    std::vector<Problem> problems;
};

// Finds the models that name a queue entry, as NAME or queue:NAME, or a live run. @STEP or @best may follow.
LinkedConfig link_parents(Json config, const std::vector<QueueEntry>& entries);
// For a run that starts now. Adds to `warnings`, and throws InputError if it names an unfinished entry.
Json with_finished_parents(const Json& config, std::vector<Problem>& warnings);

// Both are empty if every parent's result is ready.
struct ParentsState {
    std::string waits_for;  // "sft to finish"
    std::string failure;    // why the entry can never start
};
ParentsState state_of_parents(const QueueEntry& entry, const std::vector<QueueEntry>& entries);

// Records the runs of the parents that have started, so that removing their entries no longer matters.
// Returns whether `entry` changed.
bool record_started_parents(QueueEntry& entry, const std::vector<QueueEntry>& entries);
// Does that for all entries, and fails each one that can never start. Requires the queue's lock.
void update_children(std::vector<QueueEntry>& entries);
// Each has the runs of its parents that have started. Needs no lock.
std::vector<QueueEntry> waiting_entries();

// `config` with each parent's run in place of its name. Every parent must have been recorded.
Json with_parent_runs(Json config, const std::vector<ParentRun>& parents);

// The waiting entries and the live runs, each with what a model setting calls it in place of a folder.
std::vector<FinishedRun> describe_pending_runs();

}  // namespace reins
