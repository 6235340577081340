// The reply of `reins checkpoints --json`, which is a list of these.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins {

// What `reins eval --save` keeps in a checkpoint's folder.
struct SavedEvaluation {
    double time = 0;
    ByName<double> metrics;
    bool rewards_changed = false;  // a reward's source differed from the one that the run trained with
};
REINS_REPLY(SavedEvaluation);

struct ListedCheckpoint {
    int step = 0;
    int64_t bytes = 0;
    double time = 0;  // when it was saved
    bool latest = false;
    bool best = false;
    // Set only if the rewards or eval rows changed during the run, so that `best` compares unlike results.
    bool best_for_its_rewards = false;
    bool pinned = false;
    bool has_adapter = false;
    std::string problem;     // why it cannot be read, or empty
    ByName<double> metrics;  // the run's record of this step, with eval metrics if the step was evaluated
    std::optional<SavedEvaluation> evaluation;

    // The recorded value, or else the saved evaluation's.
    std::optional<double> metric(const std::string& name) const;
    // "best, latest, pinned"
    std::string marks() const;
};
REINS_REPLY(ListedCheckpoint);

// The few train and eval metrics to compare these checkpoints by.
std::vector<std::string> comparison_metrics(const std::vector<ListedCheckpoint>& checkpoints);

}  // namespace reins
