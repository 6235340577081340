// Everything that can be known before training. `reins check` prints it, and `reins train` acts on it.
#pragma once

#include "assets/models/model_files.h"
#include "control/preflight/machine.h"
#include "schema/replies/check_reply.h"
#include "schema/run/run_plan.h"

namespace reins {

// The model that a queued or live run will produce. It has the architecture and tokenizer of `start`.
struct PendingModel {
    PlannedModel start;
    Json config;  // of that run, resolved
};

struct PreflightOptions {
    std::optional<fs::path> folder;  // the run's future folder, to check its disk space
    // Plans for this machine instead of the local one. Weights, tokenizer, data and rewards may then be
    // absent.
    std::optional<Machine> target_machine;
    bool explains = false;  // also computes the preview, and the ways to save memory
    bool runs_code =
        false;  // parses each Python reward's file with its own interpreter, and tries the environment
    bool calls_rewards = false;    // runs the user's Python, and sends each server one request
    DownloadProgress on_download;  // for hub datasets
    // By the name that the configuration uses. A plan that has one of them cannot be started.
    std::map<std::string, PendingModel> pending;
    std::vector<PlannedModel> hub_pins;  // the commits to use for these hub models; other models are ignored
};

// Each estimate is empty if it cannot be computed.
struct Preflight {
    RunPlan plan;  // usable only if there is no error among its problems
    std::optional<BatchSummary> batch;
    std::optional<MemoryEstimate> memory;
    std::optional<DiskEstimate> disk;
    std::optional<Preview> preview;

    int64_t memory_per_rank() const { return memory ? memory->per_rank_bytes : 0; }
};

// Fetches model configs and tokenizers, but no weights. `pinned` holds a resumed run's models, which keep
// their revisions unless their settings change.
Preflight preflight(const Json& document, const PlannedModels& pinned = {},
                    const PreflightOptions& options = {});

// The same for the rewards alone, as `reins score` needs them: on the CPU, without reading the data.
RunPlan preflight_rewards(const Json& document, const PlannedModels& pinned);

}  // namespace reins
