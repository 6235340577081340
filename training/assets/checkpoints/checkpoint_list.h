// Lists a run's checkpoints with their metrics, and keeps the evaluations made after training.
#pragma once

#include "schema/replies/checkpoint_reply.h"
#include "schema/run/run_folder.h"

namespace reins {

// In ascending order. Reads manifests and metrics, but no weights, so it does not verify checksums.
std::vector<ListedCheckpoint> list_checkpoints(const RunFolder& run);

// Hold the checkpoint's lock. Replaces an earlier evaluation.
void save_evaluation(const RunFolder& run, int step, const SavedEvaluation& evaluation);
// Empty if there is none, or its file is damaged.
std::optional<SavedEvaluation> saved_evaluation(const RunFolder& run, int step);

}  // namespace reins
