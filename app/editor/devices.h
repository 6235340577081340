// A host's GPUs as reported by `reins devices`, and the settings that select them.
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

Devices read_devices(const Json& output);
// The ids of the GPUs that the draft would run on.
std::set<int> gpus_in_use(const ConfigDraft& draft, const Devices& devices);
// The setting changes that put one rank on each of these GPUs, or select the CPU if `ids` is empty.
Json changes_for_gpus(const ConfigDraft& draft, const std::set<int>& ids);

}  // namespace reins::app
