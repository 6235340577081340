// Rolls a run's folder back to its newest valid checkpoint, for a resume or a restart.
#pragma once

#include <map>
#include <optional>

#include "assets/checkpoints/checkpoint.h"

namespace reins {

struct ResumePoint {
    std::optional<Checkpoint> checkpoint;  // empty if the run has saved none
    std::map<int, std::string> damaged;    // the later, damaged checkpoints: the cause, by step

    std::optional<int> step() const { return checkpoint ? std::optional(checkpoint->step()) : std::nullopt; }
};

// Changes nothing. Throws InputError if there are checkpoints and none is valid.
ResumePoint find_resume_point(const RunFolder& run);

// Sets aside the damaged checkpoints and the records after `point`, and deletes neither. Adds what it did to
// `notes`, and the damage that it found to `warnings`.
void roll_back(const RunFolder& run, const ResumePoint& point, std::vector<std::string>& notes,
               std::vector<Problem>& warnings);

// A data file or reward source that differs from the manifest, if any.
std::optional<std::string> changed_input(const RunFolder& run);

}  // namespace reins
