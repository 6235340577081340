// The replies of `reins devices`, `models` and `finished`: what a new run can choose from on a machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins {

struct ListedGpu {
    int id = 0;
    std::string name;
    std::optional<int64_t> free_bytes;
    int64_t total_bytes = 0;
};

struct DevicesReply {
    int cores = 0;
    int64_t free_bytes = 0;  // of the CPU's memory
    std::vector<ListedGpu> gpus;
    std::optional<std::string> why_no_gpus;
};
REINS_REPLY(DevicesReply);

// A model in the Hugging Face cache.
struct CachedModel {
    std::string name;
    std::string kind;  // "policy", "classifier", "adapter" or "other"
    bool has_weights = false;
};
REINS_REPLY(CachedModel);

struct FinishedRun {
    std::string folder;
    std::string algorithm;
    std::string model;  // the model that it started from
    bool has_adapter = false;
    bool is_decoder = true;
    std::string title;  // as in the run list; empty for a queue entry

    std::string name() const { return folder.substr(folder.rfind('/') + 1); }
};
REINS_REPLY(FinishedRun);

}  // namespace reins
