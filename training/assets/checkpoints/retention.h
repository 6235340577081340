// Which checkpoints a run keeps: the newest, the best, the pinned, and any that is being read.
#pragma once

#include <optional>
#include <vector>

#include "schema/run/run_folder.h"

namespace reins {

// Protects the checkpoint from pruning while the descriptor is open. Throws InputError if it has just been
// pruned.
Descriptor lock_checkpoint(const RunFolder& run, int step);

bool is_pinned(const RunFolder& run, int step);
void set_pinned(const RunFolder& run, int step, bool pinned);

// The earliest of `steps` (ascending) with the highest eval reward or, without rewards, the lowest eval loss.
// If the run has neither metric, the first of eval.sets is ranked the same way. A saved evaluation counts
// for a step that the run did not evaluate. If the rewards or eval rows changed, only the steps since count.
// Empty if no step was evaluated.
std::optional<int> best_step(const RunFolder& run, const std::vector<int>& steps);
// The eval_setup() of a checkpoint's step. Empty if its manifest is unreadable.
std::string eval_setup_at(const RunFolder& run, int step);
// The best of each range of `steps` that were evaluated with the same rewards and rows, in ascending order.
std::vector<int> best_per_eval_setup(const RunFolder& run, const std::vector<int>& steps);
// Resolves a step number or "best" to a checkpoint; the default is the last one. Throws InputError.
int resolve_checkpoint_step(const RunFolder& run, const std::optional<std::string>& requested);

// The checkpoints beyond the newest `keep` that are neither the best nor pinned.
std::vector<int> prunable_steps(const RunFolder& run, int keep);
// Returns false if the checkpoint is locked, or has been pinned or deleted in the meantime.
bool prune_checkpoint(const RunFolder& run, int step);

}  // namespace reins
