// Everything that can be known before training. `reins check` prints it, and `reins train` acts on it.
#pragma once

#include "assets/models/model_files.h"
#include "control/preflight/estimates.h"
#include "control/preflight/machine.h"
#include "schema/run/run_plan.h"

namespace reins {

struct PreflightOptions {
    std::optional<fs::path> folder;  // where the run will go, to compare its size with that disk
    // Plans for this machine in place of the one here. Weights, tokenizer, data and rewards may then be
    // absent.
    std::optional<Machine> elsewhere;
    bool explains = false;         // also finds the preview, and the ways to need less memory
    bool runs_code = false;        // has a Python reward's own interpreter parse its file
    bool calls_rewards = false;    // runs the user's Python, and sends each server one request
    DownloadProgress on_download;  // of a hub dataset
};

// Each figure is empty where it cannot be told.
struct Preflight {
    RunPlan plan;                 // of use only if there is no error among its problems
    int64_t memory_per_rank = 0;  // the sum of `memory`'s parts, or 0
    std::optional<BatchFigures> batch;
    std::optional<MemoryFigures> memory;
    std::optional<DiskFigures> disk;
    std::optional<Preview> preview;
};

// Fetches models' descriptions and tokenizers, but no weights. `pinned` holds a resumed run's models, whose
// revisions stand while their settings do.
Preflight preflight(const Json& document, const PlannedModels& pinned = {},
                    const PreflightOptions& options = {});

// The same for the rewards alone, as `reins score` needs them: on the CPU, with no look at the data.
RunPlan preflight_rewards(const Json& document, const PlannedModels& pinned);

}  // namespace reins
