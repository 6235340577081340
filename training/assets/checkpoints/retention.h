// Which checkpoints a run keeps: the newest, the best, the pinned, and any that is being read.
#pragma once

#include <optional>
#include <vector>

#include "schema/run/run_folder.h"

namespace reins {

// No prune takes the checkpoint while the result is open. Throws InputError if one just has.
Descriptor hold_checkpoint(const RunFolder& run, int step);

bool is_pinned(const RunFolder& run, int step);
void set_pinned(const RunFolder& run, int step, bool pinned);

// Of `steps`, in rising order, the first with the highest held-out reward, or with none the lowest held-out
// loss. With neither, the first of eval.sets decides alike. Empty if none was evaluated.
std::optional<int> best_step(const RunFolder& run, const std::vector<int>& steps);
// The checkpoint that a number or "best" names; by default the last. It warns of a best that was measured
// otherwise than the later ones. Throws InputError.
int chosen_step(const RunFolder& run, const std::optional<std::string>& wanted);

// The checkpoints beyond the newest `keep` that are neither the best nor pinned.
std::vector<int> surplus_steps(const RunFolder& run, int keep);
// False if it is held, or has been pinned meanwhile.
bool prune_checkpoint(const RunFolder& run, int step);

}  // namespace reins
