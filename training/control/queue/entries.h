// The queue's entries on disk, one file each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"
#include "schema/replies/queue_reply.h"

namespace reins {

inline constexpr int kQueueFormat = 1;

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
    std::string error;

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
