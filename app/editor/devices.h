// A host's GPUs as `reins devices` tells them, and the settings that choose among them.
#pragma once

#include <QString>
#include <optional>
#include <set>
#include <vector>

#include "base/json/json.h"

namespace reins::app {

class ConfigDraft;

struct ListedGpu {
    int id = 0;
    QString name;
    std::optional<int64_t> free_bytes;
    int64_t total_bytes = 0;
};

struct Devices {
    int cores = 0;
    int64_t free_bytes = 0;
    std::vector<ListedGpu> gpus;
    QString why_no_gpus;
};

Devices read_devices(const Json& answer);
// The ids of those that the draft would run on.
std::set<int> gpus_in_use(const ConfigDraft& draft, const Devices& devices);
// The changes that give one rank to each of these, or with none choose the CPU.
Json changes_for_gpus(const ConfigDraft& draft, const std::set<int>& ids);

}  // namespace reins::app
