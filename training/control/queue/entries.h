// The queue's entries on disk, one file each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"
#include "schema/replies/queue_reply.h"
#include "schema/run/run_plan.h"

namespace reins {

// Only an entry with parents has format 2, which keeps an older Reins from starting it too early.
inline constexpr int kQueueFormat = 2;

// The devices that an entry waits for, as resolved when it was added.
struct DeviceNeeds {
    std::string type;  // "cpu" or "cuda"
    int ranks = 0;
    int cores = 0;
    int machine_cores = 0;
    std::vector<std::string> visible_gpus;  // GPU identities, indexed by the entry's device ids
    std::vector<int> gpu_ids;               // the candidates, of which it takes `ranks`
    int64_t gpu_bytes = 0;                  // needed on each GPU
};

// A queued or live run whose result an entry uses as a model.
struct ParentRun {
    std::string model;  // the value in the entry's configuration, such as "sft@best"
    std::string name;
    std::string step;    // a number, "best", or empty for the last checkpoint
    std::string entry;   // its id; empty if the model names a live run
    std::string run;     // its folder, once it has started
    double created = 0;  // from that run's manifest, to tell it from a later run in the same folder
};

std::string to_string(EntryState state);

struct QueueEntry {
    std::string id;  // its file's name, without the extension
    std::string name;
    int64_t place = 0;  // the position in the queue; lower starts earlier
    int64_t batch = 0;  // shared by the entries that were added together, which have one queue worker
    double added = 0;
    std::string host;
    Json config;
    // For a sweep: each file's copy, and the hash of each module on PYTHONPATH.
    std::map<std::string, std::string> snapshots;
    std::string working_folder;
    Json environment;  // the variables that are not secret; null for one that was unset
    DeviceNeeds needs;
    EntryState state = EntryState::Waiting;
    std::string run;
    double run_created = 0;
    std::string error;
    std::string sweep;  // the sweep's name, which differs for each launch; empty for a single run
    std::vector<ParentRun> parents;
    // As preflight found them when the entry was added. A sweep keeps these commits of its hub models.
    PlannedModels models;
    std::string chat_template;  // empty if it uses its model's

    bool waits_here() const;
};

fs::path queue_folder();
// Hold it from reading the entries until a change is written. The folder must exist.
Descriptor lock_queue();

// In queue order. A file that is damaged or of a newer format reads as a failed entry, and is left unchanged.
std::vector<QueueEntry> read_entries();
void write_entry(const QueueEntry& entry);
void delete_entry(const QueueEntry& entry);

// Empty if the entry was removed or is no longer waiting.
std::optional<QueueEntry> waiting_entry(const std::string& id);
// Takes the queue's lock. Does nothing if the entry is no longer waiting.
void fail_entry(const std::string& id, const std::string& error);

}  // namespace reins
