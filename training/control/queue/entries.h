// The queue's entries on disk, a file each.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files/files.h"
#include "base/json/json.h"

namespace reins {

inline constexpr int kQueueFormat = 1;

// What an entry waits for, as it was settled when the entry was added.
struct DeviceNeeds {
    std::string type;  // "cpu" or "cuda"
    int ranks = 0;
    int cores = 0;
    int machine_cores = 0;
    std::vector<std::string> visible_gpus;  // their identities, by the number that the entry knows them under
    std::vector<int> gpu_ids;               // that it may take, `ranks` of them
    int64_t gpu_bytes = 0;                  // on each
};

enum class EntryState { Waiting, Started, Failed };
std::string to_string(EntryState state);

struct QueueEntry {
    std::string id;  // its file's name, without the ending
    std::string name;
    int64_t place = 0;  // a lower one starts earlier
    int64_t batch = 0;  // shared by the entries that were added together, which have one waiter
    double added = 0;
    std::string host;
    Json config;
    std::map<std::string, std::string>
        snapshots;  // of a sweep: by file its copy, or by module on PYTHONPATH its hash
    std::string working_folder;
    Json environment;  // the variables that are no secrets; null for one that was unset
    DeviceNeeds needs;
    EntryState state = EntryState::Waiting;
    std::string run;
    std::string error;

    bool waits_here() const;
};

fs::path queue_folder();
// Held from reading the entries to changing one. The folder must exist.
Descriptor lock_queue();

// In their order. A file that is damaged or of a newer format reads as a failed entry, and stays as it is.
std::vector<QueueEntry> read_entries();
void write_entry(const QueueEntry& entry);
void delete_entry(const QueueEntry& entry);

// Empty if it has been removed, or waits no longer.
std::optional<QueueEntry> waiting_entry(const std::string& id);
// It takes the lock, and does nothing to an entry that waits no longer.
void fail_entry(const std::string& id, const std::string& error);

}  // namespace reins
